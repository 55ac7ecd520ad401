"""The escape-time kernel on a device, as a renderer would hold it."""

from typing import Any

import numpy as np

from pytest_mangekyo import Buffer, Gpu, Job, Result

from .. import SHADERS
from .mirror import View, split
from .palettes import PALETTES

#: By palette; None gives no colours. The device keeps a pipeline for each.
SHADER = {None: SHADERS / "fractal/escape_time.spv"} | {
    palette: SHADERS / f"fractal/escape_time_{palette}.spv" for palette in ("gradient", *PALETTES)
}
#: No kernel writes this, so a pixel that was left out cannot pass.
UNWRITTEN = 0x00DEAD00


class Renderer:
    """Keeps its buffers from frame to frame, until the size changes."""

    def __init__(self, gpu: Gpu, palette: str | None = None, dither: float = 0) -> None:
        self.palette = palette
        self.dither = dither
        self._gpu = gpu
        self._buffers: dict[str, Buffer] = {}

    def render(self, view: View) -> Result:
        return self.job(view).run()

    def job(self, view: View) -> Job:
        self._resize((view.height, view.width))
        arguments: dict[str, Any] = dict(self._buffers)
        if not self.palette:
            del arguments["colours"]
        centre_high, centre_low = zip(split(view.centre.real), split(view.centre.imag), strict=True)
        pixel_high, pixel_low = split(view.pixel)
        return self._gpu.job(
            SHADER[self.palette],
            threads=(view.width, view.height),
            width=view.width,
            height=view.height,
            max_iterations=view.max_iterations,
            centre_high=centre_high,
            centre_low=centre_low,
            pixel_high=pixel_high,
            pixel_low=pixel_low,
            dither=self.dither,
            **arguments,
        )

    def _resize(self, shape: tuple[int, int]) -> None:
        if self._buffers and self._buffers["counts"].shape == shape:
            return
        blanks = {"counts": np.uint32(UNWRITTEN), "smooth": np.float32("nan"), "colours": np.uint32(UNWRITTEN)}
        self._buffers = {name: self._gpu.buffer(np.full(shape, blank)) for name, blank in blanks.items()}
