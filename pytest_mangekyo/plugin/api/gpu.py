"""What the `gpu` fixture gives a test."""

from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...device.executor import Executor
from ...errors import explains_itself
from ...job.drawing import DrawOptions, draw_pass
from ...job.job import Job
from ...job.passes import copy_pass, make_pass
from ...job.resources import Buffer, Image, buffer_of, zeroed_buffer
from ...shader.compiler import Compiler
from .lacks import skips_on_a_lack

__tracebackhide__ = explains_itself


class Gpu:
    """One device. `info` describes it."""

    def __init__(self, executor: Executor, compiler: Compiler, test_folder: Callable[[], Path]) -> None:
        self.info = executor.info
        self._executor = executor
        self._compiler = compiler
        self._test_folder = test_folder

    @skips_on_a_lack
    def job(
        self,
        shader: str | PathLike[str],
        /,
        *,
        threads: int | Sequence[int],
        entry: str | None = None,
        defines: Mapping[str, object] | None = None,
        **arguments: Any,
    ) -> Job:
        """A compute shader, by its path from the test file, on `threads` threads rounded up to whole groups.

        The other keywords name the shader's buffers, uniform members, push constants and specialization
        constants. The test is skipped if the device lacks something that the shader needs.
        """
        path = self._test_folder() / shader
        step = make_pass(path.name, self._compiler.spirv(path, defines), entry, threads, arguments, self.info)
        return Job(self._executor, (step,))

    @skips_on_a_lack
    def draw(
        self,
        vertex: str | PathLike[str],
        fragment: str | PathLike[str] | None = None,
        /,
        *,
        size: tuple[int, int] | None = None,
        image: Buffer | None = None,
        vertices: int | None = None,
        instances: int = 1,
        indices: Any = None,
        per_instance: Collection[str] = (),
        topology: str = "triangles",
        depth: bool = False,
        blend: str | None = None,
        clear: Sequence[float] | None = (0, 0, 0, 0),
        entry: tuple[str, str] | None = None,
        defines: Mapping[str, object] | None = None,
        **arguments: Any,
    ) -> Job:
        """A vertex and a fragment shader, in two files or one, drawing into `image` or a new one of `size`.

        The result's `image` is rows by columns by RGBA. The other keywords are as for `job`, and also name the
        vertex shader's inputs.
        """
        if (size is None) == (image is None):
            raise TypeError("draw() takes either size=(width, height) or image=gpu.image(...)")
        if size is not None:
            image = Image(size, np.uint8, restarts=True)
        if not isinstance(image, Image):
            raise TypeError(f"image= takes what gpu.image() returns, not {image!r}")
        if entry is not None and (isinstance(entry, str) or len(entry) != 2):
            raise TypeError(f"entry= takes the names of the vertex and the fragment entry point, not {entry!r}")
        paths = [self._test_folder() / vertex, self._test_folder() / (fragment or vertex)]
        entries = entry or (None, None)
        options = DrawOptions(image, vertices, instances, indices, per_instance, topology, depth, blend, clear)
        stages = zip(paths, ("vertex", "fragment"), entries, strict=True)
        codes = [self._compiler.spirv(path, defines, stage, named) for path, stage, named in stages]
        name = ", ".join(dict.fromkeys(path.name for path in paths))
        return Job(self._executor, (draw_pass(name, codes, entries, options, arguments, self.info),))

    def image(self, size: tuple[int, int], dtype: DTypeLike = np.uint8) -> Buffer:
        """A blank RGBA image of (width, height), which several draws can share."""
        return Image(size, dtype)

    @skips_on_a_lack
    def copy(self, source: Buffer, target: Buffer, *, queue: str = "general") -> Job:
        """A job in which the driver copies one whole buffer to another, on one of `info.queues`."""
        return Job(self._executor, (copy_pass(source, target, queue, self.info),))

    def buffer(
        self,
        source: np.ndarray | list[Any] | int | tuple[int, ...],
        dtype: DTypeLike | None = None,
        *,
        host: bool = False,
        scratch: bool = False,
    ) -> Buffer:
        """`buffer(array)` starts as a copy of the array or list; `buffer(shape, dtype)` is zeroed on the device.

        With `host` it lies in system memory. With `scratch` it is never fetched, so only jobs can read it.
        """
        if isinstance(source, np.ndarray | list):
            buffer = buffer_of(np.asarray(source, dtype))
        elif dtype is None:
            raise TypeError("use gpu.buffer(array) or gpu.buffer(shape, dtype)")
        else:
            buffer = zeroed_buffer(source, dtype)
        buffer._on_host, buffer._scratch = bool(host), bool(scratch)
        return buffer

    def free_bytes(self, *, host: bool = False) -> int:
        """How much more the buffers on the device, or with `host` in system memory, may take at this moment."""
        return self._executor.free_bytes(host)

    def __repr__(self) -> str:
        return f"<Gpu {self.info.id}>"
