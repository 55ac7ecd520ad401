"""A step's shaders as wgpu takes them: each resource of each stage has a binding of its own, all in one group."""

import functools
import struct
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ...errors import GpuError
from ...job.plan import Program
from ...shader.access import Access
from ...shader.freezing import frozen
from ...shader.lowering import Slot, alone, from_first_group, push_as_buffer, push_kind, slots_of
from ...shader.rebind import renumbered
from ...shader.spirv import Decoration, Module, Op, Storage
from ...shader.usage import Usage
from ...shader.wgsl import rewriting
from ...shader.wgsl.evaluation import Evaluator
from ...shader.wgsl.layout import layout_of
from ...shader.wgsl.resources import Resource, bindable, override_ids, resource
from ...shader.wgsl.syntax import WgslModule, parsed
from ...shader.wgsl.usage import WgslUsage
from .mending import mended, with_access, with_samplers_apart
from .vertices import Drawn, for_webgpu

_CODES = {"f32": "f", "f16": "e", "f64": "d", "i32": "i", "u32": "I", "bool": "I", "i64": "q", "u64": "Q"}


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
    #: Of a struct in WGSL, whose attributes can pad it at will.
    nbytes: int = 0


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
    return WgslStage(program) if program.language == "WGSL" else SpirvStage(program, kind)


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


class WgslStage:
    def __init__(self, program: Program) -> None:
        self._module, self._entry = parsed(program.code.decode()), program.entry
        evaluator, usage = Evaluator(self._module), WgslUsage(self._module, self._module.declarations[program.entry])
        variables = list(bindable(evaluator))
        used = [resource(evaluator, one) for one in variables if one.name.text in usage.mentioned]
        self._used = [one.name for one in used]
        self._unused = [one.name.text for one in variables if one.name.text not in usage.mentioned]
        self.needs = [_wgsl_need(evaluator, one) for one in used]
        declared = override_ids(evaluator)
        # One that has an @id goes only by that.
        self._overrides = {
            str(number) if number >= 0 else declared[number].name.text: struct.unpack(
                _CODES[evaluator.scalar_of(declared[number])], value
            )[0]
            for number, value in program.constants
        }

    def translated(self, start: int, needs: tuple[Need, ...], shifts: bool, drawn: Drawn | None) -> Translated:
        if list(needs) != self.needs:
            name = next(name for name, old, new in zip(self._used, self.needs, needs, strict=True) if old != new)
            raise GpuError(f"WebGPU forbids that {name} shares its buffer or image with a binding of another access")
        first, name = start + len(needs), f"{rewriting.OWN}first_group"
        slots = {
            one: (0, number) for number, one in enumerate([*self._used, name, *self._unused], start) if one != name
        }
        module = rewriting.rebound(self._module, slots)
        if shifts:
            module = parsed(f"{module.source}\n@group(0) @binding({first}) var<uniform> {name}: vec3u;")
            module = rewriting.rebased(module, self._entry, name)
        return Translated(source_for_wgpu(module), self._entry, self._overrides)


def source_for_wgpu(module: WgslModule) -> str:
    """wgpu refuses the directive that WGSL demands for subgroups, and forgets an @align outside of its own struct."""
    return rewriting.with_stated_alignments(rewriting.without_extension(module, "subgroups")).source


def _wgsl_need(evaluator: Evaluator, own: Resource) -> Need:
    if own.kind not in ("uniform", "storage", "push"):
        return Need(own.kind, own.slot, own.access, is_depth=bool(own.texture and own.texture.is_depth))
    layout, kind = layout_of(evaluator, own.type), "storage" if own.kind == "push" else own.kind
    return Need(kind, own.slot, own.access, is_open=layout.is_open, nbytes=layout.size)
