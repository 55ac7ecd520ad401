"""Work beyond one dispatch, one binding or one short submission. Most tests lower the limits to get there."""

import numpy as np
import pytest

from pytest_mangekyo import ShaderError, near
from pytest_mangekyo.measure.schedule import Schedule

from ..support import SAXPY

SAXPY_IN = {
    ".comp": SAXPY,
    ".hlsl": """
        StructuredBuffer<float> x : register(t0); RWStructuredBuffer<float> y : register(u0);
        cbuffer C : register(b0) { float a; };
        [numthreads(48, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
            uint count, stride;
            y.GetDimensions(count, stride);
            if (id.x < count) y[id.x] += a * x[id.x];
        }""",
}
OUT = "layout(binding = 0) buffer O { uint o[]; };"


@pytest.mark.parametrize("suffix", SAXPY_IN)
def test_a_buffer_beyond_the_binding_limit_is_bound_a_window_at_a_time(variant, write, suffix):
    gpu = variant(limits=dict(storage_bytes=5000, storage_alignment=256))
    x, y = np.random.default_rng(0).integers(0, 1000, (2, 10_007)).astype(np.float32)
    job = gpu.job(write(SAXPY_IN[suffix], suffix), threads=x.size + 3000, x=x, y=y, a=2)
    bindings = [binding for piece in job._passes[0].steps for binding in piece.bindings]
    assert all(binding.size <= 5000 and binding.offset % 256 == 0 for binding in bindings)
    assert job.run(frames=3).y == near(6 * x + y, ulp=0)


def test_windows_leave_the_thread_id_and_the_length_whole(variant, glsl):
    shader = glsl(OUT, "ivec3 id = ivec3(gl_GlobalInvocationID); int j = id.x; o[j] = j * 7 + o.length();")
    out = variant(limits=dict(storage_bytes=1024)).job(shader, threads=1024, o=np.zeros(1024, np.uint32)).run().o
    assert out == near(np.arange(1024) * 7 + 1024, ulp=0)


@pytest.mark.parametrize(
    "body",
    [
        "o[i] = o[1023 - i];",
        "o[i] = o[0];",
        "i ^= 1; o[i] = 1;",
        "o[gl_GlobalInvocationID.y] = 1;",
        "uvec3 id = gl_GlobalInvocationID; id.x /= 2; o[id.x] = 1;",
        "halve(i); o[i] = 1;",
        "uint carry = i; uaddCarry(1u, i, carry); o[carry] = 1;",
    ],
)
def test_any_other_indexing_of_such_a_buffer_skips(variant, glsl, body):
    shader = glsl(OUT + "void halve(inout uint n) { n /= 2; }", body)
    with pytest.raises(pytest.skip.Exception, match="o has 4 KiB, beyond the maxStorageBufferRange"):
        variant(limits=dict(storage_bytes=1024)).job(shader, threads=1024, o=np.zeros(1024, np.uint32))


def test_views_with_elements_of_two_sizes_cannot_share_a_window(variant, glsl):
    shader = glsl(OUT + "layout(binding = 0) buffer V { uvec4 v[]; };", "if (i < 256) o[i] = v[i].x;")
    with pytest.raises(pytest.skip.Exception, match="has 4 KiB, beyond the maxStorageBufferRange"):
        variant(limits=dict(storage_bytes=1024)).job(shader, threads=256, o=np.zeros(1024, np.uint32))


IDS = """
    uvec3 id = gl_GlobalInvocationID;
    uint at = (id.z * 14 + id.y) * 20 + id.x, sum = 0;
    for (int axis = 0; axis < 3; axis++) sum = sum * 10 + gl_WorkGroupID[axis];
    o[at] += sum * 1000 + COUNT;"""
GRID_SIZE = "local_size_x = 4, local_size_y = 2, local_size_z = 1"


def ids_expected(count):
    z, y, x = np.mgrid[:3, :14, :20]
    return (x // 4 * 100 + y // 2 * 10 + z) * 1000 + count


def test_a_grid_beyond_the_dispatch_limit_sees_itself_whole(variant, glsl):
    shader = glsl(
        OUT, IDS.replace("COUNT", "gl_NumWorkGroups.x * 100 + gl_NumWorkGroups.y * 10 + gl_NumWorkGroups.z"), GRID_SIZE
    )
    job = variant(limits=dict(groups=(3, 4, 2))).job(shader, threads=(20, 14, 3), o=np.zeros((3, 14, 20), np.uint32))
    assert len(job._passes[0].steps) == 8
    assert job.run().o == near(ids_expected(573), ulp=0)


def test_the_real_limits(gpu, glsl):
    threads = (1 << 25) + 4096
    job = gpu.job(glsl(OUT, "o[i] += i * 3;", "local_size_x = 256"), threads=threads, o=gpu.buffer(threads, np.uint32))
    assert np.array_equal(job.run().o, np.arange(threads, dtype=np.uint32) * 3)


def test_a_grid_that_needs_too_many_pieces_fails(variant, glsl):
    with pytest.raises(ShaderError, match="more than 256 dispatches, which is pytest-mangekyo's limit"):
        variant(limits=dict(groups=(1, 1, 1))).job(glsl("", ""), threads=64 * 257)


@pytest.mark.parametrize("count", ["0", "gl_NumWorkGroups.y"])
def test_a_frame_cut_into_submissions_gives_the_same_output(variant, glsl, count):
    gpu = variant(submission_seconds=1e-7)
    shader = glsl(OUT, IDS.replace("COUNT", count), GRID_SIZE)
    out = gpu.buffer((3, 14, 20), np.uint32)
    once = gpu.job(shader, threads=(20, 14, 3), o=out)
    result = once.then(once)._measure(Schedule(frames=7))
    timing = result._measurement.timing
    assert (timing.frames, len(timing.rounds)) == (7, 7)
    assert timing.longest_submission < max(timing.rounds)
    assert result.o == near(2 * result.frames * ids_expected(0 if count == "0" else 7), ulp=0)
