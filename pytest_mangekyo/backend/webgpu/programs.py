"""A step's shaders as wgpu takes them: each resource of each stage has a binding of its own, all in one group."""

import functools
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ...job.plan import Program
from ...shader.access import Access
from ...shader.freezing import frozen
from ...shader.lowering import Slot, alone, from_first_group, push_as_buffer, push_kind, slots_of
from ...shader.rebind import renumbered
from ...shader.spirv import Decoration, Module, Op, Storage
from ...shader.usage import Usage
from .mending import mended, with_access, with_samplers_apart
from .vertices import Drawn, for_webgpu


class Need(NamedTuple):
    """One binding of a shader."""

    #: uniform, storage, image, texture or sampler.
    kind: str
    #: Where the step has its resource. None is the push constants.
    slot: Slot | None
    access: Access = Access.READ
    #: For a texture.
    is_depth: bool = False
    #: For a buffer: whether it ends in an array whose length its size decides.
    is_open: bool = False


class Translated(NamedTuple):
    #: SPIR-V, or the text of WGSL.
    code: bytes | str
    entry: str
    overrides: Mapping[str, float]


class Stage(Protocol):
    needs: list[Need]

    def translated(self, start: int, needs: tuple[Need, ...], shifts: bool, drawn: Drawn | None) -> Translated:
        """`needs` are its own, bound from `start` on. If it `shifts`, its first group follows them."""


@functools.lru_cache(128)
def stage_of(program: Program, kind: str) -> Stage:
    return SpirvStage(program, kind)


class SpirvStage:
    def __init__(self, program: Program, kind: str) -> None:
        self.module = module = frozen(alone(Module(program.code), kind, program.entry), dict(program.constants))
        usage = Usage(module, next(module.every(Op.EntryPoint))[1])
        needs = {variable: _need(module, usage, variable, slot) for variable, slot in slots_of(module).items()}
        self._variables, self.needs = list(needs), list(needs.values())
        self._combined = [one for one in needs if module.definitions[module.pointee(one)].op == Op.TypeSampledImage]
        self.needs += [Need("sampler", needs[variable].slot) for variable in self._combined]
        self.needs += [Need(push, None)] if (push := push_kind(module)) else []
        # A test frees its pipelines, and the next often runs the same shader.
        self.translated = functools.lru_cache(8)(self._translated)

    def _translated(self, start: int, needs: tuple[Need, ...], shifts: bool, drawn: Drawn | None) -> Translated:
        stored = zip(self._variables, needs, strict=False)
        module = with_access(self.module, {one: own.access for one, own in stored if own.kind in ("storage", "image")})
        module, samplers = with_samplers_apart(module, self._combined)
        variables = [*self._variables, *samplers.values()]
        module = renumbered(module, {variable: (0, number) for number, variable in enumerate(variables, start)})
        module = push_as_buffer(module, start + len(variables))
        module = from_first_group(module, start + len(needs)) if shifts else module
        return Translated(mended(for_webgpu(module, drawn) if drawn else module).code, "main", {})


def _need(module: Module, usage: Usage, variable: int, slot: Slot) -> Need:
    op, words = module.definitions[module.pointee(variable)]
    access = usage.access(variable) & Access.BOTH or Access.READ
    if op == Op.TypeStruct:
        is_storage = module.definitions[variable].words[2] == Storage.StorageBuffer
        if not is_storage and Decoration.BufferBlock not in module.decorations[words[0]]:
            return Need("uniform", slot)
        # WebGPU has no buffer that is only written.
        return Need(
            "storage", slot, access | Access.READ, is_open=module.definitions[words[-1]].op == Op.TypeRuntimeArray
        )
    if op not in (Op.TypeImage, Op.TypeSampledImage):
        return Need("sampler", slot)
    _, _, _, depth, _, _, sampled, *_ = words if op == Op.TypeImage else module.definitions[words[1]].words
    if sampled == 2:
        return Need("image", slot, access)
    return Need("texture", slot, is_depth=depth == 1 or variable in usage.comparing)
