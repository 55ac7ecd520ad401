"""A shader with all that its compiler needs to know."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import ShaderError, explains_itself
from ..shader.blocks import Block
from ..shader.compiler import Compiler
from ..shader.cuda.reflect import kernel_names, reflected
from ..shader.opengl.text import ALL_LOOSE
from ..shader.recipe import ANY_STAGE, STAGE_SUFFIXES, Compiled, Recipe, macros
from ..shader.source import without_comments
from ..shader.wgsl.syntax import parsed
from .keywords import describe
from .plan import Triple
from .stages import ShaderStage, explained, loaded, stages_in
from .vertex_input import input_blocks

__tracebackhide__ = explains_itself

#: What gives away the stage of a source that marks no entry point.
_SIGNS = {
    "compute": re.compile(r"\blocal_size_[xyz]|\bgl_(Global|Local)Invocation|\bgl_WorkGroup|(?i:\bnumthreads\b)"),
    "vertex": re.compile(r"\bgl_Position\b|\bGL_VERTEX_SHADER\b"),
    "fragment": re.compile(r"\bgl_Frag|\bGL_FRAGMENT_SHADER\b|(?i::\s*SV_(Target|Depth))"),
}


class Shader:
    """Made by `gpu.shader`. Print it to see what it declares."""

    def __init__(
        self, compiler: Compiler, recipe: Recipe, entry: str | None = None, subgroup_size: int | None = None
    ) -> None:
        self._compiler, self._recipe, self._entry, self._subgroup_size = compiler, recipe, entry, subgroup_size
        self._name = recipe.path.name
        self._block: Triple | None = None
        self._shared_bytes = 0

    def __repr__(self) -> str:
        return f"<Shader {self._name}>"

    def __str__(self) -> str:
        runnable = [(kind, entry) for kind, entry in self._entries() if kind in STAGE_SUFFIXES]
        return "\n".join(f"{self._name}: {described(self._stage(*one))}" for one in runnable or [("compute", None)])

    def _with(self, entry: str | None, defines: Mapping[str, object] | None) -> "Shader":
        """What a job's own keywords say goes before what was said here."""
        if entry is None and defines is None:
            return self
        recipe = replace(self._recipe, defines=tuple(dict(self._recipe.defines + macros(defines)).items()))
        changed = copy.copy(self)
        changed._recipe, changed._entry = recipe, entry or self._entry
        return changed

    def _compiled(self, kind: str, entry: str | None = None, given: Mapping[str, Any] | None = None) -> Compiled:
        """`given` are a job's keywords."""
        made = self._compiler.compiled(self._recipe, kind, entry or self._entry)
        if defaulted := () if given is None else _left_out(made.optional, given):
            made = self._compiler.compiled(replace(self._recipe, defaulted=defaulted), kind, entry or self._entry)
        if self._block or self._shared_bytes:
            if not self._recipe.is_only_for_cuda:
                raise ShaderError(f"{self._name} is no CUDA kernel, so it takes neither block= nor shared_bytes=")
            made = made._replace(block=self._block, shared_bytes=self._shared_bytes)
        return made._replace(wave_sizes=(("", self._subgroup_size),)) if self._subgroup_size else made

    def _uses_images(self, ptx: Compiled) -> bool:
        with explained(self._name):
            return reflected(ptx.code, self._entry).uses_images

    def _stage(self, kind: str, entry: str | None = None) -> ShaderStage:
        made = self._compiled(kind, entry)
        with explained(self._name):
            return loaded(made, entry or self._entry, kind, {})

    def _entries(self) -> list[tuple[str, str | None]]:
        """The stage of each entry point, with its name if the source marks it."""
        recipe, language = self._recipe, self._recipe.guessed_language()
        if language == "wgsl":
            code = self._compiler.compiled(recipe).code
            with explained(self._name):
                marked = [one for one in parsed(code.decode()).entry_points() if self._entry in (None, one[1])]
            return [*marked] or [("compute", self._entry)]
        if language in ("cuda", "ptx"):
            code = self._compiler.compiled(recipe, "compute", self._entry).code
            with explained(self._name):
                kernels = list(kernel_names(code).values())
            return [("compute", name) for name in ([self._entry] if self._entry or not kernels else kernels)]
        by_suffix = [kind for kind, suffix in STAGE_SUFFIXES.items() if suffix == recipe.suffix]
        if language in ("spirv", "slang", "hlsl") and (not by_suffix or by_suffix == ["compute"]):
            try:
                code = self._compiler.compiled(recipe, ANY_STAGE).code
            except ShaderError:
                if language == "spirv":
                    raise
            else:
                with explained(self._name):
                    if marked := [(kind, name) for kind, name in stages_in(code) if self._entry in (None, name)]:
                        return list(marked)
        source = "" if language == "spirv" else without_comments(f"{recipe.preamble}\n{recipe.source()}")
        kinds = by_suffix or [kind for kind, sign in _SIGNS.items() if sign.search(source)]
        if not kinds:
            kinds = ["fragment" if language == "glsl" and re.search(r"\blocation\b", source) else "compute"]
            kinds = ["vertex"] if re.search(r"(?i):\s*SV_Position", source) else kinds
        return [(kind, self._entry) for kind in kinds]


def _left_out(uniforms: tuple[str, ...], given: Mapping[str, Any]) -> tuple[str, ...]:
    together = given.get(ALL_LOOSE, {})
    if not isinstance(together, Mapping):
        return ()
    return tuple(name for name in uniforms if name not in given and name not in together)


def blocks_of(stage: ShaderStage) -> list[Block]:
    """All that takes a keyword, but for constants."""
    return [*stage.interface.blocks, *(input_blocks(stage.interface) if stage.kind == "vertex" else ())]


def described(stage: ShaderStage) -> str:
    interface = stage.interface
    heading = f"{stage.kind} entry point {interface.entry}"
    if any(interface.group_size) and stage.kind == "compute":
        heading += ", in groups of {} x {} x {}".format(*interface.group_size)
    if stage.program.subgroup_size:
        heading += f" and subgroups of {stage.program.subgroup_size}"
    outputs = [f"  output    {one.name}  ({one.type_text})" for one in interface.outputs if stage.kind == "fragment"]
    declared = describe(blocks_of(stage), stage.constants)
    return "\n".join([heading, *([] if outputs and declared == "  nothing" else [declared]), *outputs])
