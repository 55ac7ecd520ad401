"""Counts on a device, against figures that are worked out from the shaders' text."""

import numpy as np
import pytest

from pytest_mangekyo import GpuError, near
from pytest_mangekyo.device.meters import Meters
from pytest_mangekyo.device.spares import Spare
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.measure.counts import COUNTS
from pytest_mangekyo.shader.counting import counted as counted_module
from pytest_mangekyo.shader.counting import counters
from pytest_mangekyo.shader.spirv import Instruction, Module, Op

from ..support import SAXPY
from .support import counted

WORDS = "layout(binding = 0) buffer W { uint w[]; };"
COVER = "#version 450\nvoid main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }"


def words(count):
    return np.zeros(count, np.uint32)


def test_saxpy_on_paper(counting, write):
    x = np.ones(100, np.float32)
    result, counts = counted(counting.job(write(SAXPY), threads=100, x=x, y=x, a=2))
    assert result.y == near(3, ulp=0)
    # 128 threads: 3 to set i, 6 for the test, 1 to return. 100 of them: i twice, a, x[i] and y[i] are loaded,
    # with 4 addresses, a product, a sum, a store and a branch.
    assert counts.totals == dict(
        instructions=128 * (3 + 6 + 1) + 100 * 13, bytes_loaded=800, bytes_stored=400, arithmetic=200, flops=200
    )


def test_a_loop_of_uneven_length_on_paper(counting, glsl):
    shader = glsl(WORDS, "uint sum = 0u; for (uint k = 0u; k < i; k++) sum += k; w[i] = sum;")
    result, counts = counted(counting.job(shader, threads=64, w=words(64)))
    assert result.w.tolist() == [i * (i - 1) // 2 for i in range(64)]
    turns = sum(range(64))
    # A thread: 3 to set i, 2 stores and a branch; at the end 2 loads, an address, a store and a return.
    # A test: a branch, 2 loads, a comparison and a branch. A turn: 5 for `sum += k` and 4 for `k++`.
    instructions = 64 * (6 + 5) + (turns + 64) * 5 + turns * (5 + 4)
    assert counts.totals == dict(instructions=instructions, bytes_stored=256, arithmetic=2 * turns)


def test_a_reduction_on_paper(counting, glsl):
    shader = glsl(
        f"{WORDS} layout(binding = 1) buffer T {{ uint total; }}; shared uint s[64];",
        """uint t = gl_LocalInvocationIndex; s[t] = w[i]; barrier();
        for (uint d = 32u; d > 0u; d >>= 1) { if (t < d) s[t] += s[t + d]; barrier(); }
        if (t == 0u) atomicAdd(total, s[0]);""",
    )
    result, counts = counted(counting.job(shader, threads=192, w=words(192) + 1, total=words(1)))
    assert result.total == 192
    # A group: 6 turns of each thread, in which 63 sums are made in all.
    # Before the loop: 3 to set i, 2 for t, 6 for s[t], the barrier, a store to d and a branch.
    before, test, turn, one_sum, after, the_atomic = 3 + 2 + 6 + 3, 4, 4 + 2 + 4, 12, 3 + 1, 5
    group = dict(
        instructions=64 * (before + 7 * test + 6 * turn + after) + 63 * one_sum + the_atomic,
        bytes_loaded=64 * 4,
        arithmetic=64 * 6 + 63 * 2,
        shared_bytes=4 * (64 + 63 * 3 + 1),
        atomics=1,
        barriers=64 * 7,
    )
    assert counts.totals == {name: 3 * count for name, count in group.items()}


@pytest.mark.parametrize(
    ("statement", "flops"),
    [
        ("v = v * v + v", 8),
        ("v = fma(v, v, v)", 8),
        ("v.x = dot(v, v)", 7),
        ("v = m * v", 28),
        ("v = (m * m)[0]", 112),
        ("v.xy = v.xyz * mat2x3(m)", 10),
        ("v.xyz = normalize(v.xyz)", 9),
        ("v = sqrt(v) * 2.0", 8),
    ],
)
def test_flops_are_counted_by_component(line_compiler, glsl, statement, flops):
    shader = glsl("layout(binding = 0) buffer B { vec4 v; mat4 m; };", f"{statement};")
    counted_shader = counted_module.CountedShader(line_compiler.spirv(shader), "main", "compute")
    memory = np.zeros(counted_shader.counter_bytes // 8, "<u8")
    memory[0] = 1
    costs = counted_shader.costs(counted_shader.visits(memory.tobytes()), {}, 32).values()
    assert sum(line["flops"] for line in costs) == flops
    assert {name for line in costs for name in line} <= COUNTS.keys()


def test_old_storage_buffers_are_told_from_uniform_ones(counting, write):
    hlsl = """cbuffer C { float4 k; }; RWStructuredBuffer<float4> v; groupshared float2 s[8];
    [shader("compute")] [numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
        s[id.x] = v[id.x].xy; GroupMemoryBarrierWithGroupSync(); v[id.x] = k * s[7 - id.x].xyxy; }"""
    _, counts = counted(counting.job(write(hlsl, ".hlsl"), threads=8, v=np.ones((8, 4), np.float32), k=(1, 2, 3, 4)))
    expected = dict(bytes_stored=128, uniform_bytes=128, shared_bytes=128, barriers=8, flops=32)
    assert {name: counts.totals[name] for name in expected} == expected


def test_a_cooperative_product_counts_once_for_its_subgroup(counting, write):
    source = """#version 450
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(local_size_x_id = 0) in; layout(constant_id = 0) const uint threads = 1;
    layout(constant_id = 1) const uint m = 1; layout(constant_id = 2) const uint n = 1;
    layout(constant_id = 3) const uint k = 1;
    layout(binding = 0) buffer H { float16_t h[]; }; layout(binding = 1) buffer F { float f[]; };
    void main() {
        coopmat<float16_t, gl_ScopeSubgroup, m, k, gl_MatrixUseA> a; coopMatLoad(a, h, 0, k, 0);
        coopmat<float16_t, gl_ScopeSubgroup, k, n, gl_MatrixUseB> b; coopMatLoad(b, h, 0, n, 0);
        coopmat<float, gl_ScopeSubgroup, m, n, gl_MatrixUseAccumulator> c;
        coopMatStore(coopMatMulAdd(a, b, c), f, 0, n, 0);
    }"""
    shader = counted_module.CountedShader(counting._compiler.spirv(write(source)), "main", "compute")
    memory = np.zeros(shader.counter_bytes // 8, "<u8")
    memory[0] = 64
    costs = shader.costs(shader.visits(memory.tobytes()), {0: 64, 1: 16, 2: 8, 3: 4}, 32).values()
    found = [sum(line[name] for line in costs) for name in ("flops", "bytes_loaded", "bytes_stored")]
    assert found == [2 * 2 * 16 * 8 * 4, 2 * 2 * (16 * 4 + 4 * 8), 2 * 4 * 16 * 8]


def test_passes_and_copies_add_up_and_frames_are_averaged(counting, glsl):
    shader = glsl(WORDS, "for (uint k = 0u; k < w[i]; k++) atomicAdd(w[64], 1u); w[i] += 2u;")
    state = counting.buffer(words(65))
    step = counting.job(shader, threads=64, w=state)
    job = step.then(step, counting.copy(state, counting.buffer(words(65))))
    result, counts = counted(job, frames=2)
    assert (result.frames, result.target[0], result.target[64]) == (2, 8, 64 * (0 + 2 + 4 + 6))
    assert (counts.totals["atomics"], counts.totals["bytes_stored"], counts.varies) == (64 * 6, 2 * 256 + 260, None)


def test_a_grid_in_pieces_counts_as_the_whole(variant, line_compiler, glsl):
    shader, found = glsl(WORDS, "if (i % 3u == 0u) w[i] = gl_WorkGroupID.x;"), []
    for groups in (65535, 3):
        gpu = variant(dict(groups=(groups, 65535, 65535)))
        gpu._executor.scrutiny.counts = True
        job = gpu.job(shader, threads=640, w=words(640))
        result, counts = counted(job)
        found.append((len(job._steps), result.w.tolist(), counts.totals))
        gpu._executor.end_test()
    assert [each[0] for each in found] == [1, 4]
    assert found[0][1:] == found[1][1:]


@pytest.mark.parametrize("discard", ["discard", "demote", "terminateInvocation"])
def test_a_draw_counts_vertices_and_fragments_up_to_their_discard(counting, write, discard):
    fragment = f"""#version 450
    #extension GL_EXT_demote_to_helper_invocation : enable
    #extension GL_EXT_terminate_invocation : enable
    layout(location = 0) out vec4 colour; layout(binding = 0) readonly buffer B {{ float before; vec4 after; }};
    void cut() {{ if (gl_FragCoord.x < before) {discard}; }}
    void main() {{ cut(); colour = after; }}"""
    job = counting.draw(write(COVER, ".vert"), write(fragment, ".frag"), size=(131, 67), before=31, after=(1, 1, 1, 1))
    result, counts = counted(job, "render")
    assert (result.image[:, :31].max(), result.image[:, 31:].min()) == (0, 255)
    assert (counts.totals["bytes_loaded"], counts.totals["flops"]) == (67 * (131 * 4 + 100 * 16), 3 * 4)


def test_counters_carry_past_32_bits(counting, glsl, monkeypatch):
    """Both an invocation's own and the buffer's start just below that, since getting there would take seconds."""
    near_full, sound = 0xFFFFFFFE, counters.instrumented

    def started_high(flow, entry_point, probes, binding):
        module = Module(sound(flow, entry_point, probes, binding))
        code, start = list(module.instructions), next(module.every(Op.EntryPoint))[1]
        first = next(at for at, (op, words) in enumerate(code) if op == Op.Function and words[1] == start)
        # After the label come the flag, the entry's one word, and then the low word of the loop's first counter.
        variable, zero = code[first + 4].words
        code[first + 4] = Instruction(Op.Store, (variable, module.bound))
        constant = Instruction(Op.Constant, (module.definitions[zero].words[0], module.bound, near_full))
        code.insert(next(at for at, each in enumerate(code) if each.op == Op.Function), constant)
        return module.encode(code, module.bound + 1)

    monkeypatch.setattr(counters, "instrumented", started_high)
    counted_module.counted_shader.cache_clear()
    job, executor = counting.job(glsl(WORDS, "while (w[i] < 5u) w[i]++;"), threads=64, w=words(64)), counting._executor
    steps = (meters := Meters(executor)).instrumented(executor.prepare(job))
    (meter,), memory = meters, executor.connection.session.backend.memory
    memory.write(meter.holder._id, 0, np.array([near_full, near_full], "<u8").tobytes())
    executor.connection.session.run(steps, 1)
    found = counters.totals(bytes(memory.read(meter.holder._id, 0, meter.shader.counter_bytes)), 3)
    counted_module.counted_shader.cache_clear()
    assert found == [near_full + 64, near_full + 64 * (near_full + 6), 64]


def test_counts_that_do_not_add_up_are_an_error(counting, glsl, monkeypatch):
    monkeypatch.setattr(counters, "totals", lambda memory, probes: [1, 2])
    with pytest.raises(GpuError, match="do not add up"):
        counted(counting.job(glsl(WORDS, "if (i < 3u) w[i] = 1u;"), threads=64, w=words(64)))


def test_a_spin_lock_is_found_out_though_one_thread_never_waits(counting, glsl):
    lock = "bool done = false;\nwhile (!done) {\nif (take()) { w[1]++; atomicExchange(w[0], 0u); done = true; } }"
    shader = glsl(f"{WORDS}\nbool take() {{ return atomicCompSwap(w[0], 0u, 1u) == 0u; }}", lock, "local_size_x = 1")
    result, counts = counted(counting.job(shader, threads=1, w=words(2)))
    assert (result.w[1], counts.varies) == (1, f"{shader.name}:3 waits for other threads in a loop")


@pytest.mark.parametrize(
    ("declared", "body", "may_vary", "waits"),
    [
        ("", "for (uint k = 0u; k < i; k++) w[i] += w[k];", False, False),
        ("", "for (uint k = 0u; k < 4u; k++) w[i] = atomicExchange(w[0], k);", False, False),
        ("", "if (w[0] > 1u) w[i] = 0u;", True, False),
        ("shared uint s;", "s = i; if (s > 1u) w[i] = 0u;", True, False),
        ("void get(out uint x) { x = w[0]; }", "uint x; get(x); if (x > 1u) w[i] = 0u;", True, False),
        ("", "float whole; modf(float(w[0]), whole); if (whole > 1.0) w[i] = 0u;", True, False),
        ("", "while (atomicAdd(w[0], 1u) < 99u) w[i]++;", True, False),
        ("", "while (atomicAdd(w[0], 0u) < i) {}", True, True),
        ("", "uint old; do { old = w[0]; } while (atomicCompSwap(w[0], old, old + 1u) != old);", True, True),
        ("layout(binding = 1) volatile buffer V { uint flag; };", "while (flag == 0u) {}", True, True),
    ],
)
def test_what_can_vary_is_read_from_the_code(line_compiler, glsl, declared, body, may_vary, waits):
    shader = counted_module.CountedShader(line_compiler.spirv(glsl(WORDS + declared, body)), "main", "compute")
    assert (shader.may_vary, shader.waits_at is not None) == (may_vary, waits)


def test_a_count_that_differs_from_run_to_run_is_labelled(counting, glsl, monkeypatch):
    shader = glsl(WORDS, "\nif (w[i] == 0u)\nw[i] = 1u;")
    result, steady = counted(counting.job(shader, threads=64, w=words(64)))
    assert (result.frames, steady.varies, steady.totals["bytes_stored"]) == (1, None, 256)
    # As if the threads had raced: the second run sees what the first wrote.
    monkeypatch.setattr("pytest_mangekyo.device.counting.spare_of", lambda *_: Spare())
    _, counts = counted(counting.job(shader, threads=64, w=words(64)))
    assert counts.varies == f"two runs on the same input differ at {shader.name}:6"


def test_time_still_times_and_leaves_one_frame(counting, glsl):
    timed = counting.job(glsl(WORDS, "w[i]++;"), threads=64, w=counting.buffer(words(64))).time(0.01, rounds=5)
    assert (timed.frames, timed.w[0], timed._measurement.counts[""].totals["bytes_stored"]) == (1, 1, 256)
    assert len(timed._measurement.timing.rounds) >= 5


@pytest.mark.parametrize(
    ("lack", "named"),
    [
        (dict(limits=dict(storage_buffers=1)), r"maxPerStageDescriptorStorageBuffers of 2 \(it has 1\)"),
        (dict(info=dict(features=frozenset({"graphicsQueue"}))), "vertexPipelineStoresAndAtomics; fragmentStores"),
    ],
)
def test_a_device_that_cannot_count_says_what_it_lacks(variant, write, lack, named):
    gpu = variant(**lack)
    gpu._executor.scrutiny.counts = True
    white = "#version 450\nlayout(location = 0) out vec4 colour; void main() { colour = vec4(1); }"
    with pytest.raises(Unsupported, match=f"lacks what counting .* needs: {named}"):
        counted(gpu.draw(write(COVER, ".vert"), write(white, ".frag"), size=(4, 4)))
