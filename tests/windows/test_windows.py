"""Real swapchains under Xvfb."""

import time
from dataclasses import replace

import numpy as np
import pytest

from pytest_mangekyo import near
from pytest_mangekyo.legacy.results.encoding import to_entry
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.groups import group_of
from pytest_mangekyo.measure.schedule import Schedule

from ..support import stored
from .support import ENDLESS, HEIGHT, WIDTH, Watched, picture, until

PAUSED = "paused while the window is minimised"


@pytest.fixture(scope="module")
def _watched(gpu, compiler):
    made = Watched(gpu, compiler, window=True)
    yield made
    made.executor.close()


@pytest.fixture
def watched(_watched, desktop):
    _watched.prepare()
    yield _watched
    _watched.executor.end_test()
    assert not desktop.windows


@pytest.mark.parametrize("kind", ["uint8", "float16", "computed"])
def test_the_window_shows_the_offscreen_frame_until_it_is_closed(watched, desktop, scenes, scored, kind):
    # Two, so that only the scored frames can have put a picture in the window.
    first, job = (
        scenes.computed(watched.gpu) if kind == "computed" else scenes.drawn(watched.gpu, 0, kind) for _ in "ab"
    )
    shots = []

    def script():
        yield from until("measuring", lambda: desktop.screenshot().any())
        shots.append(desktop.screenshot())
        assert desktop.title.startswith("a test")
        desktop.close()

    def as_bytes(result):
        pixels = result.picture[..., None].view(np.uint8) if kind == "computed" else result.image
        return np.rint(255 * pixels.astype(float)).astype(np.uint8) if kind == "float16" else pixels

    offscreen = as_bytes(first.run())
    watched.prepare(script())
    timed, record = scored(ENDLESS, job, period=3)
    assert shots[0] == near(offscreen[..., :3], atol=0)
    assert offscreen == near(picture(), atol=0)
    assert as_bytes(timed) == near(offscreen, atol=0)

    extra, entry = stored(record), Entry._of(to_entry(record))
    assert (extra["conditions"], extra["review"], extra["clock"]) == (["windowed"], [], "gpu")
    assert "/windowed" in record.key.text
    assert "_windowed_preview" in entry["workloadVersion"]
    assert [entry[name] for name in ("headless", "vsync", "framesInFlight", "resWidth")] == [False, False, 2, WIDTH]
    assert group_of(entry).mode == "windowed"


def test_vsync_and_flights_are_labelled_and_kept_apart(watched, scenes, scored):
    watched.prepare(vsync=True, flights=5)
    timed, record = scored(Schedule(frames=12), scenes.drawn(watched.gpu))
    assert timed.image == near(picture(timed.frames), atol=0)
    extra, entry = stored(record), to_entry(record)
    assert (extra["conditions"], extra["frames"]) == (["windowed", "vsync", "flights5"], 12)
    assert (extra["window"]["display_paced"], entry["vsync"], entry["framesInFlight"]) == (True, True, 5)


def test_what_has_no_picture_stays_offscreen_and_cannot_run_for_ever(watched, scenes, scored):
    job = scenes.tick(watched.gpu, watched.gpu.buffer(1, np.uint32))
    timed, record = scored(Schedule(frames=2), job)
    assert (timed.clock, timed["clock"][0], stored(record)["conditions"]) == ("gpu", timed.frames, [])
    assert scenes.drawn(watched.gpu).time(0)._measurement.conditions.apart == []
    with pytest.raises(pytest.skip.Exception, match="has no picture to show"):
        scored(ENDLESS, job)


def test_a_resized_window_fits_the_picture_in_and_marks_the_score(watched, desktop, scenes, scored):
    def is_between_bars():
        shot = desktop.screenshot()
        return np.array_equal(shot[:, 20:-20], picture()[..., :3]) and not (shot[:, :20].any() or shot[:, -20:].any())

    def script():
        yield from until("measuring")
        for size in ((1, 1), (300, 200), (7, 90)):
            desktop.resize(*size)
            time.sleep(0.03)
        desktop.resize(WIDTH + 40, HEIGHT)
        yield from until("measuring", is_between_bars)
        desktop.close()

    watched.prepare(script())
    timed, record = scored(ENDLESS, scenes.drawn(watched.gpu, 256))
    assert timed["clock"][0] == 256 * timed.frames
    assert timed.image == near(picture(), atol=0)
    extra = stored(record)
    assert (extra["conditions"], extra["review"]) == (["windowed", "disturbed"], ["the window was resized"])


@pytest.mark.parametrize("way", ["unmap", "iconify"])
def test_the_time_in_a_minimised_window_stays_out_of_the_score(watched, desktop, scenes, scored, way):
    moments = []

    def script():
        yield from until("measuring")
        getattr(desktop, way)(True)
        yield from until(PAUSED)
        moments.append(time.perf_counter())
        time.sleep(0.5)
        moments.append(time.perf_counter())
        getattr(desktop, way)(False)
        yield from until("measuring")
        desktop.close()

    job = scenes.drawn(watched.gpu)
    job.run()
    watched.prepare(script())
    began = time.perf_counter()
    timed, record = scored(ENDLESS, job)
    elapsed, extra = time.perf_counter() - began, stored(record)
    assert timed.image == near(picture(timed.frames + 1), atol=0)
    assert extra["wall_seconds"] < elapsed - (moments[1] - moments[0])
    assert (extra["clock"], extra["review"]) == ("gpu", ["the window was minimised"])


@pytest.mark.parametrize(
    ("way", "schedule"),
    [
        ("close", Schedule(seconds=3600)),
        ("destroy", Schedule(seconds=3600)),
        ("escape", replace(ENDLESS, warmup_seconds=3600)),
    ],
    ids=["close", "destroy", "escape-in-the-warm-up"],
)
def test_a_window_that_is_closed_too_soon_leaves_no_score(watched, desktop, scenes, score, scored, way, schedule):
    def script():
        yield from until("warming up" if schedule.warmup_seconds else "measuring")
        getattr(desktop, way)()

    watched.prepare(script())
    job = scenes.drawn(watched.gpu)
    with pytest.raises(pytest.skip.Exception, match="closed before the score was complete"):
        scored(schedule, job, period=10**6)
    assert not score._pending.records
    assert watched.executor.connection.is_open


@pytest.mark.parametrize(("lacks", "message"), [("display", "there is no display"), ("glfw", r"mangekyo\[window\]")])
def test_what_is_missing_is_named(variant, desktop, scenes, scored, monkeypatch, tmp_path, lacks, message):
    if lacks == "display":
        monkeypatch.delenv("DISPLAY")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    else:
        (tmp_path / "glfw.py").write_text("raise ImportError")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    job = scenes.computed(variant(window=True))
    with pytest.raises(pytest.skip.Exception, match=message):
        scored(Schedule(frames=2), job)
    assert job.run().picture[1, 1] == 0x07000505
