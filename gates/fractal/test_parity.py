"""The float32 gates. Each prints its figures before it judges them."""

import numpy as np
import pytest
from syrupy.assertion import SnapshotAssertion

from pytest_mangekyo import Gpu, digest, near

from .checks import check_colours, check_counts, pixels_text
from .kernel import Renderer
from .mirror import WHOLE_SET, View
from .palettes import PALETTES, colours, rgba

pytestmark = [pytest.mark.quick, pytest.mark.formal]

#: Fewer pixels than WHOLE_SET, in another shape, and with a pixel size that float32 cannot hold.
UPRIGHT = View(96, 160, -0.5 + 0j, 3.5 / 160, 200)
#: Far more than the one level that colours may be off by, so that a wrong dither shows.
DITHER = 16


def test_smoke(gpu: Gpu) -> None:
    """A dispatch reaches every pixel, and the colours come back in the right order."""
    view = View(64, 64, 0j, 1.0, max_iterations=0)
    words = Renderer(gpu, "gradient").render(view).colours
    corners = " ".join(f"{word:08X}" for word in words[::63, ::63].flat)
    print(f"{len(np.unique(words))} distinct colours, corners {corners}")
    # No level is within 0.02 of a rounding boundary, so even an inexact division gives the same bytes.
    assert rgba(words) == near(rgba(colours(view, "gradient")), atol=0)
    assert words[::63, ::63].tolist() == [[0xFF000000, 0xFFFF0000], [0xFF00FF00, 0xFFFFFF00]]


def test_vulkanprobe(gpu: Gpu) -> None:
    """Escape counts and smooth values agree with the mirror."""
    check_counts(Renderer(gpu).render(WHOLE_SET), WHOLE_SET)


def test_colorprobe(gpu: Gpu, snapshot: SnapshotAssertion) -> None:
    """The mirror still gives the golden image, and the device's colours agree with it."""
    print(f"the mirror's digest: {digest(colours(WHOLE_SET, 'greyscale'))}")
    assert digest(colours(WHOLE_SET, "greyscale")) == snapshot
    check_colours(Renderer(gpu, "greyscale").render(WHOLE_SET).colours, WHOLE_SET, "greyscale")


def test_vulkanrenderprobe(gpu: Gpu, snapshot: SnapshotAssertion) -> None:
    """One renderer goes through colour, a repeat, a resize, every palette, dither, and no colour."""
    renderer = Renderer(gpu, "greyscale")
    first, again = renderer.render(WHOLE_SET), renderer.render(WHOLE_SET)
    print("128 x 128 in greyscale")
    check_counts(first, WHOLE_SET)
    check_colours(first.colours, WHOLE_SET, "greyscale")
    print(f"a repeat differs on {pixels_text((again.colours != first.colours) | (again.counts != first.counts))}")
    assert rgba(again.colours) == near(rgba(first.colours), atol=0)
    assert again.counts == near(first.counts, atol=0)

    for palette in PALETTES:
        goldens = [digest(colours(UPRIGHT, palette, dither)) for dither in (0, DITHER)]
        assert goldens == snapshot(name=palette)
        for dither in (0, DITHER):
            renderer.palette, renderer.dither = palette, dither
            frame = renderer.render(UPRIGHT)
            print(f"\n96 x 160 in {palette}" + ", dithered" * bool(dither))
            check_counts(frame, UPRIGHT)
            check_colours(frame.colours, UPRIGHT, palette, dither)

    renderer.palette = None
    print("\n128 x 128 without colour")
    check_counts(renderer.render(WHOLE_SET), WHOLE_SET)
    # A new renderer draws what the first one began with.
    assert rgba(Renderer(gpu, "greyscale").render(WHOLE_SET).colours) == near(rgba(first.colours), atol=0)
