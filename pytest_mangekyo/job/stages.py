"""One entry point of a compiled shader, with its constants set and its resources in place."""

import functools
import hashlib
import numbers
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..errors import ShaderError, explains_itself
from ..shader.blocks import Block
from ..shader.capabilities import NEEDS, capability_name
from ..shader.cuda.reflect import Hints, Reflected, is_untyped, reflected
from ..shader.image_types import FORMATLESS
from ..shader.rebind import renumbered, retyped
from ..shader.recipe import Compiled
from ..shader.reflect import Constant, Interface, entry_points, reflect, specialization_constants
from ..shader.spirv import Module, Op
from ..shader.wgsl import reflect as wgsl
from ..shader.wgsl.evaluation import Evaluator
from ..shader.wgsl.rewriting import rebound
from ..shader.wgsl.syntax import WgslModule, parsed
from ..shader.wgsl.usage import WgslUsage
from .arguments import Arguments, specialize
from .formats import FORMATS, named_format
from .keywords import clashes, describe
from .plan import Program

__tracebackhide__ = explains_itself

#: A module, its constants, the values that they were given by their ids, and one entry point's interface.
_Read = tuple[Module | WgslModule | Reflected, tuple[Constant, ...], dict[int, Any], Interface]


@dataclass(frozen=True)
class ShaderStage:
    kind: str
    module: Module | WgslModule | Reflected
    constants: tuple[Constant, ...]
    interface: Interface
    program: Program
    hash: str
    #: Keywords that its source declares, whether or not it takes them.
    spare: frozenset[str]

    def fitted_to(self, arguments: Arguments) -> "ShaderStage":
        """With the numbers that its resources have got, and the formats of the storage images that it was given."""
        own = [(block, variable) for block in arguments.slots for kind, variable in block.places if kind == self.kind]
        slots = {variable: arguments.slots[block] for block, variable in own if arguments.slots[block] != block.slot}
        if isinstance(self.module, Reflected):
            return self
        if isinstance(self.module, WgslModule):
            names = list(self.module.declarations)
            moved = rebound(self.module, {names[variable]: slot for variable, slot in slots.items()})
            return replace(self, module=moved, program=replace(self.program, code=moved.source.encode()))
        formats, is_formatless = {}, False
        for block, variable in own:
            if block.image and block.image.is_storage:
                found = {FORMATS[item.view.format].storage_number for item in arguments.bound[block] if item.view}
                number = found.pop() if len(found) == 1 else 0
                if block.image.format and not number:
                    raise ShaderError(f"{block.names[0]}: its images must all have one format")
                is_formatless |= not number
                if number != block.image.format:
                    formats[variable] = number
        if not slots and not formats:
            return self
        module = _fitted(self.module, tuple(slots.items()), tuple(formats.items()), is_formatless)
        capabilities = frozenset(words[0] for words in module.every(Op.Capability))
        interface = replace(self.interface, capabilities=capabilities)
        return replace(self, module=module, interface=interface, program=replace(self.program, code=module.code))


@functools.lru_cache(64)
def _fitted(
    module: Module,
    slots: tuple[tuple[int, tuple[int, int]], ...],
    formats: tuple[tuple[int, int], ...],
    is_formatless: bool,
) -> Module:
    if formats and (changed := retyped(module, dict(formats))):
        is_alone = len(entry_points(module)) == 1
        dropped = [(capability,) for capability in FORMATLESS] if is_alone and not is_formatless else []
        kept = [one for one in changed.instructions if one.op != Op.Capability or one.words not in dropped]
        module = Module(changed.encode(kept, changed.bound))
    elif any(module.image_format(variable) for variable, _ in formats):
        raise ShaderError(
            "a storage image has another format than the compiler gave it, and pytest-mangekyo cannot change that "
            "of one that is passed to a function"
        )
    return renumbered(module, dict(slots)) if slots else module


@functools.lru_cache(64)
def _parsed(code: bytes) -> tuple[Module, tuple[Constant, ...]]:
    module = Module(code)
    return module, specialization_constants(module)


@functools.lru_cache(64)
def _digest(code: bytes) -> str:
    return hashlib.sha256(code).hexdigest()[:16]


@functools.lru_cache(256)
def _reflected(module: Module, entry: str | None, kind: str, sizes: tuple[tuple[int, int], ...]) -> Interface:
    capabilities = (capability_name(words[0]) for words in module.every(Op.Capability))
    if kind in dict(entry_points(module)) and (unknown := [name for name in capabilities if name not in NEEDS]):
        ray_tracing = " (ray tracing)" * unknown[0].startswith("Ray")
        raise ShaderError(
            f"it needs the SPIR-V capability {unknown[0]}{ray_tracing}, which pytest-mangekyo cannot turn on"
        )
    return reflect(module, entry, dict(sizes), kind)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError, TypeError, ArithmeticError, RecursionError, StopIteration) as error:
        raise ShaderError(
            f"pytest-mangekyo cannot read the SPIR-V ({error!r}); spirv-val can say whether the fault is in the file"
        ) from None


def stages_in(code: bytes) -> list[tuple[str, str]]:
    """The stage and the name of each entry point."""
    with _reading():
        return entry_points(_parsed(code)[0])


def _read_spirv(code: bytes, entry: str | None, kind: str, given: Mapping[str, Any]) -> _Read:
    with _reading():
        module, constants = _parsed(code)
        values = specialize(constants, given)
        sizes = tuple((number, int(value)) for number, value in values.items() if value.dtype.kind != "f")
        return module, constants, values, _reflected(module, entry, kind, sizes)


def _read_wgsl(code: bytes, entry: str | None, kind: str, given: Mapping[str, Any]) -> _Read:
    def format_number(name: str) -> int:
        try:
            return named_format(name).storage_number
        except ValueError as error:
            raise ShaderError(str(error)) from None

    try:
        function = wgsl.entry_point(module := parsed(code.decode()), entry, kind)
        constants = wgsl.overrides(module, usage := WgslUsage(module, function))
        values = specialize(constants, given)
        evaluator = Evaluator(module, {one.name: values[one.id].item() for one in constants if one.id in values})
        return module, constants, values, wgsl.reflect(evaluator, function, usage, kind, format_number)
    except RecursionError:
        raise ShaderError("a type or a constant is made of itself, or it nests too deeply") from None


def _read_ptx(code: bytes, entry: str | None, kind: str, given: Mapping[str, Any]) -> _Read:
    if kind != "compute":
        raise ShaderError(f"it has kernels, and no {kind} entry point")
    hints: Hints = tuple((name, _hint(value)) for name, value in given.items()) if is_untyped(code) else ()
    found = reflected(code, entry, hints)
    return found, found.constants, specialize(found.constants, given), found.interface


def _hint(value: Any) -> str:
    if not isinstance(value, numbers.Real):
        return "memory"
    return "float" if not isinstance(value, numbers.Integral) else "negative" if value < 0 else "whole"


def loaded(made: Compiled | bytes, entry: str | None, kind: str, given: Mapping[str, Any]) -> ShaderStage:
    made = Compiled(made) if isinstance(made, bytes) else made
    read = {"SPIR-V": _read_spirv, "WGSL": _read_wgsl, "PTX": _read_ptx}[made.language]
    module, constants, values, interface = read(made.code, entry, kind, given)
    if min(interface.group_size) < 1 and made.language != "PTX":
        raise ShaderError(f"the workgroup size {interface.group_size} has no threads")
    numbered = tuple((number, value.tobytes()) for number, value in values.items())
    code, digest = made.code if isinstance(module, WgslModule) else module.code, _digest(made.code)
    symbol = module.kernel.name if isinstance(module, Reflected) else interface.entry
    program = Program(code, symbol, numbered, subgroup_size=made.wave_size(interface.entry), language=made.language)
    return ShaderStage(kind, module, constants, interface, program, digest, interface.foreign | set(made.declared))


@contextmanager
def explained(
    name: str, blocks: Sequence[Block] | None = None, constants: Sequence[Constant] = (), taken: Collection[str] = ()
) -> Iterator[None]:
    """Adds the shader's name to an error, and what it declares. `taken` are the keywords of the call itself."""
    try:
        yield
    except ShaderError as error:
        declarations = "" if blocks is None else f"\n{name} declares:\n{describe(blocks, constants)}"
        notes = "".join(f"\n{note}" for note in clashes(blocks or (), taken))
        raise ShaderError(f"{name}: {error}{declarations}{notes}") from None
    except (TypeError, ValueError) as error:
        for note in clashes(blocks or (), taken):
            error.add_note(note)
        raise
