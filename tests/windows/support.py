"""Small scenes whose every pixel is known, and a device that a test can watch while it scores."""

import math
import subprocess
import time
from dataclasses import replace

import numpy as np

from pytest_mangekyo.device.executor import Executor
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.plugin.api.gpu import Gpu

SIZE = WIDTH, HEIGHT = 48, 27
ENDLESS = Schedule(seconds=math.inf)
_PATIENCE_SECONDS = 30
_SOURCES = {
    ".vert": "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }",
    ".frag": """
        layout(binding = 0) readonly buffer Clock { uint clock[]; };
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(floor(gl_FragCoord.xy) * 5, clock[0] & 255, 7) / 255; }""",
    ".tick.comp": """
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Clock { uint clock[]; };
        layout(push_constant) uniform Pace { uint by; };
        void main() { clock[0] += by; }""",
    ".paint.comp": f"""
        layout(local_size_x = 1) in;
        layout(binding = 0) writeonly buffer Picture {{ uint picture[]; }};
        void main() {{
            uvec2 at = gl_GlobalInvocationID.xy;
            picture[at.y * {WIDTH} + at.x] = at.x * 5 | at.y * 5 << 8 | 7 << 24;
        }}""",
}


class Scenes:
    def __init__(self, write):
        self.paths = {suffix: write(f"#version 450\n{source}", suffix) for suffix, source in _SOURCES.items()}

    def tick(self, gpu, clock, by=1):
        return gpu.job(self.paths[".tick.comp"], threads=1, clock=clock, by=by)

    def drawn(self, gpu, by=1, dtype=np.uint8, size=SIZE, **options):
        """Red and green grow across and down, and blue by `by` with each frame."""
        clock = gpu.buffer(1, np.uint32)
        draw = gpu.draw(self.paths[".vert"], self.paths[".frag"], image=gpu.image(size, dtype), clock=clock, **options)
        return self.tick(gpu, clock, by).then(draw)

    def computed(self, gpu):
        return gpu.job(self.paths[".paint.comp"], threads=SIZE, picture=gpu.buffer((HEIGHT, WIDTH), np.uint32))


def picture(blue=0):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    return np.dstack(np.broadcast_arrays(5 * columns, 5 * rows, blue % 256, 7)).astype(np.uint8)


class Watched:
    """A device with other settings. A script, which is a generator, is sent the phase at each sign of life."""

    def __init__(self, gpu, compiler, **chosen):
        self._usual = replace(gpu._executor.connection.settings, **chosen)
        self._script = None
        self.executor = Executor(gpu.info, self._usual, self._advance, lambda: "a test", lock=gpu._executor._lock)
        self.gpu = Gpu(self.executor, compiler, gpu._test_folder)

    def prepare(self, script=None, **chosen):
        self.executor.connection.settings = replace(self._usual, **chosen)
        self._script, self._deadline = script, time.monotonic() + _PATIENCE_SECONDS
        if script:
            next(script)

    def _advance(self, progress):
        if self._script:
            assert time.monotonic() < self._deadline, f"the script is still waiting, in the phase {progress.phase!r}"
            try:
                self._script.send(progress.phase)
            except StopIteration:
                self._script = None


def until(phase, then=lambda: True):
    while (yield) != phase or not then():
        pass


def converted(capture, kind):
    target = capture.with_suffix(f".{kind}")
    subprocess.run(
        ["renderdoccmd", "convert", "-f", capture, "-o", target, "-c", kind], check=True, capture_output=True
    )
    return target
