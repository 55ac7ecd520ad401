"""Recentring at depth, on the device and on the CPU mirror. A patch without detail is a skip, never a pass."""

import math
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pytest_mangekyo import Gpu, Result, near

from . import focus, kernel, mirror, orbit, viewfile
from .camera import View
from .checks import BAND, chaos_band, check_frame, grid
from .places import DEEPER_NEEDLE

EXAMPLE = Path(__file__).with_name("example.view")
#: The mirror renders this many rows and columns of a frame, besides the windows that the focus needs.
MIRRORED_SIDE = 48
#: Down to here the clicked patch of focusprobe is known to have detail.
DETAILED_ZOOM = 1e60


def check_recentring(
    gpu: Gpu, view: View, before: Result, click: tuple[int, int], reach: int, band: float
) -> str | None:
    """Returns why the focus cannot be judged, if so."""
    reference = orbit.reference(view)
    check_frame(before, view, reference, band, MIRRORED_SIDE)
    patch = focus.window(view, *click, focus.PATCH_RADIUS)
    clicked = {"device": before.counts[np.ix_(*patch)], "mirror": mirror.render(view, reference, *patch).counts}
    if np.ptp(clicked["mirror"]) == 0:
        is_beyond = math.log10(view.zoom) > reference.useful_digits
        return "the clicked patch is flat" + f", beyond maxUseful 1e{reference.useful_digits:.0f}" * is_beyond

    moved = view.panned(*click)
    moved_reference = orbit.reference(moved)
    after = kernel.job(gpu, moved, moved_reference).run()
    middle = focus.window(moved, 0, 0, reach + focus.PATCH_RADIUS)
    shown = {"device": after.counts[np.ix_(*middle)], "mirror": mirror.render(moved, moved_reference, *middle).counts}
    for renderer in clicked:
        found = focus.measure(clicked[renderer], shown[renderer])
        print(f"focus error on the {renderer}: {found}")
        assert found.error == 0, f"the focus error on the {renderer} is {found}"
    # A small patch can fit in the wrong frame by chance; all that the two frames share cannot.
    was, now = focus.overlap(before.counts, after.counts, *click)
    assert now == near(was, atol=0, outliers=band)
    # The part that the move has brought into view is held to nothing else.
    rows, columns = grid(moved, MIRRORED_SIDE)
    expected = mirror.render(moved, moved_reference, rows, columns).counts
    assert after.counts[:: rows.step, :: columns.step] == near(expected, atol=0, outliers=band)
    return None


@pytest.mark.quick
@pytest.mark.formal
@pytest.mark.parametrize("zoom", ["1e56", "1e58", "1e60", "1e62", "1e63", "1e64", "1e66", "1e70"])
def test_focusprobe(gpu: Gpu, zoom: str) -> None:
    view = View(*DEEPER_NEEDLE, float(zoom), 96, 96, viewfile.usual_iterations(float(zoom)))
    before = kernel.job(gpu, view, orbit.reference(view)).run()
    if unjudged := check_recentring(gpu, view, before, click=(32, 26), reach=12, band=BAND):
        assert view.zoom > DETAILED_ZOOM, unjudged
        pytest.skip(f"focus not judged: {unjudged}")


@pytest.mark.workload("navrepro_v1", quick=dict(view="example"), formal=dict(view="example"))
def test_navrepro(gpu: Gpu, gpu_artifacts: Path, view: str) -> None:
    """The same experiment on a view from a file: --gpu-set view=FILE."""
    path = EXAMPLE if view == "example" else Path(os.path.expanduser(view))  # noqa: PTH111 (Path's raises for ~nobody)
    try:
        experiment = viewfile.read(path)
    except viewfile.ViewFileError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    for note in experiment.notes:
        warnings.warn(note, stacklevel=1)
    reference = orbit.reference(experiment.view)
    before = kernel.job(gpu, experiment.view, reference).run()

    stem = gpu_artifacts / f"navrepro-{gpu.info.id}"
    np.save(f"{stem}.npy", before.counts)
    Image.fromarray(picture(before.counts, experiment.view.max_iterations)).save(f"{stem}.png")
    print(f"the first frame is in {stem}.png and .npy")

    band = chaos_band(experiment.view, reference, MIRRORED_SIDE)
    if unjudged := check_recentring(gpu, experiment.view, before, experiment.click, reach=16, band=band):
        pytest.skip(f"focus not judged: {unjudged}")


def picture(counts: np.ndarray, max_iterations: int) -> np.ndarray:
    """Coloured by rank, so that any frame uses the whole ramp, with the set in black."""
    escaped = np.sort(counts[counts < max_iterations])
    rank = np.searchsorted(escaped, counts) / max(1, escaped.size)
    ramp = np.array([(8, 16, 64), (24, 96, 176), (120, 208, 216), (255, 248, 224), (248, 168, 40), (136, 32, 48)])
    stops = (0, 0.35, 0.6, 0.78, 0.92, 1)
    pixels = np.stack([np.interp(rank, stops, channel) for channel in ramp.T], axis=-1).astype(np.uint8)
    pixels[counts >= max_iterations] = 0
    return pixels
