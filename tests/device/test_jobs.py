"""What running, sharing and chaining mean."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pytest_mangekyo import GpuError, ShaderError, near
from pytest_mangekyo.job.passes import Pass
from pytest_mangekyo.job.plan import TRANSFER_BYTES

from ..support import SAXPY

X = np.arange(100, dtype=np.float32)


@pytest.fixture(scope="module")
def saxpy(gpu, write):
    shader = write(SAXPY)
    return lambda x, y, a=1: gpu.job(shader, threads=x.shape[0], x=x, y=y, a=a)


def test_arrays_start_every_run_afresh_and_are_never_altered(saxpy):
    x, y = X.copy(), X.copy()
    job = saxpy(x, y)
    assert job.run().y == near(2 * X, ulp=0)
    assert y == near(X, ulp=0)
    x[:] = y[:] = 0
    assert job.run().y == near(2 * X, ulp=0)
    assert job.run(frames=1000).y == near(1001 * X, ulp=0)


def test_strided_arrays_keep_their_shape_and_order(gpu, write):
    grid = X.reshape(10, 10).T
    assert gpu.job(write(SAXPY), threads=100, x=grid, y=X[::-1], a=1).run().y == near(grid.ravel() + X[::-1], ulp=0)
    assert gpu.job(write(SAXPY), threads=100, x=X, y=grid, a=0).run().y == near(grid, ulp=0)


def test_a_buffer_carries_on_and_each_result_keeps_its_own_moment(gpu, saxpy):
    job = saxpy(X, gpu.buffer(100, np.float32))
    first, second, third = job.run(), job.run(frames=2), job.run()
    assert [result.y[1] for result in (third, first, second)] == [4, 1, 3]


def test_a_result_of_a_reader_is_not_changed_by_a_later_writer(gpu, saxpy):
    shared = gpu.buffer(X)
    before = saxpy(shared, X).run()
    saxpy(X, shared).run()
    between = saxpy(shared, X).run()
    saxpy(X, shared).run()
    assert (before.x[1], between.x[1]) == (1, 2)


def test_each_pass_and_frame_sees_all_that_came_before(gpu, glsl):
    # A thread reads what the far end of the grid wrote, so a missing barrier shows.
    shader = glsl(
        "layout(binding = 0) readonly buffer S { uint source[]; }; layout(binding = 1) buffer T { uint target[]; };",
        "target[i] = source[source.length() - 1 - i] * 3 + i;",
    )
    expected = numbers = np.arange(1 << 16, dtype=np.uint32)
    a, b = gpu.buffer(numbers), gpu.buffer(numbers.shape, np.uint32)
    there, back = (gpu.job(shader, threads=numbers.size, source=s, target=t) for s, t in ((a, b), (b, a)))
    result = there.then(back, there, back).run(frames=25)
    for _ in range(100):
        expected = expected[::-1] * 3 + numbers
    assert result[a] == near(expected, ulp=0)
    assert result.target is result[a]


def test_chaining_over_a_plain_array_is_refused_rather_than_silently_unshared(saxpy):
    y = X.copy()
    with pytest.raises(ShaderError, match=r"gpu\.buffer\(array\)"):
        saxpy(X, y).then(saxpy(y, X.copy()))
    assert saxpy(X, y).then(saxpy(X, X.copy(), a=2)).run().y == near(3 * X, ulp=0)


def test_a_buffer_larger_than_the_staging_area(saxpy):
    x = np.random.default_rng(0).random(TRANSFER_BYTES // 4 + 12345, np.float32)
    assert saxpy(x, x).run().y == near(2 * x, ulp=0)


def test_a_buffer_and_a_result_outlive_their_test_and_even_the_devices_process(gpu, saxpy):
    total = gpu.buffer(list(X), np.float32)
    earlier = saxpy(X, total).run()
    gpu._executor.end_test()
    assert gpu._executor.connection.session.backend.census() == {"buffers": 0, "pipelines": 0}
    gpu._executor.abandon()
    assert saxpy(X, total).run().y == near(3 * X, ulp=0)
    assert earlier.y == near(2 * X, ulp=0)


@pytest.fixture(scope="module")
def begun(gpu, glsl):
    shader = glsl("layout(binding = 0) buffer O { uint o[]; };", "o[i] += 5;", "local_size_x = 1")
    job = gpu.job(shader, threads=1, o=gpu.buffer(1, np.uint32))
    job.run()
    return job


def test_what_a_wider_fixture_computed_outlasts_a_crash_in_its_first_test(gpu, begun):
    gpu._executor.abandon()
    assert begun.run().o == near(10, ulp=0)


def test_proof_follows_the_data(gpu, saxpy, glsl):
    is_proven = gpu._executor.output_was_read
    middle = gpu.buffer(X)
    first, second, aside = saxpy(X, middle), saxpy(middle, X.copy()), saxpy(X, X.copy())
    assert first.then(second).run()[middle] == near(2 * X, ulp=0)
    assert (is_proven(first), is_proven(second)) == (True, False)

    first, second = saxpy(X, middle), saxpy(middle, X.copy())
    first.run()
    assert aside.then(second).run().y == near(4 * X, ulp=0)
    assert (is_proven(first.then(second)), is_proven(aside)) == (True, False)

    unmarked = "layout(binding = 0) buffer A { float a[]; }; layout(binding = 1) buffer B { float b[]; };"
    job = gpu.job(glsl(unmarked, "b[i] = sqrt(a[i]);"), threads=64, a=X, b=X)
    assert job.run().a == near(X, ulp=0)
    assert not is_proven(job)


def test_what_an_earlier_test_read_is_no_proof(gpu, saxpy):
    job = saxpy(X, X)
    assert job.run().y == near(2 * X, ulp=0)
    gpu._executor.end_test()
    assert not gpu._executor.output_was_read(job)


def test_what_was_overwritten_before_it_was_read_is_not_proved(gpu, saxpy, glsl):
    is_proven, out = gpu._executor.output_was_read, gpu.buffer(X)
    shader = glsl(
        "layout(binding = 0) buffer Out { float y[]; }; layout(push_constant) uniform P { uint first; };",
        "if (i < 50) y[first + i] = first + i;",
    )
    earlier, low, high = (gpu.job(shader, threads=50, y=out, first=first) for first in (0, 0, 50))
    earlier.run()
    assert low.then(high).run().y == near(X, ulp=0)
    assert (is_proven(earlier), is_proven(low.then(high))) == (False, True)

    undone, again = saxpy(X, out), saxpy(X, out)
    assert undone.then(gpu.copy(gpu.buffer(X), out), again).run().y == near(2 * X, ulp=0)
    assert (is_proven(undone), is_proven(again)) == (False, True)


def test_a_job_kept_past_its_devices_tests_is_refused(variant, write):
    device = variant()
    job = device.job(write(SAXPY), threads=100, x=X, y=X, a=1)
    device._executor.close()
    with pytest.raises(GpuError, match="whose tests are over"):
        job.run()


@settings(max_examples=30)
@given(arrays(np.float32, st.integers(1, 300), elements=st.integers(-1000, 1000)))
def test_under_hypothesis_buffers_are_freed_and_the_pipeline_is_kept(gpu, saxpy, x):
    assert saxpy(x, x, a=2).run().y == near(3 * x, ulp=0)
    assert gpu._executor.connection.session.backend.census() == {"buffers": 2, "pipelines": 1}


def test_a_score_returns_the_state_after_exactly_its_frames(saxpy, score):
    timed = score(saxpy(np.ones(100, np.float32), X), bytes=1200)
    assert timed.y == near(X + timed.frames, ulp=0)


def test_each_variant_of_a_shader_counts_in_its_hash(gpu, glsl):
    shader, total = (
        glsl("layout(binding = 0) buffer T { uint total[]; };", "total[i] += BY;"),
        gpu.buffer(64, np.uint32),
    )
    one, two = (gpu.job(shader, threads=64, total=total, defines={"BY": by}) for by in (1, 2))
    hashes = [job._programs[shader.name] for job in (one, two, one.then(two), two.then(one, two))]
    assert len(set(hashes)) == 3
    assert hashes[2] == hashes[3]


def test_an_unknown_output_lists_the_known(saxpy):
    with pytest.raises(AttributeError, match=r"no buffer 'z'; it has .*\by\b"):
        saxpy(X, X).run().z  # noqa: B018


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda gpu, job, score: gpu.buffer(10), r"gpu.buffer\(shape, dtype\)"),
        (lambda gpu, job, score: gpu.buffer(0, np.float32), "at least 1"),
        (lambda gpu, job, score: job.run(frames=0), "at least 1"),
        (lambda gpu, job, score: gpu.copy(gpu.buffer([]), gpu.buffer([])), "buffers that hold numbers"),
        (lambda gpu, job, score: gpu.job("any.comp", threads=1, defines=["FAST"]), "defines= takes a dict"),
        (lambda gpu, job, score: job.then("x"), "jobs made by the same gpu"),
        (lambda gpu, job, score: score(job.run()), "takes a job"),
        (lambda gpu, job, score: score(job, frames=1000), "--gpu-frames"),
        (lambda gpu, job, score: score(job, bytes=0), "bytes= must be a number above 0"),
        (lambda gpu, job, score: score(job, flops=float("nan")), "flops= must be a number above 0"),
    ],
)
def test_misuse(gpu, saxpy, score, misuse, message):
    with pytest.raises((TypeError, ValueError), match=message):
        misuse(gpu, saxpy(X, X), score)


ADD = "layout(binding = 0) buffer X { float x[]; }; layout(binding = 1) buffer Y { float y[]; };", "y[i] += x[i];"


@pytest.mark.parametrize("grows_at", ["end", "start"])
def test_a_long_chain_is_never_gone_through_while_it_grows(gpu, glsl, monkeypatch, grows_at):
    total, ones = gpu.buffer(64, np.float32), np.ones(64, np.float32)
    link = gpu.job(glsl(*ADD), threads=64, x=ones, y=total)
    looks, written = [], Pass.written.func
    monkeypatch.setattr(Pass, "written", property(lambda step: looks.append(step) or written(step)))
    job = link
    for _ in range(2999):
        job = job.then(link) if grows_at == "end" else link.then(job)
    assert len(looks) <= 3000
    assert job.run().y == near(3000, ulp=0)


def test_an_array_that_two_passes_cannot_share_is_refused_however_the_chain_is_built(gpu, glsl):
    shader, shared = glsl(*ADD), np.ones(64, np.float32)
    writer, reader, other = (
        gpu.job(shader, threads=64, x=x, y=y) for x, y in ((+shared, shared), (shared, +shared), (+shared, +shared))
    )
    start = writer.then(other)
    assert start.then(other, writer).run().y == near(3, ulp=0)
    assert reader.then(start).run().y == near(2, ulp=0)
    for end in (reader, other.then(reader), reader.then(writer)):
        with pytest.raises(ShaderError, match="were given the same array"):
            start.then(end)


def test_a_small_job_is_run_and_read_in_one_message(gpu, glsl, monkeypatch):
    shader, ones = glsl(*ADD), np.ones(64, np.float32)
    gpu.job(shader, threads=64, x=ones, y=ones).run()
    child, messages = gpu._executor.connection.child, []
    monkeypatch.setattr(
        child, "call", lambda *what, send=child.call, **how: messages.append(what) or send(*what, **how)
    )
    assert gpu.job(shader, threads=64, x=ones, y=2 * ones).run().y == near(3, ulp=0)
    assert len(messages) == 1


def test_memory_that_is_used_again_shows_nothing_of_its_last_job(gpu, glsl):
    shader = glsl(*ADD)
    for length in (64, 128, 64):
        ones, total = np.ones(length, np.float32), gpu.buffer(length, np.float32)
        assert gpu.job(shader, threads=length, x=ones, y=total).run().y == near(1, ulp=0)
