"""Whether a shader file can be run: compiled, reflected, and with every resource bound. No device is needed."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, NamedTuple

import numpy as np

from ...errors import ShaderError
from ...job.arguments import bind
from ...job.resources import zeroed_buffer
from ...job.shaders import Shader
from ...job.stages import ShaderStage, explained
from ...job.targets import by_location
from ...job.textures import Texture
from ...job.vertex_input import feeds, input_blocks
from ...shader.compiler import Compiler
from ...shader.recipe import OTHER_STAGE_SUFFIXES, STAGE_SUFFIXES, SUFFIXES, Recipe, not_run
from ...shader.source import read_text, without_comments
from .starter import arguments_of
from .wgsl_check import WgslCheck

_HEADERS = ("glsli", "glslh", "hlsli", "slangh", "fxh", "ush", "cginc", "cuh")
_MENTION = re.compile(r'#\s*include\s*["<]([^">\n]+)|\b(?:import|__include)\s+"?([\w./-]+)')
_ENTRY = re.compile(
    r"@(?:compute|vertex|fragment)\b|\bmain\s*\(|\[\s*shader\s*\(|(?i:\bnumthreads\b|\)\s*:\s*SV_)|#\s*pragma\s+kernel\b"
    r"|(?i::\s*SV_(?:DispatchThread|Group)\w*\s*[,)])|\b__global__\b|\.entry\b"
)
_MARKED = re.compile(r'\[\s*shader\s*\(\s*"(\w+)"')


class Surveyed(NamedTuple):
    outcome: Literal["accepted", "refused", "included", "no entry", "other stage"]
    stages: tuple[ShaderStage, ...] = ()
    cause: str = ""


def shader_files(folder: Path) -> list[Path]:
    known = {*SUFFIXES, *OTHER_STAGE_SUFFIXES, *_HEADERS}
    visible = (path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts))
    return sorted(path for path in visible if path.suffix.lower()[1:] in known and not path.is_dir())


def included_names(files: Iterable[Path]) -> Iterator[str]:
    """Of the files that these include or import, in lower case and without their folders."""
    for file in files:
        for header, module in _MENTION.findall(_code(file)):
            name = header or module.removesuffix(".slang").replace(".", "/") + ".slang"
            own = re.split(r"[/\\]", name)[-1].lower()
            yield from {own, own.replace("_", "-")}


def surveyed(compiler: Compiler, check: WgslCheck, path: Path, included: Collection[str] = ()) -> Surveyed:
    suffix, code = path.suffix.lower()[1:], _code(path)
    marked = set(_MARKED.findall(code))
    if suffix in OTHER_STAGE_SUFFIXES or (marked and marked.isdisjoint((*STAGE_SUFFIXES, "pixel"))):
        return Surveyed("other stage", cause=not_run(OTHER_STAGE_SUFFIXES.get(suffix) or min(marked)))
    shader = Shader(compiler, Recipe(path.resolve()))
    try:
        entries = shader._entries()
        if not (stages := tuple(shader._stage(kind, entry) for kind, entry in entries if kind in STAGE_SUFFIXES)):
            return Surveyed("other stage", cause=not_run(entries[0][0]))
        for stage in stages:
            with explained(path.name):
                _bind(stage)
        if stages[0].program.language == "WGSL":
            check(path.name, stages[0].program.code.decode())
    except ShaderError as error:
        has_no_entry = bool(code) and suffix not in STAGE_SUFFIXES.values() and not _ENTRY.search(code)
        is_a_part = suffix in _HEADERS or path.name.lower() in included
        return Surveyed("included" if is_a_part else "no entry" if has_no_entry else "refused", cause=str(error))
    return Surveyed("accepted", stages)


def _code(path: Path) -> str:
    with suppress(ShaderError):
        return "" if path.suffix.lower() == ".spv" else without_comments(read_text(path))
    return ""


def _bind(stage: ShaderStage) -> None:
    count, blocks, sources = arguments_of([stage])
    # The very values that a printed test has.
    names = {"np": np, "n": count, "gpu": SimpleNamespace(buffer=zeroed_buffer, texture=Texture)}
    arguments = bind(blocks, stage.constants, {name: eval(source, names) for name, source in sources.items()})
    stage.fitted_to(arguments)
    if stage.kind == "vertex":
        list(feeds(input_blocks(stage.interface), arguments, ()))
    elif stage.kind == "fragment":
        list(by_location(stage.interface.outputs))
