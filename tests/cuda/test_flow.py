"""Which buffers a kernel is found to read and to write. A score's proof rests on that."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.shader.access import Access
from pytest_mangekyo.shader.cuda.flow import PointerFlow
from pytest_mangekyo.shader.cuda.reflect import reflected

NONE, READ, WRITE, BOTH = Access.NONE, Access.READ, Access.WRITE, Access.BOTH
HEAD = """
#define APART __device__ __noinline__
struct Pair { float* from; int n; float* to; };
APART void move(float* to, float* from) { to[threadIdx.x] = from[threadIdx.x]; }
APART void move(Pair pair) { pair.to[pair.n] = pair.from[pair.n]; }
APART void either(Pair pair) { (&pair.from)[2 * pair.n][0] = 1; }
APART void deep(float* to, float* from, int n) { if (n) deep(to + n, from + 1, n - 1); *to = *from; }
APART void sly(const float* p) { *const_cast<float*>(p) = 1; }
APART float* next(float* p) { return p + threadIdx.x; }
__device__ float* kept;
__device__ const float* seen;
APART void spoil() { *(float*)seen = 1; }
APART const float* after(const float* p) { return p + threadIdx.x; }
"""
#: The body, and what it does to x and to y. Where a pointer is lost sight of, all is assumed.
KERNELS = {
    "plain": ("y[i] = x[i];", READ, WRITE),
    "unused": ("y[i] += 1;", NONE, BOTH),
    "vectors": ("((float4*)y)[i] = __ldg((float4*)x + i);", READ, WRITE),
    "walking": ("for (float* p = x; p != x + n; p++) *y++ = *p;", READ, WRITE),
    "aligned": ("*(float*)((size_t)(y + i) & ~15ull) = x[n];", READ, WRITE),
    "gathered": ("y[(int)x[i]] = 1;", READ, WRITE),
    "chosen": ("*(n ? x + i : y - i) = 1;", WRITE, WRITE),
    "swapped": ("while (n--) { y[i] = x[i + 1]; float* t = x; x = y; y = t; }", BOTH, BOTH),
    "atomic": ("atomicAdd(y, x[i]);", READ, BOTH),
    "shuffled": ("*(float*)__shfl_sync(~0u, (size_t)(y + i), 0) = x[i];", READ, WRITE),
    "called": ("move(y, x);", READ, WRITE),
    "called_with_a_struct": ("move(Pair{x, n, y});", READ, WRITE),
    "recursive": ("deep(y, x, n);", READ, WRITE),
    "printed": ('printf("%f", x[i]); y[i] = 1;', READ, WRITE),
    "copied_ahead": (
        '__shared__ float s[4]; asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" '
        ':: "r"((unsigned)__cvta_generic_to_shared(s)), "l"(x) : "memory"); y[i] = s[0];',
        READ,
        WRITE,
    ),
    "tight_assembly": ('asm volatile("{ again: st.global.f32[%0],%1; }" :: "l"(y), "f"(x[i]));', READ, WRITE),
    "stored": ("kept = y + (int)x[i];", READ, BOTH),
    "returned": ("*next(y) = x[i];", READ, BOTH),
}
MAY_WRITE_BOTH = {
    "listed": "float* both[] = {x, y, x + 1}; both[n][i] = 1;",
    "picked_in_a_call": "either(Pair{x, n, y});",
}


@pytest.fixture(scope="module", params=["sm_80", "sm_100"])
def code(compiled, request):
    bodies = {name: body for name, (body, _, _) in KERNELS.items()} | MAY_WRITE_BOTH
    kernels = [
        f"__global__ void {name}(float* x, float* y, int n) {{ int i = threadIdx.x; {body} }}"
        for name, body in bodies.items()
    ]
    kernels += [
        "__global__ void picked(float* x, float* y, int n) { int i = threadIdx.x; (n ? x : y)[i] = 1; }",
        "__global__ void cast_away(const float* x) { sly(x); }",
        "__global__ void stored_and_cast(const float* x) { seen = x; spoil(); }",
        "__global__ void returned_and_cast(const float* x) { *(float*)after(x) = 1; }",
        "__global__ void listed_and_cast(const float* x, int n) { const float* all[] = {x, x + 3}; sly(all[n]); }",
        "__global__ void only_listed(const float* x, float* y, int n) { const float* a[] = {x, x + 3}; *y = *a[n]; }",
        "__global__ void restricted(float* __restrict__ x, float* __restrict__ y) { *y = *x; }",
        "__global__ void in_a_struct(Pair pair) { move(pair); }",
    ]
    return compiled(HEAD + "\n".join(kernels), architecture=request.param)


def accesses(code, name):
    return tuple(block.access for block in reflected(code, name).interface.blocks if block.kind == "storage")


def test_each_kernel_is_seen_to_do_what_it_does(code):
    assert {name: accesses(code, name) for name in KERNELS} == {name: case[1:] for name, case in KERNELS.items()}
    # For sm_100, NVRTC 13.5 picks a parameter's address and loads from that, where the pointer is lost sight of.
    is_by_address = re.search(rb"mov\.b64\s+%rd\d+, _Z6picked\w+_param_0;", code)
    assert accesses(code, "picked") == ((BOTH, BOTH) if is_by_address else (WRITE, WRITE))
    assert accesses(code, "restricted") == (READ, WRITE)
    assert accesses(code, "cast_away") == (WRITE,)
    assert {accesses(code, f"{way}_and_cast") for way in ("stored", "returned", "listed")} == {(BOTH,)}
    assert accesses(code, "only_listed") == (READ, WRITE)
    (parameters,) = reflected(code, "in_a_struct").interface.blocks
    assert [one.through for one in parameters.fields if one.target] == [READ, WRITE]
    assert all(WRITE in access for name in MAY_WRITE_BOTH for access in accesses(code, name))


STEPS = ["mov.b64 B, A", "add.s64 B, A, 4", "cvta.to.global.u64 B, A", "selp.b64 B, 0, A, p", "mad.wide.u32 B, i, 4, A"]
STEPS += ["mov.b64 {lo, hi}, A; mov.b64 B, {lo, hi}", "mov.b64{lo,hi},A;mov.b64 B,{lo,hi}"]
ENDS = {"st.global.f32 [A+4], f": WRITE, "ld.v2.f32{f,g},[A]": READ, "red.add.u32 [ A ], 1": BOTH}
ENDS |= {"cp.async.bulk.prefetch.L2.global [A], 16": READ, "st.shared::cta.u64 [s], A": BOTH}
BEFORE = ["", "\n\t", "@p ", "@!%p1\t", "loop: ", "$L__BB0_1:\n", "again :", "{ "]


@given(st.lists(st.sampled_from(STEPS), max_size=5), st.sampled_from(sorted(ENDS)), st.data())
def test_a_pointer_is_followed_however_its_statements_are_written(steps, end, data):
    lines = [line.replace("A", f"r{n}").replace("B", f"r{n + 1}") for n, line in enumerate([*steps, end])]
    lines = data.draw(st.permutations(["ld.param.u64 r0, [x]", "ld.param.u64 other, [y]", *lines]))
    body = "".join(f"{data.draw(st.sampled_from(BEFORE))}{line};" for line in lines)
    flow = PointerFlow({"run": (["x", "y"], body)}, {"x": range(8), "y": range(8, 16)})
    assert (flow.through(0), flow.through(8)) == (ENDS[end], NONE)
