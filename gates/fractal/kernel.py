"""The escape-time kernel on a device."""

import numpy as np

from pytest_mangekyo import Gpu, Result

from .. import SHADERS
from .mirror import View, split

#: By palette; None gives no colours.
SHADER = {
    None: SHADERS / "fractal/escape_time.spv",
    "gradient": SHADERS / "fractal/escape_time_gradient.spv",
    "greyscale": SHADERS / "fractal/escape_time_greyscale.spv",
}
#: No kernel writes this, so a pixel that was left out cannot pass.
UNWRITTEN = 0x00DEAD00


def render(gpu: Gpu, view: View, palette: str | None = None) -> Result:
    shape = (view.height, view.width)
    outputs = {"counts": np.full(shape, UNWRITTEN, np.uint32), "smooth": np.full(shape, np.nan, np.float32)}
    if palette:
        outputs["colours"] = np.full(shape, UNWRITTEN, np.uint32)
    centre_high, centre_low = zip(split(view.centre.real), split(view.centre.imag), strict=True)
    pixel_high, pixel_low = split(view.pixel)
    settings = dict(
        width=view.width,
        height=view.height,
        max_iterations=view.max_iterations,
        centre_high=centre_high,
        centre_low=centre_low,
        pixel_high=pixel_high,
        pixel_low=pixel_low,
    )
    threads = (view.width, view.height)
    return gpu.job(SHADER[palette], threads=threads, entry="main", defines=None, View=settings, **outputs).run()
