"""Users' kernels, run on a CUDA device."""

import numpy as np
import pytest

from pytest_mangekyo import GpuError, ShaderError, near

from .support import SAXPY, SCALE_PTX, kernel

pytestmark = pytest.mark.of_api("cuda")

X = np.arange(512, dtype=np.float32)


@pytest.fixture
def job(cuda, write):
    def make(parameters, body, head="", *, threads, shader=None, **arguments):
        return cuda.job(
            cuda.shader(write(kernel(parameters, body, head), ".cu"), **shader or {}), threads=threads, **arguments
        )

    return make


def test_parameters_are_bound_by_name_and_frames_carry_on(cuda, write):
    job = cuda.job(write(SAXPY, ".cu"), threads=X.size, a=2.0, y=X, x=X)
    assert job.run(frames=3).y == near(7 * X, ulp=0)
    timed = job.time(0.01)
    assert timed.clock == "gpu"
    assert timed.y == near((1 + 2 * timed.frames) * X.astype(float), rtol=1e-3)


def test_a_template_takes_its_arguments_a_block_and_dynamic_shared_memory(cuda):
    source = """template <class T, int STEP> __global__ void mirror(T* values) {
        extern __shared__ char room[];
        T* tile = (T*)room + 6500;
        T* own = values + blockIdx.x * blockDim.x;
        tile[threadIdx.x] = own[threadIdx.x];
        __syncthreads();
        own[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x] + STEP;
    }"""
    shader = cuda.shader(text=source, entry="mirror<double, 3>", block=64, shared_bytes=8 * (6500 + 64))
    values = np.arange(64 * 40.0).reshape(40, 64)
    assert cuda.job(shader, threads=values.size, values=values).run().values == near(values[:, ::-1] + 3, ulp=0)


def test_two_passes_of_one_kernel_keep_their_own_shared_memory(cuda):
    source = kernel("int* y", "extern __shared__ int s[]; s[y[0]] = 1; y[1] += s[0];")
    y = cuda.buffer(2, np.int32)
    large, small = (cuda.job(cuda.shader(text=source, block=1, shared_bytes=n), threads=1, y=y) for n in (50_000, 4))
    assert large.then(small).run().y.tolist() == [0, 2]


def test_structs_vectors_halves_constants_and_null_arrive(job):
    head = """#include <cuda_fp16.h>
    struct Body { char tag; float3 place; double mass; };
    struct Options { bool flips; const __half* weights; short shift; };
    __constant__ int table[2][2];"""
    body = """bodies[i].mass = bodies[i].place.z + bodies[i].tag + (float)options.weights[i] + options.shift
        + table[1][i] + (absent == nullptr) + options.flips; pairs[i] = make_int2(pairs[i].y, pairs[i].x);"""
    bodies = np.zeros(2, [("mass", "f8"), ("place", "f4", 3), ("tag", "i1")])
    bodies["place"][:, 2], bodies["tag"] = (10, 20), (1, -1)
    options = dict(flips=True, weights=np.float16([0.5, 0.25]), shift=-3)
    parameters = "Body* bodies, Options options, int2* pairs, const float* absent"
    given = dict(
        bodies=bodies, options=options, pairs=np.int32([[1, 2], [3, 4]]), absent=None, table=[[0, 0], [100, 200]]
    )
    result = job(parameters, body, head, threads=2, **given).run()
    assert result.bodies["mass"].tolist() == [110.5, 218.25]
    assert result.pairs.tolist() == [[2, 1], [4, 3]]


def test_references_and_enums_without_a_sign_arrive(job):
    head = "enum class Big : unsigned char { A = 200 }; enum Small : signed char { B = -100 }; struct S { int& to; };"
    parameters, body = "const int& first, Big big, Small small, S s", "s.to = first + (int)big + small;"
    given = dict(first=np.int32([1]), big=200, small=-100, s=dict(to=np.int32([0])))
    assert job(parameters, body, head, threads=1, **given).run()["s.to"].tolist() == [101]


def test_a_name_that_is_taken_gets_a_number(cuda):
    source = """namespace other { __constant__ int n; }
    struct Base { int a; };
    struct Derived : Base { int a; };
    template <class... N> __global__ void run(int* entry, int threads, Derived d, N... n) {
        int all[] = {threads, d.Base::a, d.a, n..., other::n};
        for (int i = 0; i < 6; i++) entry[i] = all[i];
    }"""
    given = dict(entry_2=np.zeros(6, np.int32), threads_2=1, d=dict(a=2, a_2=3), n=4, n_2=5, n_3=6)
    job = cuda.job(cuda.shader(text=source, entry="run<int, int>"), threads=1, **given)
    assert job.run().entry_2.tolist() == [1, 2, 3, 4, 5, 6]


def test_two_passes_of_one_kernel_keep_their_own_constants(cuda):
    shader, sums = (
        cuda.shader(text=kernel("int* sums", "*sums = 10 * *sums + digit;", "__constant__ int digit;")),
        cuda.buffer(1, np.int32),
    )
    first, *others = (cuda.job(shader, threads=1, sums=sums, digit=digit) for digit in (1, 2, 1))
    assert first.then(*others).run(frames=2).sums.tolist() == [121121]


def test_a_modules_variables_start_every_run_afresh(job):
    counting = job("int* seen", "*seen = ++__n;", "__device__ int __n = 5;", threads=1, seen=np.zeros(1, np.int32))
    assert [counting.run(frames).seen[0] for frames in (3, 1)] == [8, 6]


def test_two_kernels_may_read_one_variable_but_not_pass_values_through_it(cuda):
    shader = cuda.shader(
        text="""__device__ int table[] = {3, 4};
        __global__ void add(int* y) { y[1] += table[y[0]]; }
        __global__ void scale(int* y) { y[1] *= table[1]; }
        __global__ void put(int* y) { table[y[0]] = 5; }"""
    )
    y = cuda.buffer(2, np.int32)
    add, scale, put = (cuda.job(shader, entry=entry, threads=1, y=y) for entry in ("add", "scale", "put"))
    assert put.then(put).run().y.tolist() == [0, 0]
    assert add.then(scale).run().y.tolist() == [0, 12]
    with pytest.raises(GpuError, match="their own __device__ variable table"):
        put.then(add).run()


def test_a_grid_that_runs_in_pieces_sees_itself_whole(cuda):
    """The first frame is played in growing slices, and CUDA's grids end at 65,535 rows."""
    body = "seen[blockIdx.y * gridDim.x + blockIdx.x] = gridDim.y + blockIdx.y;"
    shader = cuda.shader(text=kernel("unsigned* seen", body), block=1)
    job = cuda.job(shader, threads=cuda.groups(2, 70_000), seen=np.zeros((70_000, 2), np.uint32))
    assert job.run(frames=2).seen == near(70_000 + np.arange(70_000)[:, None] + [0, 0], ulp=0)


def test_ptx_from_elsewhere_takes_each_value_as_it_is_given(cuda, write):
    job = cuda.job(write(SCALE_PTX, ".ptx"), threads=4, values=np.int32([1, 2, 3, 4]), by=-2, factor=3.0)
    assert job.run().values.tolist() == [-3, 0, 3, 6]


def test_ptx_that_only_claims_a_newer_version_runs_and_ptx_that_is_wrong_is_refused(cuda, write):
    given = dict(threads=1, values=np.int32([1]), by=1, factor=1.0)
    assert cuda.job(write(SCALE_PTX.replace("7.0", "99.0"), ".ptx"), **given).run().values.tolist() == [2]
    with pytest.raises(GpuError, match=r"(?s)the driver refuses the PTX of .*muddle"):
        cuda.job(write(SCALE_PTX.replace("mul.f32", "muddle.f32"), ".ptx"), **given).run()


SLANG = """
struct Particle { float3 place; float2x2 turn; };
RWStructuredBuffer<Particle> particles;
cbuffer Scene { float2x3 mixing; float lift; }
struct Tables { StructuredBuffer<uint> steps; uint first; };
ParameterBlock<Tables> tables;
RWByteAddressBuffer raw;
uniform float loose;
[vk::constant_id(0)] const int twice = 2;
[vk::constant_id(1)] const bool flips = false;
[shader("compute")] [numthreads(4, 1, 1)]
void main(uint3 id: SV_DispatchThreadID, uniform float last)
{
    uint count, stride;
    particles.GetDimensions(count, stride);
    if (id.x >= count) return;
    float sum = mixing[1][2] + lift + tables.steps[tables.first] + loose + last + particles[id.x].turn[0][1];
    particles[id.x].place.y = twice * (flips ? -sum : sum);
    raw.Store(4 * id.x, count);
}"""
HLSL = """
RWStructuredBuffer<float> y : register(u0); StructuredBuffer<float> x : register(t0);
cbuffer Scalars : register(b0) { float a; };
[numthreads(64, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID) { y[id.x] += WaveActiveMax(a * x[id.x]); }"""


def test_slang_takes_the_keywords_that_it_takes_on_vulkan(cuda, write):
    particles = np.zeros(3, [("place", "f4", 3), ("turn", "f4", (2, 2))])
    particles["turn"][:, 0, 1] = 1, 2, 3
    given = dict(particles=particles, mixing=[[0, 0, 0], [0, 0, 10]], lift=100, loose=1000, last=10_000, flips=True)
    tables = dict(steps=np.uint32([0, 100_000]), first=1)
    result = cuda.job(write(SLANG, ".slang"), threads=3, tables=tables, raw=np.zeros(3, np.uint32), **given).run()
    assert result.particles["place"][:, 1].tolist() == [-222_222, -222_224, -222_226]
    assert result.raw.tolist() == [3, 3, 3]


def test_hlsl_runs_with_its_wave_operations(cuda, write):
    result = cuda.job(write(HLSL, ".hlsl"), entry="CSMain", threads=X.size, x=X, y=X, a=2).run()
    assert result.y == near(X + 2 * (X // 32 * 32 + 31), ulp=0)


def test_blocks_may_wait_for_each_other(cuda):
    source = kernel(
        "int* values, int* out",
        "values[i] = i; cooperative_groups::this_grid().sync(); out[i] = values[32 * 20 - 1 - i];",
        "#include <cooperative_groups.h>",
    )
    zeros = np.zeros(32 * 20, np.int32)
    job = cuda.job(cuda.shader(text=source, block=32), threads=zeros.size, values=zeros, out=zeros)
    assert job.run().out == near(np.arange(zeros.size)[::-1], ulp=0)
    assert job.time(0.01).out == near(np.arange(zeros.size)[::-1], ulp=0)


@pytest.mark.parametrize(
    ("body", "dtype", "message"),
    [
        ("y[i] = x[i];", "float", "wrote past the end of y, which has 1,200 bytes"),
        ("y[i] += x[i];", "float", "wrote past the end of y"),
        ("y[i] *= 3;", "double", "wrote past the end of y"),
        ("if (i == 0) y[300] = 0;", "unsigned char", "wrote past the end of y, which has 300 bytes"),
        ("if (i == 0) y[-1] = 0;", "float", "wrote before the start of y"),
        ("y[i + (1ull << 40)] = 0;", "float", r"illegal memory access.*CUDA_ERROR_ILLEGAL_ADDRESS"),
    ],
)
def test_a_stray_write_fails_and_the_next_job_runs(cuda, job, write, request, body, dtype, message):
    if "illegal" in message:
        request.getfixturevalue("expendable")
    zeros = np.zeros(300, {"float": np.float32, "double": np.float64}.get(dtype, np.uint8))
    with pytest.raises(GpuError, match=message):
        job(f"const {dtype}* x, {dtype}* y", body, threads=300, x=zeros, y=zeros).run()
    assert cuda.job(write(SAXPY, ".cu"), threads=X.size, x=X, y=X, a=1).run().y == near(2 * X, ulp=0)


def test_a_read_past_the_end_finds_nan(job):
    result = job("const float* x, float* y", "y[i] = x[i + 1];", threads=2, x=X[:2], y=X[:2]).run()
    assert np.isnan(result.y).tolist() == [False, True]


def test_a_fresh_job_and_a_copy_from_system_memory_work(cuda, write):
    job = cuda.job(write(SAXPY, ".cu"), threads=X.size, x=X, y=X, a=1)
    assert job.fresh().time(0.005).y == near(2 * X, ulp=0)
    source, target = cuda.buffer(X, host=True), cuda.buffer(X.shape, np.float32)
    assert cuda.copy(source, target).time(0.005).target == near(X, ulp=0)


@pytest.mark.parametrize(
    ("source", "options", "lack"),
    [
        ("#version 450\nlayout(local_size_x = 1) in; void main() {}", {}, "SPIR-V: CUDA runs .cu"),
        (SCALE_PTX.replace("sm_75", "sm_900"), {}, "sm_900"),
        (kernel("", ""), dict(block=2048), r"a block of \(2048, 1, 1\)"),
        (kernel("", "__shared__ volatile char s[24]; s[i] = 1;"), dict(block=1, shared_bytes=1 << 20), "1048600 bytes"),
    ],
    ids=["glsl", "target", "block", "shared"],
)
def test_what_the_card_lacks_is_a_skip_that_names_it(cuda, source, options, lack):
    with pytest.raises(pytest.skip.Exception, match=lack):
        cuda.job(cuda.shader(text=source, **options), threads=1)


def test_a_texture_is_a_limit_of_ours(cuda):
    source = kernel("cudaTextureObject_t texels, float* out", "*out = tex2D<float>(texels, 0, 0);")
    with pytest.raises((ShaderError, pytest.skip.Exception), match="textures, which pytest-mangekyo does not bind"):
        cuda.job(cuda.shader(text=source), threads=1, out=X)
