"""From a shader to SPIR-V or PTX, by whichever compiler its language calls for."""

import importlib.metadata
import importlib.util
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from ..errors import ShaderError, Unsupported, explains_itself
from ..process.child import Child, ChildLost
from .cache import ShaderCache
from .counting.sources import with_paths_from
from .cuda.building import Toolkit, compiled_cuda, compiled_slang
from .cuda.sources import with_folders_of_flags
from .cuda.twins import twin_of
from .glsl import compiled_glsl
from .hlsl import compiled_by_slang, cuda_from_slang
from .programs import COMPILE_SECONDS, compiled_text, with_dxc, with_slangc
from .recipe import STAGE_SUFFIXES, Compiled, Macros, Recipe, macros
from .reflect import reflect
from .source import read_bytes
from .spirv import Module
from .wgsl.rewriting import with_preamble

__tracebackhide__ = explains_itself

_INSTALL = "pip install 'pytest-mangekyo[shaders]'"
#: What `mangekyo inspect` compiles a CUDA kernel for.
_WITHOUT_A_CARD = "sm_90a"


@lru_cache(64)
def _completed(recipe: Recipe, text: str, include: tuple[Path, ...], defines: Macros, lines: bool) -> Recipe:
    """With its source, and with what holds for every shader."""
    both = tuple(dict(defines + recipe.defines).items())
    return replace(recipe, text=text, include=recipe.include + include, defines=both, lines=recipe.lines or lines)


class Compiler:
    def __init__(
        self,
        cache_folder: Path | None = None,
        include: Sequence[Path] = (),
        defines: Macros = (),
        *,
        lines: bool = False,
        required: bool = False,
    ) -> None:
        """`include`, `defines` and `lines` hold for every shader. If `required`, a missing compiler is a failure."""
        self._missing = ShaderError if required else Unsupported
        self._cache = ShaderCache(cache_folder)
        self._include, self._defines = tuple(include), defines
        self.lines = lines
        self._nvrtc: Toolkit | None = None
        self._children: dict[str, Child] = {}

    def spirv(
        self, path: Path, defines: Mapping[str, object] | None = None, stage: str = "compute", entry: str | None = None
    ) -> bytes:
        return self.compiled(Recipe(path.resolve(), defines=macros(defines)), stage, entry).code

    def compiled(self, recipe: Recipe, stage: str = "compute", entry: str | None = None) -> Compiled:
        """`entry` may name a function of Slang or HLSL that is not marked as an entry point of `stage`."""
        # With such a suffix the text decides the language, and is read only once.
        is_shared = recipe.suffix in STAGE_SUFFIXES.values() and not recipe.language
        text = recipe.source() if is_shared else None
        name, language = recipe.path.name, recipe.guessed_language(text)
        if language in ("spirv", "ptx"):
            for option in ("defines", "preamble", "spirv", "flags"):
                if getattr(recipe, option):
                    raise ShaderError(f"{name} is already compiled, so {option}= cannot change it")
            if language == "ptx":
                return Compiled(recipe.source().encode(), language="PTX")
            code = read_bytes(recipe.path)
            if recipe.architecture and (twin := twin_of(recipe.path, code)):
                return twin
            return Compiled(with_paths_from(code, recipe.path) if self.lines else code)
        if language == "wgsl":
            if options := [option for option in ("defines", "spirv", "flags") if getattr(recipe, option)]:
                raise ShaderError(f"{name} is WGSL, which takes no {options[0]}=: set an override, or use preamble=")
            return Compiled(with_preamble(recipe.source(), recipe.preamble).encode(), language="WGSL")
        if language == "glsl" and recipe.suffix in set(STAGE_SUFFIXES.values()) - {STAGE_SUFFIXES[stage]}:
            raise ShaderError(f"{name}: a {stage} shader's name ends in .{STAGE_SUFFIXES[stage]} or .glsl")
        recipe = _completed(recipe, recipe.source() if text is None else text, self._include, self._defines, self.lines)
        try:
            if language == "glsl":
                return self._with_glslang(recipe, stage)
            if language == "cuda":
                return self._with_nvrtc(recipe, entry)
            if language == "dxc":
                if not (program := shutil.which("dxc")):
                    raise self._missing(f'compiling {name} with language="dxc" needs dxc on PATH')
                return with_dxc(program, recipe, stage, entry)
            return self._with_slang(recipe, language, stage, entry)
        except ShaderError as error:
            raise ShaderError(f"{name} does not compile:\n{error}") from None

    def close(self) -> None:
        for child in self._children.values():
            child.kill()

    @cached_property
    def _slangpy(self) -> tuple[Path, str] | None:
        """Its folder and version, found without importing it."""
        spec = importlib.util.find_spec("slangpy")
        if spec is None or spec.origin is None:
            return None
        return Path(spec.origin).parent, importlib.metadata.version("slangpy")

    def _with_slang(self, recipe: Recipe, language: str, stage: str, entry: str | None) -> Compiled:
        if self._slangpy:
            identity: object = self._slangpy[1]
            slang = partial(self._call, "slang")
        elif program := shutil.which("slangc"):
            identity, slang = (program, Path(program).stat().st_mtime_ns), partial(with_slangc, program)
        else:
            raise self._missing(f"compiling {recipe.path.name} needs slangc on PATH, or {_INSTALL}")
        build = partial(compiled_by_slang, recipe, language, stage, entry, slang)
        made = self._cache.get((identity, recipe, language, stage, entry), build)
        if not recipe.architecture or stage != "compute":
            return made
        toolkit = self._toolkit(recipe)

        def for_cuda() -> tuple[Compiled, list[Path]]:
            name = reflect(Module(made.code), entry, {}).entry
            text, files = cuda_from_slang(recipe, language, name, slang)
            return compiled_slang(recipe, made, name, text, toolkit), files

        return self._cache.get((identity, toolkit.version, recipe, language, entry), for_cuda)

    def _with_nvrtc(self, recipe: Recipe, entry: str | None) -> Compiled:
        toolkit = self._toolkit(recipe)
        recipe = recipe if recipe.architecture else replace(recipe, architecture=_WITHOUT_A_CARD)
        recipe = with_folders_of_flags(recipe)
        # Plain kernels are all compiled at once, so that the jobs of one file share the work.
        expression = entry if entry and not entry.isidentifier() else None
        build = partial(compiled_cuda, recipe, expression, toolkit)
        return self._cache.get((toolkit.version, recipe, expression), build)

    def _toolkit(self, recipe: Recipe) -> Toolkit:
        try:
            if not self._nvrtc:
                version, architectures, folders = self._call("installed")
                self._nvrtc = Toolkit(version, architectures, folders, partial(self._call, "compile"))
        except Unsupported as lack:
            raise self._missing(f"compiling {recipe.path.name} for CUDA needs {lack}") from None
        return self._nvrtc

    def _with_glslang(self, recipe: Recipe, stage: str) -> Compiled:
        # The wheel's glslang has no command line.
        if self._slangpy and not recipe.flags:
            identity: object = self._slangpy[1]

            def glslang(text: str, version: tuple[int, int]) -> bytes:
                return bytes(self._call("glslang", text, stage, version, recipe.lines))

        elif program := shutil.which("glslang") or shutil.which("glslangValidator"):
            identity = (program, Path(program).stat().st_mtime_ns)

            def glslang(text: str, version: tuple[int, int]) -> bytes:
                vulkan = {5: "vulkan1.2", 6: "vulkan1.3"}.get(version[1], "vulkan1.1")
                targets = ["--target-env", vulkan, "--target-env", "spirv{}.{}".format(*version)]
                options = ["-S", STAGE_SUFFIXES[stage], "-V", *targets, *["-g"] * recipe.lines, *recipe.flags]
                return compiled_text([program, *options], "-o", text)

        else:
            other = "for its flags=" if recipe.flags else f"or {_INSTALL}"
            raise self._missing(f"compiling {recipe.path.name} needs glslang on PATH, {other}")
        return self._cache.get((identity, recipe, stage), partial(compiled_glsl, recipe, stage, glslang))

    def _call(self, method: str, *arguments: Any) -> Any:
        is_slangs = method in ("slang", "glslang")
        service = "native:Compilers" if is_slangs else "cuda.nvrtc:Nvrtc"
        try:
            if (child := self._children.get(service)) is None or child.killed:
                child = self._children[service] = Child(f"{__package__}.{service}")
                if is_slangs and self._slangpy:
                    child.call("use", self._slangpy[0], patience=COMPILE_SECONDS)
            return child.call(method, *arguments, patience=COMPILE_SECONDS)
        except ChildLost as loss:
            raise ShaderError(f"{method if is_slangs else 'NVRTC'} {loss}") from None
