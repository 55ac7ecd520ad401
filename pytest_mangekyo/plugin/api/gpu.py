"""What the `gpu` fixture gives a test."""

import operator
import os
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...device.executor import Executor
from ...errors import ShaderError, explains_itself
from ...info import architecture_of
from ...job.drawing import DrawOptions, draw_pass
from ...job.formats import named_format
from ...job.grids import Groups, groups_of, triple
from ...job.job import Job
from ...job.kernels import NO_IMAGES
from ...job.passes import copy_pass, make_pass
from ...job.plan import Sampler
from ...job.resources import Buffer, BufferPart, DataBuffer, buffer_of, zeroed_buffer
from ...job.sampling import checked_sampler, chosen
from ...job.shaders import Shader
from ...job.support import ONLY_CUDA, ONLY_WEBGPU, require
from ...job.textures import Image, Texture
from ...shader.compiler import Compiler
from ...shader.recipe import LANGUAGES, Compiled, Recipe, macros, not_run, spirv_version
from ...shader.source import cleaned
from .lacks import skips_on_a_lack

__tracebackhide__ = explains_itself


class Gpu:
    """One device. `info` describes it."""

    def __init__(
        self, executor: Executor, compiler: Compiler, test_folder: Callable[[], Path], apis: Collection[str] = ()
    ) -> None:
        """`apis` are those of the whole run."""
        self._apis = {*apis, executor.info.api}
        self.info = executor.info
        self._executor = executor
        self._compiler = compiler
        self._test_folder = test_folder
        self._by_path: dict[tuple[str, int, int], Shader] = {}

    @skips_on_a_lack
    def job(
        self,
        shader: str | PathLike[str] | Shader,
        /,
        *,
        threads: int | Sequence[int] | Groups,
        entry: str | None = None,
        defines: Mapping[str, object] | None = None,
        **arguments: Any,
    ) -> Job:
        """A compute shader, by its path from the test file, on `threads` threads rounded up to whole groups.

        The other keywords name the shader's buffers, images, samplers, uniform members, push constants and
        specialization constants. The test is skipped if the device lacks something that the shader needs.
        """
        own = self._as_shader(shader, entry, defines)
        step = make_pass(
            own._name, self._compiled(own, "compute", arguments), own._entry, threads, arguments, self.info
        )
        self._executor.covering.learn(own, "compute")
        return Job(self._executor, (step,))

    @skips_on_a_lack
    def draw(
        self,
        vertex: str | PathLike[str] | Shader,
        fragment: str | PathLike[str] | Shader | None = None,
        /,
        *,
        size: tuple[int, int] | None = None,
        image: Any = None,
        vertices: Any = None,
        instances: int = 1,
        indices: Any = None,
        per_instance: Collection[str] = (),
        topology: str = "triangles",
        depth: Any = False,
        blend: str | Mapping[str, Any] | None = None,
        clear: Sequence[float] | None = (0, 0, 0, 0),
        entry: tuple[str, str] | str | None = None,
        defines: Mapping[str, object] | None = None,
        **arguments: Any,
    ) -> Job:
        """A vertex and a fragment shader, in two files or one, drawing into `image` or a new one of `size`.

        The result's `image` is rows by columns by RGBA. The other keywords are as for `job`, and also name the
        vertex shader's inputs. A fragment shader alone covers the image, and a vertex shader alone draws depth.
        """
        options = DrawOptions(size, image, vertices, instances, indices, per_instance, topology, depth, blend, clear)
        stages = self._stages(vertex, fragment, entry, defines)
        codes = {kind: (self._compiled(shader, kind, arguments), shader._entry) for kind, shader in stages.items()}
        name = ", ".join(dict.fromkeys(shader._name for shader in stages.values()))
        step = draw_pass(name, codes, options, arguments, self.info)
        for kind, shader in stages.items():
            self._executor.covering.learn(shader, kind)
        return Job(self._executor, (step,))

    def shader(
        self,
        path: str | PathLike[str] | None = None,
        *,
        text: str | None = None,
        language: str | None = None,
        entry: str | None = None,
        include: Sequence[str | PathLike[str]] | str | PathLike[str] = (),
        defines: Mapping[str, object] | None = None,
        preamble: str = "",
        spirv: str | None = None,
        flags: Sequence[str] | str = (),
        subgroup_size: int | None = None,
        block: int | Sequence[int] | None = None,
        shared_bytes: int = 0,
    ) -> Shader:
        """A shader file or `text`, with what its project's build would tell the compiler. Use it in place of a path.

        `language` is glsl, hlsl, slang, spirv, dxc, wgsl, cuda or ptx. `preamble` goes before the shader's source.
        `spirv` is a version such as "1.5". A device that cannot keep to `subgroup_size` skips the test.

        A CUDA kernel takes the size of its `block` and its dynamic `shared_bytes`. Its `entry` may give a template's
        arguments, as in "scale<float, 4>".
        """
        if (path is None) == (text is None) or not isinstance(text, str | None) or not isinstance(preamble, str):
            raise TypeError("shader() takes either a path or text=, and text= and preamble= are strings")
        if subgroup_size not in (None, *(1 << bits for bits in range(8))):
            raise ValueError(f"subgroup_size= is a power of two up to 128, not {subgroup_size!r}")
        if language is not None and (language := chosen("language=", language, LANGUAGES)) == "spirv" and path is None:
            raise ValueError("SPIR-V comes from a file, and not from text=")
        if isinstance(shared_bytes, bool) or operator.index(shared_bytes) < 0:
            raise ValueError(f"shared_bytes= is a number of bytes, not {shared_bytes!r}")
        here = self._test_folder()
        folders = [(here / one).resolve() for one in ([include] if isinstance(include, str | PathLike) else include)]
        if lost := [folder for folder in folders if not folder.is_dir()]:
            raise ShaderError(f"include= names {lost[0]}, which is no folder")
        recipe = Recipe(
            (here / (path or "text")).resolve(),
            None if text is None else cleaned(text),
            language,
            tuple(folders),
            macros(defines),
            cleaned(preamble),
            spirv_version(spirv),
            tuple(shlex.split(flags) if isinstance(flags, str) else map(str, flags)),
            architecture=architecture_of(self.info),
        )
        shader = Shader(self._compiler, recipe, entry, subgroup_size and int(subgroup_size))
        shader._block, shader._shared_bytes = None if block is None else triple("block=", block), int(shared_bytes)
        # A link keeps its own name.
        shader._name = Path(path or "text").name
        return shader

    def groups(self, x: int | Buffer | BufferPart, y: int = 1, z: int = 1) -> Groups:
        """For `threads=`: counts of workgroups, or a buffer of three uint32 from which the device reads them."""
        return groups_of(x, y, z)

    def texture(
        self,
        source: np.ndarray | tuple[int, ...],
        dtype: DTypeLike | None = None,
        *,
        format: str | None = None,
        mips: bool | int | Sequence[np.ndarray] = False,
        samples: int = 1,
    ) -> Texture:
        """`texture(array)` starts as a copy of the array; `texture(shape, dtype)` or `(shape, format=...)` is blank.

        The shader that takes it says whether it is 1D, 2D, 3D, layered, a cube or a texel buffer. `mips` is True
        for all levels, their number, or a list of the arrays after the first.
        """
        if not isinstance(source, np.ndarray | tuple):
            raise TypeError(f"texture() takes a numpy array or a shape, not {type(source).__name__}")
        return Texture(source, dtype, None if format is None else named_format(format), mips, samples)

    def sampler(
        self,
        *,
        filter: str | Sequence[str] = "linear",
        wrap: str | Sequence[str] = "clamp",
        anisotropy: float = 1,
        compare: str | None = None,
        border: str = "transparent",
    ) -> Sampler:
        """`filter` is nearest or linear, or one each to magnify, to minify and between mip levels.

        `wrap` is clamp, repeat, mirror or border, or one for each axis. `border` is transparent, black or white.
        """
        return checked_sampler(filter, wrap, anisotropy, compare, border)

    def image(self, size: tuple[int, int], dtype: DTypeLike = np.uint8) -> Texture:
        """A blank RGBA image of (width, height), which several draws can share."""
        return Image(size, dtype)

    @skips_on_a_lack
    def copy(self, source: Buffer | BufferPart, target: Buffer | BufferPart, *, queue: str = "general") -> Job:
        """A job in which the driver copies one buffer, or a slice of one, to another, on one of `info.queues`."""
        return Job(self._executor, (copy_pass(source, target, queue, self.info),))

    def buffer(
        self,
        source: np.ndarray | list[Any] | int | tuple[int, ...],
        dtype: DTypeLike | None = None,
        *,
        host: bool = False,
        scratch: bool = False,
    ) -> DataBuffer:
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

    def _as_shader(
        self, given: str | PathLike[str] | Shader, entry: str | None, defines: Mapping[str, object] | None
    ) -> Shader:
        if isinstance(given, Shader):
            return given._with(entry, defines)
        path = os.path.join(self._test_folder(), given)  # noqa: PTH118 - pathlib would cost a small job a tenth more
        try:
            # Which file the path leads to, since a link on the way may change.
            key = (path, (found := os.stat(path)).st_dev, found.st_ino)  # noqa: PTH116
        except OSError:
            return self.shader(given)._with(entry, defines)
        if key not in self._by_path:
            self._by_path[key] = self.shader(given)
        return self._by_path[key]._with(entry, defines)

    def _compiled(self, shader: Shader, kind: str, arguments: Mapping[str, Any]) -> Compiled:
        """Where no API of the run takes a shader, a skip would leave it green without having run the shader at all."""
        if self.info.api != "cuda" and shader._recipe.is_only_for_cuda:
            if "cuda" not in self._apis:
                raise ShaderError(f"{shader._name} is a CUDA kernel, {ONLY_CUDA}")
            require(shader._name, [f"PTX, {ONLY_CUDA}"], self.info)
        made = shader._compiled(kind, given=arguments)
        if made.language == "WGSL" and "webgpu" not in self._apis:
            raise ShaderError(f"{shader._name} is WGSL, {ONLY_WEBGPU}")
        if made.language == "PTX" and self._apis == {"cuda"} and shader._uses_images(made):
            raise ShaderError(f"{shader._name} uses {NO_IMAGES}")
        return made

    def _stages(
        self,
        vertex: str | PathLike[str] | Shader,
        fragment: str | PathLike[str] | Shader | None,
        entry: tuple[str, str] | str | None,
        defines: Mapping[str, object] | None,
    ) -> dict[str, Shader]:
        kinds = ["vertex", "fragment"]
        if fragment is None and isinstance(entry, str | None):
            alone = self._as_shader(vertex, entry, defines)
            found = [kind for kind, _ in alone._entries()]
            others = [kind for kind in found if kind not in (*kinds, "compute")]
            if others and set(found).isdisjoint(kinds):
                raise ShaderError(f"{alone._name}: {not_run(others[0])}")
            if len(own := [kind for kind in kinds if kind in found]) == 1:
                return {own[0]: alone}
        if entry is not None and (isinstance(entry, str) or len(entry) != 2):
            raise TypeError(f"entry= takes the names of the vertex and the fragment entry point, not {entry!r}")
        stages = zip(kinds, (vertex, fragment or vertex), entry or (None, None), strict=True)
        return {kind: self._as_shader(given, named, defines) for kind, given, named in stages}
