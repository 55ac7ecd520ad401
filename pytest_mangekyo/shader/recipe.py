"""All that decides what a compiler makes of a shader, checked."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ..errors import ShaderError
from .source import read_text, without_comments

LANGUAGES = ("glsl", "hlsl", "slang", "spirv", "dxc", "wgsl", "cuda", "ptx")
STAGE_SUFFIXES = {"compute": "comp", "vertex": "vert", "fragment": "frag"}
#: In place of a stage: whichever entry points the source marks.
ANY_STAGE = "any"
OTHER_STAGE_SUFFIXES = {
    "geom": "geometry",
    **dict.fromkeys(("tesc", "tese"), "tessellation"),
    **dict.fromkeys(("mesh", "task"), "mesh"),
    **dict.fromkeys(("rgen", "rchit", "rahit", "rmiss", "rint", "rcall"), "ray tracing"),
}
#: None for a suffix that GLSL and HLSL share.
SUFFIXES: dict[str, str | None] = {
    "spv": "spirv",
    "slang": "slang",
    "glsl": "glsl",
    "wgsl": "wgsl",
    "cu": "cuda",
    "ptx": "ptx",
    **dict.fromkeys(("hlsl", "compute", "fx", "usf"), "hlsl"),
    **dict.fromkeys(STAGE_SUFFIXES.values()),
}
_GLSL_SIGNS = re.compile(r"#\s*version\b|\bgl_[A-Z]|\blayout\s*\(")
_HLSL_SIGNS = re.compile(r"\bnumthreads\b|:\s*SV_|:\s*register\s*\(|\[\[\s*vk::|\bcbuffer\b", re.IGNORECASE)
_SLANG_SIGNS = re.compile(r'\[\s*shader\s*\(\s*"|^\s*import\s|\bParameterBlock\b', re.MULTILINE)
_WGSL_SIGNS = re.compile(r"@\s*(compute|vertex|fragment)\b")
_CUDA_SIGNS = re.compile(r"\b__global__\b")
_PTX_SIGNS = re.compile(r"\s*\.version\s")
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)

Macros = tuple[tuple[str, str], ...]


class Compiled(NamedTuple):
    code: bytes
    #: Keywords that the source declares, though the compiler may have dropped them.
    declared: tuple[str, ...] = ()
    #: The subgroup sizes that entry points ask for, which SPIR-V cannot say.
    wave_sizes: tuple[tuple[str, int], ...] = ()
    #: Whether it was written for OpenGL. If so, its varyings without a location, and its uniforms that have values.
    is_for_opengl: bool = False
    unplaced: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    #: Only wgpu compiles WGSL, so the code is then its text.
    language: Literal["SPIR-V", "WGSL", "PTX"] = "SPIR-V"
    #: What `gpu.shader` says of a CUDA kernel's launch.
    block: tuple[int, int, int] | None = None
    shared_bytes: int = 0

    def wave_size(self, entry: str) -> int | None:
        """One that is listed under no name holds for all."""
        return next((size for name, size in self.wave_sizes if name in ("", entry)), None)


@dataclass(frozen=True)
class Recipe:
    #: With `text`, it only names the shader, and says where its includes are looked for.
    path: Path
    text: str | None = None
    language: str | None = None
    include: tuple[Path, ...] = ()
    defines: Macros = ()
    preamble: str = ""
    spirv: tuple[int, int] | None = None
    flags: tuple[str, ...] = ()
    #: Whether the SPIR-V says which line each instruction came from.
    lines: bool = False
    #: Loose uniforms that keep the values which the source gives them.
    defaulted: tuple[str, ...] = ()
    #: Of the CUDA card that it is for, as in sm_90a. Blank for any other device.
    architecture: str = ""

    @functools.cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()[1:]

    def source(self) -> str:
        return read_text(self.path) if self.text is None else self.text

    @functools.cached_property
    def is_only_for_cuda(self) -> bool:
        """It reads no file."""
        known = self.language or (SUFFIXES.get(self.suffix) if self.text is None else self.guessed_language())
        return known in ("cuda", "ptx")

    def guessed_language(self, source: str | None = None) -> str:
        if self.language:
            return self.language
        if self.text is None:
            if "\n" in str(self.path) and self.suffix not in SUFFIXES:
                raise ShaderError("this takes a shader's path; give its source as gpu.shader(text=...)")
            if self.suffix in OTHER_STAGE_SUFFIXES:
                raise ShaderError(f"{self.path.name}: {not_run(OTHER_STAGE_SUFFIXES[self.suffix])}")
            if self.suffix not in SUFFIXES:
                endings = ", ".join(f".{suffix}" for suffix in SUFFIXES)
                raise ShaderError(
                    f"{self.path.name}: a shader's name ends in {endings}; "
                    "for any other, use gpu.shader(path, language=...)"
                )
            if known := SUFFIXES[self.suffix]:
                return known
        return _language_of(f"{self.preamble}\n{source or self.source()}")


@functools.lru_cache(16)
def _language_of(source: str) -> str:
    code = without_comments(source)
    if _PTX_SIGNS.match(code):
        return "ptx"
    if _CUDA_SIGNS.search(code):
        return "cuda"
    if _WGSL_SIGNS.search(code):
        return "wgsl"
    if _GLSL_SIGNS.search(code):
        return "glsl"
    return "slang" if _SLANG_SIGNS.search(code) else "hlsl" if _HLSL_SIGNS.search(code) else "glsl"


def not_run(stage: str) -> str:
    return f"it is a {stage} shader, and pytest-mangekyo runs only compute, vertex and fragment shaders"


def macros(defines: Mapping[str, object] | None) -> Macros:
    if not isinstance(defines, Mapping | None):
        raise TypeError(f"defines= takes a dict of macros and their values, not {defines!r}")
    return tuple((name, _macro_text(name, value)) for name, value in (defines or {}).items())


def _macro_text(name: str, value: object) -> str:
    # To a preprocessor, True is an unknown name, and so counts as 0.
    is_bool = isinstance(value, bool | np.bool_ | np.ndarray) and np.asarray(value).dtype == bool and not np.ndim(value)
    text = str(int(bool(value))) if is_bool else "" if value is None else str(value)
    if not (isinstance(name, str) and _MACRO.fullmatch(name)) or re.search(r"[\r\n]|\\$", name + text):
        raise ShaderError(f"defines= takes identifiers with one-line values, not {name!r}: {value!r}")
    return text


def parsed_macros(definitions: Iterable[str]) -> Macros:
    """From NAME=VALUE, or NAME for 1, as a compiler's -D takes them."""
    parts = (definition.partition("=") for definition in definitions)
    return macros({name.strip(): value.strip() if equals else 1 for name, equals, value in parts})


def spirv_version(given: object) -> tuple[int, int] | None:
    if given is None:
        return None
    text = ".".join(map(str, given)) if isinstance(given, tuple) else str(given)
    if not re.fullmatch(r"1\.[0-6]", text):
        raise ValueError(f'spirv= is a version from "1.0" to "1.6", not {given!r}')
    return 1, int(text[-1])
