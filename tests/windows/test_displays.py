"""What real drivers and displays do to a swapchain, and software drivers under Xvfb never."""

import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest

from pytest_mangekyo import GpuError, near
from pytest_mangekyo.device import viewing
from pytest_mangekyo.measure.schedule import Schedule

from ..support import described_device, stored
from .support import Watched, picture


@pytest.fixture
def job(gpu, compiler, desktop, fault, scenes, edit):
    """In a window, under a driver with the fault `edit`. A parameter of that name keeps a test to one device."""
    fault.write_text(edit)
    watched = Watched(gpu, compiler, window=True)
    yield scenes.drawn(watched.gpu)
    watched.executor.close()


@pytest.mark.parametrize(
    ("edit", "review"),
    [
        ("fickle display", []),
        ("no room yet", []),
        ("resized meanwhile", ["the window was resized"]),
        ("display stalls", ["the window was held up"]),
    ],
)
def test_a_score_outlasts_the_display_and_says_what_disturbed_it(job, scored, review):
    timed, record = scored(Schedule(frames=40), job)
    assert timed.image == near(picture(timed.frames), atol=0)
    extra = stored(record)
    assert (extra["frames"], extra["review"]) == (40, review)
    assert extra["conditions"] == ["windowed", *["disturbed"] * len(review)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("no swapchain", r"could not open a window\. .*\n.*vkCreateSwapchainKHR returned VK_ERROR_UNKNOWN"),
        ("surface lost", "the window cannot be drawn into: .* VK_ERROR_SURFACE_LOST_KHR"),
        ("always out of date", "the window shows nothing: 100 swapchains in a row were out of date"),
    ],
    ids=["no swapchain", "surface lost", "always out of date"],
)
def test_a_window_that_cannot_work_fails_the_case(job, scored, message):
    with pytest.raises(GpuError, match=message):
        scored(Schedule(frames=2), job)


@pytest.mark.parametrize(("seconds", "is_held"), [(0.5, False), (1.5, True)])
def test_a_window_whose_events_keep_it_waiting_was_held_up(devices, monkeypatch, seconds, is_held):
    from pytest_mangekyo.backend.vulkan import display

    now, glfw = [0.0], Mock(**{"get_framebuffer_size.return_value": (8, 8), "window_should_close.return_value": False})
    glfw.poll_events = lambda: now.append(now[-1] + seconds)
    monkeypatch.setattr(display, "time", Mock(perf_counter=lambda: now[-1]))
    assert display.Window(Mock(glfw=glfw, refusals=0), (8, 8), "dragged").was_held == is_held


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the device file")
def test_the_file_that_nvidias_driver_presents_through_is_named_if_it_is_missing(monkeypatch, tmp_path):
    card, modeset = described_device(), tmp_path / "nvidia-modeset"
    monkeypatch.setattr(viewing, "_NVIDIA_MODESET", modeset)
    assert f"{modeset}, which is missing" in viewing.likely_lack(card)
    assert "missing" not in viewing.likely_lack(replace(card, driver="radv"))
    modeset.touch()
    assert "missing" not in viewing.likely_lack(card)
