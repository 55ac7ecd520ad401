"""A test that runs a shader, to start from."""

import inspect
import keyword
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...errors import ShaderError
from ...job.linking import merged, uv_input
from ...job.stages import ShaderStage
from ...job.vertex_input import input_blocks
from ...shader.access import Access
from ...shader.blocks import Block
from ...shader.cuda.reflect import Reflected
from ...shader.reflect import Interface
from ..api.gpu import Gpu
from .examples import SIDE, examples, quoted

IMPORTS = ("import numpy as np", "", "from pytest_mangekyo import near")
_VERTICES, _THREADS, _SHARED_BYTES = 3, 256, 16384
_VECTORS = {"f": ("float", "vec"), "i": ("int", "ivec"), "u": ("uint", "uvec")}


class ShaderEntry(NamedTuple):
    #: As the test spells it.
    path: str
    stage: ShaderStage
    #: Whether the test must name it.
    has_rivals: bool = False


def arguments_of(stages: Sequence[ShaderStage]) -> tuple[int, list[Block], dict[str, str]]:
    """The length of open arrays, all blocks, and the source of each argument."""
    first = stages[0]
    blocks = merged([block for stage in stages for block in stage.interface.blocks])
    blocks += input_blocks(first.interface) if first.kind == "vertex" else ()
    call = Gpu.job if first.kind == "compute" else Gpu.draw
    reserved = [one.name for one in inspect.signature(call).parameters.values() if one.kind == one.KEYWORD_ONLY]
    reserved += [name for stage in stages for constant in stage.constants for name in constant.names]
    count = math.prod(_block(first)) if first.kind == "compute" else _VERTICES
    required = {one.name: "1" for stage in stages for one in stage.constants if one.is_required}
    return count, blocks, examples(blocks, reserved) | required


def starter(name: str, entries: Sequence[ShaderEntry]) -> Iterator[str]:
    """For a compute shader, for a vertex and a fragment shader, or for one of those two."""
    count, blocks, values = arguments_of([entry.stage for entry in entries])
    first = entries[0].stage
    lines = list(map(_shader, entries))
    opening = [f"n = {count}"] if any(re.search(r"[( ]n\b", value) for value in values.values()) else []
    if first.kind == "compute":
        lines.append("threads=gpu.groups(1)")
        outputs = [_attribute(name) for block in blocks if Access.WRITE in block.access for name in block.names[:1]]
    else:
        if first.kind == "fragment" and (source := _vertex_shader_for(first.interface)):
            opening += ['feeding = """', *(f"    {line}" for line in source), '"""']
            lines.insert(0, "gpu.shader(text=feeding)")
        elif len(entries) == 2 and lines[0] == lines[1]:
            lines.pop()
        lines.append(f"size=({SIDE}, {SIDE})")
        is_depth_only = entries[-1].stage.kind == "vertex" or not entries[-1].stage.interface.outputs
        lines += ["depth=True"] * is_depth_only
        outputs = [".depth" if is_depth_only else ".image"]
    yield f"def test_{name}(gpu):"
    yield from (f"    {line}" for line in opening)
    yield f"    job = gpu.{'job' if first.kind == 'compute' else 'draw'}("
    yield from (f"        {line}," for line in [*lines, *_keywords(values)])
    yield "    )"
    yield "    result = job.run()"
    needs = "real input and enough threads" if first.kind == "compute" else "real input"
    yield f"    # So far this shows only that the shader runs. Give it {needs}, and then check its output:"
    yield from (f"    # assert result{output} == near(expected, ulp=0)" for output in dict.fromkeys(outputs))


def _block(stage: ShaderStage) -> tuple[int, int, int]:
    """A CUDA kernel may leave it to its launch."""
    if isinstance(stage.module, Reflected) and not any(stage.interface.group_size):
        return stage.module.kernel.bound("maxntid") or (_THREADS, 1, 1)
    return stage.interface.group_size


def _shader(entry: ShaderEntry) -> str:
    path, stage, has_rivals = entry
    options = [f"entry={quoted(stage.interface.entry)}"] * has_rivals
    if isinstance(stage.module, Reflected):
        options += [f"block={math.prod(_block(stage))}"] * (not any(stage.interface.group_size))
        options += [f"shared_bytes={_SHARED_BYTES}"] * stage.module.kernel.has_dynamic_shared
    return f"gpu.shader({', '.join([quoted(path), *options])})" if options else quoted(path)


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and text != "__debug__"


def _keywords(values: Mapping[str, str]) -> Iterator[str]:
    yield from (f"{name}={value}" for name, value in values.items() if _is_name(name))
    yield from (f"**{{{quoted(name)}: {value}}}" for name, value in values.items() if not _is_name(name))


def _attribute(name: str) -> str:
    is_hidden = name.startswith("_") or name in ("frames", "seconds", "clock")
    return f".{name}" if _is_name(name) and not is_hidden else f"[{quoted(name)}]"


def _vertex_shader_for(fragment: Interface) -> list[str]:
    """One that covers the image and gives ones. It is empty if the fragment shader can draw alone."""
    try:
        uv_input(fragment)
    except ShaderError:
        pass
    else:
        return []
    declarations, statements = [], []
    for one in fragment.inputs:
        if one.dtype is None or one.dtype.itemsize != 4 or one.is_partial:
            raise ShaderError(f"only its own vertex shader can give it {one.name}")
        scalar, vector = _VECTORS[one.dtype.kind]
        own = f"{vector}{one.components}" if one.components > 1 else scalar
        lengths = "".join(f"[{length}]" for length in one.lengths)
        declarations.append(f"layout(location = {one.location}) out {own} at_{one.location}{lengths};")
        statements += [f"    at_{one.location} = {own}({int(scalar == 'float')});"] * (not lengths)
    corner = "    gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"
    return [*declarations, "void main() {", corner, *statements, "}"]
