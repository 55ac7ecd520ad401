"""Copies, buffers in system memory, scratch buffers and the budget."""

import numpy as np
import pytest

from pytest_mangekyo import ShaderError, near
from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.process import system

VALUES = np.arange(700_001, dtype=np.int32)


@pytest.fixture
def doubling(gpu, glsl):
    shader = glsl("layout(binding = 0) buffer Data { int data[]; };", "if (i < data.length()) data[i] *= 2;")
    return lambda data, on=gpu: on.job(shader, threads=data.shape[0], data=data)


def test_copies_and_dispatches_see_each_other_in_one_frame(gpu, doubling):
    far, near_by = gpu.buffer(VALUES, host=True), gpu.buffer(VALUES.shape, np.int32)
    job = gpu.copy(far, near_by).then(doubling(near_by), gpu.copy(near_by, far), doubling(far))
    assert job.run(frames=3)[far] == near(64 * VALUES, ulp=0)


def test_a_long_copy_is_cut_up_and_timed_by_the_host(variant):
    sliced = variant(submission_seconds=1e-6)
    values = np.arange(5 << 20, dtype=np.int32)[3:]
    source, target = sliced.buffer(values), sliced.buffer(values.shape, np.int32)
    timed = sliced.copy(source, target).time(0, rounds=3)
    assert (timed.clock, len(timed._measurement.timing.rounds)) == ("wall", 3)
    assert np.array_equal(timed.target, values)


@pytest.mark.of_api("vulkan")
def test_every_queue_copies(gpu, variant, fault, doubling):
    fault.write_text("more queues")
    offered = next(device.queues for device in discover() if device.id == gpu.info.id)
    assert offered == ("general", "compute", "transfer")
    device = variant(info={"queues": offered})
    source, target = device.buffer(VALUES), device.buffer(VALUES.shape, np.int32)
    for turn, queue in enumerate(offered, 1):
        doubling(source, device).run()
        assert device.copy(source, target, queue=queue).time(0)[target] == near(VALUES << turn, ulp=0)
    with pytest.raises(ValueError, match="one job runs on one queue, not on general and transfer"):
        device.copy(source, target, queue="transfer").then(doubling(target, device))


def test_a_copy_refuses_what_it_cannot_do(gpu, variant, glsl):
    one, other = gpu.buffer(8, np.int32), gpu.buffer(8, np.int32)
    with pytest.raises(TypeError, match="two different buffers"):
        gpu.copy(one, one)
    with pytest.raises(ValueError, match="one shape and dtype"):
        gpu.copy(one, gpu.buffer(9, np.int32))
    with pytest.raises(ValueError, match="general, compute, transfer, not 'dma'"):
        gpu.copy(one, other, queue="dma")
    with pytest.raises(pytest.skip.Exception, match="has no separate transfer queue"):
        variant(info={"queues": ("general",)}).copy(one, other, queue="transfer")
    padded = gpu.buffer((4, 3), np.float32)
    gpu.copy(padded, gpu.buffer((4, 3), np.float32))
    with pytest.raises(ShaderError, match="already laid this buffer out"):
        gpu.job(glsl("layout(binding = 0) buffer P { vec3 p[]; };", "if (i < 4) p[i] += 1;"), threads=4, p=padded)


def test_a_scratch_buffer_is_never_fetched(gpu, doubling, monkeypatch):
    scratch, plain = gpu.buffer(VALUES, scratch=True), gpu.buffer(VALUES.shape, np.int32)
    with monkeypatch.context() as patch:
        patch.setattr(gpu._executor, "_contents", lambda *_: pytest.fail("fetched"))
        held = [doubling(scratch).run() for _ in range(2)]
        with pytest.raises(AttributeError, match="is a scratch buffer"):
            held[0].data  # noqa: B018
        gpu._executor.end_test()
    assert doubling(scratch).then(gpu.copy(scratch, plain)).run()[plain] == near(2 * VALUES, ulp=0)


def test_free_memory_is_within_the_heap_and_what_the_system_can_spare(gpu):
    assert 0 < gpu.free_bytes() <= gpu.info.memory_bytes
    assert 0 < gpu.free_bytes(host=True) < system.available_system_bytes()


@pytest.mark.parametrize(("limit", "expected"), [("9000\n", 4000), ("max\n", None)])
def test_a_containers_limit_counts_and_its_file_cache_does_not(tmp_path, monkeypatch, limit, expected):
    files = {"memory.max": limit, "memory.current": "6000\n", "memory.stat": "anon 5000\ninactive_file 1000\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(system, "_CGROUP", tmp_path)
    assert system.available_system_bytes() == expected if expected else system.available_system_bytes() > 1 << 20


def test_alone_each_frame_is_a_round_of_its_own(gpu, doubling):
    timed = doubling(gpu.buffer(VALUES[:1]))._measure(Schedule(frames=40, alone=True))
    assert (timed.clock, len(timed._measurement.timing.rounds)) == ("wall", 40)


def test_slang_can_use_cooperative_matrices(gpu, write):
    shapes = [shape for shape in gpu.info.matrices if (shape.operands, shape.accumulator) == ("float16", "float32")]
    if not shapes:
        pytest.skip(f"{gpu.info.id} lacks what matrix needs: cooperativeMatrix")
    source = """
        using namespace linalg;
        RWStructuredBuffer<float> sums;
        [shader("compute")] [numthreads(THREADS, 1, 1)]
        void main() {
            let tile = CoopMat<float, MemoryScope.Subgroup, M, N, CoopMatMatrixUse.MatrixAccumulator>(3.0);
            tile.Store<CoopMatMatrixLayout.RowMajor>(sums, 0, N);
        }"""
    sizes = dict(M=shapes[0].rows, N=shapes[0].columns, THREADS=gpu.info.subgroup_size)
    job = gpu.job(write(source, ".slang"), threads=1, defines=sizes, sums=np.zeros(sizes["M"] * sizes["N"], "f4"))
    assert job.run().sums == near(3, ulp=0)
