"""Holds a device's frame to the mirror's. Orbits near the set's edge are chaotic, so a few pixels may differ."""

import numpy as np

from pytest_mangekyo import Result, near

from . import mirror, palettes
from .mirror import View

#: The published bands. Sound devices differ on under 0.3% of the pixels.
COUNT_BAND, COLOUR_BAND = 0.01, 0.02
SMOOTH_TOLERANCE = 0.05


def pixels_text(chosen: np.ndarray) -> str:
    return f"{np.count_nonzero(chosen)}/{chosen.size} ({np.mean(chosen):.3%})"


def check_shape(frame: np.ndarray, view: View) -> None:
    assert frame.shape == (view.height, view.width), "the frame's and the view's shapes differ"


def check_counts(device: Result, view: View) -> None:
    check_shape(device.counts, view)
    check_shape(device.smooth, view)
    expected = mirror.render(view)
    by_count = device.counts != expected.counts
    differs = by_count | ~(np.abs(device.smooth - expected.smooth) <= SMOOTH_TOLERANCE)
    in_set, expected_in_set = (each == view.max_iterations for each in (device.counts, expected.counts))
    drift = abs(in_set.mean() - expected_in_set.mean())
    print(f"in the set: {in_set.sum()} on the device, {expected_in_set.sum()} on the mirror, drift {drift:.3%}")
    causes = f"{by_count.sum()} by count, {differs.sum() - by_count.sum()} by smooth value"
    print(f"counts disagree: {pixels_text(differs)}, {causes}; band {COUNT_BAND:.0%}")
    assert device.counts == near(expected.counts, atol=0, outliers=COUNT_BAND)
    assert device.smooth == near(expected.smooth, atol=SMOOTH_TOLERANCE, outliers=COUNT_BAND)
    assert device.counts.max() <= view.max_iterations, "pixels were left unwritten"
    assert differs == near(False, atol=0, outliers=COUNT_BAND)
    # Within the band, the shares in the set cannot be further apart than the band.
    assert 0 < np.mean(device.counts == view.max_iterations) < 1


def check_late_escapes(counts: np.ndarray, expected: np.ndarray, max_iterations: int) -> None:
    """Pixels that escape late are too few for a band to miss, yet only they show that the loop ran that far."""
    # Past the last power of two that leaves room, which is where a cut-off or a change of dispatch would fall.
    late_from = 1 << (max_iterations * 3 // 4).bit_length() - 1
    late, expected_late = (
        np.count_nonzero((each > late_from) & (each < max_iterations)) for each in (counts, expected)
    )
    # Which pixels they are is chaotic; with ten expected, finding none by chance has odds of 1 in 20,000.
    assert late > 0 or expected_late < 10, f"no pixel escapes after {late_from} iterations, and {expected_late} should"


def check_colours(words: np.ndarray, view: View, palette: str, dither: float = 0) -> None:
    check_shape(words, view)
    actual, expected = palettes.rgba(words), palettes.rgba(palettes.colours(view, palette, dither))
    distances = np.abs(actual.astype(int) - expected).max(axis=-1)
    found = f"{len(np.unique(words))} distinct, {np.count_nonzero(actual[..., 3] != 0xFF)} with a bad alpha"
    print(f"colours disagree: {pixels_text(distances > 1)}, {found}; band {COLOUR_BAND:.0%}")
    # The first gives the telling pictures; the last counts a pixel as wrong for any one channel.
    assert actual == near(expected, atol=1, outliers=COLOUR_BAND)
    assert actual[..., 3] == near(0xFF, atol=0)
    assert len(np.unique(words)) >= 3
    assert distances == near(0, atol=1, outliers=COLOUR_BAND)
