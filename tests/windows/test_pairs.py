"""Two devices that share frames."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock, Timeout

from gates.render import gems
from gates.render import test_two_gpus as workloads
from gates.render.test_gpu_burn import check_frame, kaleidoscope
from pytest_mangekyo import GpuError, GpuPair, near
from pytest_mangekyo.device.lock import DeviceLock
from pytest_mangekyo.device.pair import PairExecutor
from pytest_mangekyo.device.selection import pairs
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.measure.schedule import Schedule

from ..support import SEGFAULT, described_device, stored
from .support import ENDLESS, SIZE, picture


@pytest.fixture
def other_pair(gpu_pair, compiler, request):
    """The same devices in a new process, with other settings."""

    def make(on_progress=lambda progress: None, **chosen):
        gpu_pair._executor.end_test()
        settings = replace(gpu_pair._executor.members[0].connection.settings, **chosen)
        executor = PairExecutor(gpu_pair.info, settings, on_progress, lambda: "a test")
        request.addfinalizer(executor.close)
        return GpuPair(executor, compiler, lambda: request.path.parent)

    return make


def marked(pair, scenes):
    """The second device counts frames in threes, so the picture shows who drew which rows."""
    return lambda gpu: scenes.drawn(gpu, by=1 + 2 * pair.info.members.index(gpu.info))


def check_division(mode, result):
    if mode == "sfr":
        assert result.image == near(np.vstack([picture(result.frames)[:13], picture(3 * result.frames)[13:]]), atol=0)
        return
    blues = [result.image[0, 0, 2], result.previous[0, 0, 2]]
    assert blues in [[by * result.frames % 256, (4 - by) * (result.frames - 1) % 256] for by in (1, 3)]
    assert np.stack([result.image, result.previous]) == near([picture(int(blue)) for blue in blues], atol=0)


@pytest.mark.parametrize(("mode", "asked", "flights"), [("afr", 1, 4), ("afr", 5, 5), ("sfr", None, 2), ("sfr", 1, 1)])
def test_each_device_draws_its_share(gpu_pair, scenes, scored, mode, asked, flights):
    timed, record = scored(
        Schedule(frames=37, precision=0.01), gpu_pair.share(mode, marked(gpu_pair, scenes)), flights=asked
    )
    check_division(mode, timed)
    extra, entry = stored(record), to_entry(record)
    assert (extra["frames"], extra["clock"], entry["framesInFlight"]) == (37, "wall", flights)
    assert extra["statistic"] == "mean"
    assert list(extra["pair"]["alone_fps"]) == [member.id for member in gpu_pair.info.members]
    assert extra["pair"]["speed_up"] == pytest.approx(entry["avgFps"] / max(extra["pair"]["alone_fps"].values()))
    assert f"multiGpu={mode};speedUp=" in entry["workloadConfig"]


def test_both_devices_frames_must_be_looked_at(gpu_pair, scenes):
    timed = gpu_pair.share("afr", scenes.drawn)._measure(Schedule(frames=2))
    assert timed.image == near(picture(timed.frames), atol=0)
    assert not timed._measurement.was_read()
    assert timed.previous == near(picture(timed.frames - 1), atol=0)
    assert timed._measurement.was_read()


def test_a_long_frame_is_cut_and_a_window_shows_the_composed_one(other_pair, desktop, scenes, scored):
    shots, deadline = [], time.monotonic() + 60

    def on_progress(progress):
        assert time.monotonic() < deadline, "the window stays black"
        if progress.phase == "measuring" and not shots and desktop.screenshot().any():
            shots.append(desktop.screenshot())
            desktop.close()

    pair = other_pair(on_progress, window=True, submission_seconds=1e-9)
    timed, record = scored(ENDLESS, pair.share("sfr", marked(pair, scenes)))
    check_division("sfr", timed)
    assert shots[0][..., :2] == near(picture()[..., :2], atol=0)
    assert stored(record)["conditions"] == ["windowed"]
    check_division("afr", pair.share("afr", marked(pair, scenes)).run())


def test_planted_faults_fail_the_workloads(other_pair, fault):
    pair = other_pair()

    def burn(mode):
        workloads.burn_together(pair, lambda job, **work: job.run(), mode, SIZE, 16)

    silent = "second delivers nothing"
    for mode, name in (("sfr", "halves swapped"), ("sfr", silent), ("afr", silent)):
        fault.write_text(name)
        with pytest.raises(AssertionError, match="alpha"):
            burn(mode)
    fault.write_text("")
    burn("sfr")
    # A device that has fallen behind, even by one frame.
    result = pair.share("afr", lambda gpu: kaleidoscope(gpu, SIZE, 16, True, 0, False)).run()
    check_frame(result.previous, gems.shade, 16, result.frames - 1)
    with pytest.raises(AssertionError):
        check_frame(result.previous, gems.shade, 16, result.frames)


def test_a_crash_costs_one_job(other_pair, fault, scenes):
    pair = other_pair()
    job = pair.share("sfr", marked(pair, scenes))
    job.run()
    fault.write_text("crash")
    with pytest.raises(GpuError, match=f"crashed with {SEGFAULT}"):
        job.run()
    check_division("sfr", job.run())


def test_what_cannot_be_shared_is_refused(gpu_pair, scenes, score, write):
    storing = "#version 450\nlayout(binding = 0) buffer S { uint seen[]; }; void main() { seen[0] = 1; }"

    def writes(gpu):
        return gpu.draw(scenes.paths[".vert"], write(storing, ".frag"), size=SIZE, seen=[0])

    for mode, make, message in [
        ("both", scenes.drawn, "the mode is afr or sfr"),
        ("afr", lambda gpu: None, "must return a job of the gpu"),
        ("afr", scenes.computed, "has none"),
        ("afr", writes, "writes a buffer"),
        ("afr", lambda gpu: scenes.drawn(gpu, clear=None), "draws over the last frame"),
        ("sfr", lambda gpu: scenes.drawn(gpu).then(scenes.drawn(gpu)), "draws into 2 images"),
        ("sfr", lambda gpu: scenes.drawn(gpu, size=(8, 1)), "one row cannot be split"),
        ("sfr", lambda gpu: scenes.drawn(gpu, size=(8, 8 + gpu_pair.info.members.index(gpu.info))), "one kind of"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            gpu_pair.share(mode, make)
    for option in ("alone", "cold", "canary"):
        with pytest.raises(TypeError, match=f"{option}="):
            score(gpu_pair.share("sfr", scenes.drawn), **{option: True})


def test_pairs_hold_both_locks_and_never_wait_for_each_other(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cards = [described_device(pci=name) for name in "abc"]
    holders, done = set(), []

    def work(*two):
        lock = DeviceLock(*two)
        for _ in range(10):
            lock.acquire(lambda _: None)
            holders.add(two)
            for card in two:
                with pytest.raises(Timeout):
                    FileLock(tmp_path / f"pytest-mangekyo-locks/gpu-{card.pci}.lock").acquire(timeout=0.002)
            done.append(len(holders))
            holders.remove(two)
            lock.release()

    threads = [threading.Thread(target=work, args=(cards[n - 1], cards[n]), daemon=True) for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(30)
    # Any two of these pairs have a card in common.
    assert done == [1] * 30


def test_the_cpus_lock_is_taken_last(monkeypatch, tmp_path):
    """A test that names `gpu` and `cpu` holds its card while it waits for the CPU."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    card, soft = described_device(), described_device(kind="software")
    busy, pair = DeviceLock(card), DeviceLock(soft, card)
    busy.acquire(pytest.fail)

    def while_waiting(_):
        cpu = DeviceLock(soft)
        cpu.acquire(lambda _: pytest.fail("the pair holds the CPU while it waits for the card"))
        cpu.release()
        busy.release()

    pair.acquire(while_waiting)
    pair.release()


def test_a_pair_is_described_as_one_device():
    one, two = (described_device(id=f"card-{number}", _twin=number) for number in (1, 2))
    soft = described_device(id="llvmpipe", name="llvmpipe", kind="software", driver="llvmpipe")
    found = pairs([one, two, soft])
    assert [(pair.id, pair.software) for pair in found] == [
        ("card-1+card-2", False),
        ("card-1+llvmpipe", True),
        ("card-2+llvmpipe", True),
    ]
    assert (found[0].name, found[0].driver) == ("NVIDIA GeForce RTX 4090 #1 + NVIDIA GeForce RTX 4090 #2", "NVIDIA")


def test_one_device_skips_and_both_fixtures_are_an_error(project, two_devices):
    project.pytester.makepyfile("def test_pair(gpu_pair): pass\ndef test_both(gpu, gpu_pair): pass")
    run = project.pytester.runpytest_inprocess("-rs")
    run.assert_outcomes(skipped=2)
    run.stdout.fnmatch_lines([f"*needs two devices, and only {two_devices[0]} is selected*"])
    run = project.pytester.runpytest_inprocess("--gpu=0,1", "-v")
    run.assert_outcomes(passed=1, errors=1)
    run.stdout.fnmatch_lines([f"*test_pair?{'+'.join(two_devices)}? PASSED*", "*takes `gpu` or `gpu_pair`, not both"])
