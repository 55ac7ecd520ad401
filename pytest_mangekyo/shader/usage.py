"""What an entry point does with each of its resources. The proof of a score rests on this.

Every pointer, image and loaded value is traced back to the variables that it may have come from, through locals
and calls. What cannot be followed counts as both read and written.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from .access import Access
from .khronos import Capability
from .spirv import ACCESS_CHAINS, Instruction, Module, Op, Storage

#: The numbers that lead from a variable to a part of it. None is any element of an array.
Route = tuple[int | None, ...]

_RESOURCES = (Storage.Uniform, Storage.StorageBuffer, Storage.PushConstant, Storage.UniformConstant)
_DEEPEST = 24
_PASSED_ON = (Op.CopyObject, Op.CopyLogical, Op.Phi, Op.Select, Op.Image, Op.ImageTexelPointer, Op.PtrAccessChain)
_COMPARING = (
    *(Op.ImageSampleDrefImplicitLod, Op.ImageSampleDrefExplicitLod, Op.ImageDrefGather),
    *(Op.ImageSampleProjDrefImplicitLod, Op.ImageSampleProjDrefExplicitLod),
    *(Op.ImageSparseSampleDrefImplicitLod, Op.ImageSparseSampleDrefExplicitLod, Op.ImageSparseDrefGather),
)
_SAMPLING = {
    *range(Op.ImageSampleImplicitLod, Op.ImageSampleProjDrefExplicitLod + 1),
    *range(Op.ImageSparseSampleImplicitLod, Op.ImageSparseSampleDrefExplicitLod + 1),
    *(Op.ImageGather, Op.ImageDrefGather, Op.ImageSparseGather, Op.ImageSparseDrefGather),
}
#: What these do to their first operand. Any other mention, such as an atomic's, may do both.
_EFFECTS = {
    **dict.fromkeys((Op.Load, Op.AtomicLoad, Op.ImageRead, Op.ImageSparseRead, Op.ImageFetch), Access.READ),
    **dict.fromkeys((Op.Store, Op.ImageWrite), Access.WRITE),
    **dict.fromkeys((Op.ArrayLength, Op.ImageQuerySize, Op.ImageQuerySamples), Access.NONE),
    Op.CooperativeMatrixLoadKHR: Access.READ,
}


class _Kind(Enum):
    #: A pointer into the variable, or the image or sampler that it holds.
    PLACE = auto()
    #: Exactly what was there. Only the parts that are then used count as read.
    LOADED = auto()
    #: Something made of what was there, which may be an address.
    DERIVED = auto()


class _Origin(NamedTuple):
    kind: _Kind
    variable: int
    route: Route = ()


#: Stands for all that is loaded through an address, or from anywhere else that is not traced.
_ELSEWHERE = _Origin(_Kind.DERIVED, 0)


@functools.cache
def _shapes() -> dict[int, tuple[int, int]]:
    """For instructions that are not a type, a result and then ids: where their ids begin and end."""
    lines = Path(__file__).with_name("operands.txt").read_text().splitlines()
    return {op: (first, last) for op, first, last in (map(int, line.split()) for line in lines)}


def result_and_ids(instruction: Instruction) -> tuple[int, Sequence[int]]:
    """Its result, or 0, and the ids up to its first literal."""
    op, words = instruction
    if op == Op.ExtInst:
        return words[1], words[4:]
    first, last = _shapes().get(op, (2, -1))
    return words[first - 1] if first else 0, words[first : last if last >= 0 else None]


def with_ids(instruction: Instruction, change: Callable[[int], int]) -> Instruction:
    """With each of the ids that `result_and_ids` gives changed."""
    op, words = instruction
    ids = result_and_ids(instruction)[1]
    start = 4 if op == Op.ExtInst else _shapes().get(op, (2, -1))[0]
    return Instruction(op, (*words[:start], *map(change, ids), *words[start + len(ids) :]))


class Usage:
    def __init__(self, module: Module, entry_function: int) -> None:
        self._module = module
        self._storages = {words[1]: words[2] for words in module.every(Op.Variable)}
        self._has_addresses = (Capability.PhysicalStorageBufferAddresses,) in module.every(Op.Capability)
        self._origins: dict[int, set[_Origin]] = defaultdict(set)
        #: What has been stored in each local variable.
        self._held: dict[int, set[_Origin]] = defaultdict(set)
        self._direct: dict[int, dict[Route, Access]] = defaultdict(dict)
        self._addressed: dict[int, dict[Route, Access]] = defaultdict(dict)
        #: Images and samplers that are used together, each with its partners.
        self.partners: dict[int, set[int]] = defaultdict(set)
        #: Images and samplers that take part in a depth comparison.
        self.comparing: set[int] = set()
        #: Images that are read through a sampler, and those that atomics work on.
        self.sampled: set[int] = set()
        self.atomic: set[int] = set()
        #: The values that are written to each image.
        self.texels: dict[int, set[int]] = defaultdict(set)
        self._functions = reached_functions(module, entry_function)
        #: The variables that the entry point mentions, which are the ones that need a descriptor.
        self.variables = {
            operand
            for body in self._functions.values()
            for instruction in body
            for operand in result_and_ids(instruction)[1]
            if self._storages.get(operand, Storage.Function) != Storage.Function
        }
        for variable, storage in self._storages.items():
            self._origins[variable].add(_Origin(_Kind.PLACE, variable))
            if self._has_addresses and storage == Storage.Input and module.built_in(variable) is None:
                self._held[variable].add(_ELSEWHERE)
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            for function, body in self._functions.items():
                for instruction in body:
                    self._follow(function, instruction)

    def access(self, variable: int, route: Route = ()) -> Access:
        return _along(self._direct[variable], route)

    def access_through(self, variable: int, route: Route) -> Access:
        """To the memory whose address lies there."""
        return _along(self._addressed[variable], route)

    def channels_written(self, image: int) -> int:
        """The fewest that any store to it gives."""
        made = (
            one for body in self._functions.values() for one in body if result_and_ids(one)[0] in self.texels[image]
        )
        constants = (self._module.definitions[value] for value in self.texels[image] & self._module.definitions.keys())
        types = [self._module.definitions[one.words[0]] for one in (*made, *constants)] if self.texels[image] else []
        return min((words[2] if op == Op.TypeVector else 1 for op, words in types), default=4)

    @property
    def access_further_on(self) -> Access:
        """To memory whose address was itself found through an address."""
        return self.access_through(_ELSEWHERE.variable, ())

    def _add(self, known: set[_Origin], found: Iterable[_Origin]) -> None:
        before = len(known)
        known.update(found)
        self._has_grown |= len(known) > before

    def _follow(self, function: int, instruction: Instruction) -> None:
        op = instruction.op
        result, operands = result_and_ids(instruction)
        given = [tuple(self._origins.get(operand, ())) for operand in operands]
        if op in (Op.Function, Op.Line) or not any(given):
            return
        self._note_images(op, operands, given[0])
        if op == Op.FunctionCall:
            parameters = (one.words[1] for one in self._functions[operands[0]] if one.op == Op.FunctionParameter)
            for parameter, origins in zip(parameters, given[1:], strict=True):
                self._add(self._origins[parameter], origins)
            found: Iterable[_Origin] = given[0]
        elif op == Op.ReturnValue:
            result, found = function, given[0]
        elif op in ACCESS_CHAINS:
            self._consumed(origin for origins in given[1:] for origin in origins)
            found = _extended(given[0], _Kind.PLACE, tuple(map(self._module.literal, operands[1:])))
        elif op == Op.CompositeExtract:
            found = _extended(given[0], _Kind.LOADED, instruction.words[3:])
        elif op in _PASSED_ON or op == Op.SampledImage:
            # A condition or an index is used here, and only what is chosen travels on.
            used = {Op.Select: given[:1], Op.ImageTexelPointer: given[1:], Op.PtrAccessChain: given[1:]}.get(Op(op), [])
            self._consumed(origin for origins in used for origin in origins)
            found = [origin for origins in given if not any(origins is one for one in used) for origin in origins]
            if op == Op.SampledImage:
                self._pair(*given)
            elif op == Op.PtrAccessChain:
                found = [origin._replace(route=()) if origin.kind == _Kind.PLACE else origin for origin in found]
        else:
            found = self._acted(op, given)
        if result:
            self._add(self._origins[result], found)

    def _note_images(self, op: int, operands: Sequence[int], first: Sequence[_Origin]) -> None:
        for notes, ops in (
            (self.comparing, _COMPARING),
            (self.sampled, _SAMPLING),
            (self.atomic, [Op.ImageTexelPointer]),
        ):
            if op in ops:
                notes.update(origin.variable for origin in first)
        for origin in first if op == Op.ImageWrite else ():
            self.texels[origin.variable].add(operands[2])

    def _acted(self, op: int, given: Sequence[Sequence[_Origin]]) -> list[_Origin]:
        first, others = given[0], [origin for origins in given[1:] for origin in origins]
        if op in (Op.Store, Op.CopyMemory):
            stored = self._loaded(others) if op == Op.CopyMemory else others
            kept = [*self._consumed(stored), *(origin for origin in stored if origin.kind == _Kind.PLACE)]
            for origin in first:
                if origin.kind == _Kind.PLACE and not self._is_resource(origin):
                    self._add(self._held[origin.variable], kept)
            self._touch(first, Access.WRITE)
            return []
        if op == Op.Load:
            return self._loaded(first)
        if op in _EFFECTS or Op.AtomicLoad <= op <= Op.AtomicXor or op == Op.AtomicFAddEXT:
            self._touch(first, _EFFECTS.get(op, Access.BOTH))  # type: ignore[call-overload]
            self._consumed(others)
            # What an atomic or an image gives may be an address too.
            return [_ELSEWHERE] * self._has_addresses
        everything = [*first, *others]
        self._touch((origin for origin in everything if origin.kind == _Kind.PLACE), Access.BOTH)
        if op in (Op.CooperativeMatrixStoreKHR, Op.CooperativeMatrixStoreTensorNV, Op.AtomicFMinEXT, Op.AtomicFMaxEXT):
            self._touch(first, Access.BOTH)
        return self._consumed(everything)

    def _loaded(self, pointer: Iterable[_Origin]) -> list[_Origin]:
        found = []
        for origin in pointer:
            if origin.kind != _Kind.PLACE:
                self._touch([origin], Access.READ)
                found.append(_ELSEWHERE)
            elif not self._is_resource(origin):
                found += self._held[origin.variable]
            elif self._storages[origin.variable] == Storage.UniformConstant:
                # Loading an image gives only a handle. What counts is what is then done with that.
                found.append(origin)
            else:
                found.append(origin._replace(kind=_Kind.LOADED))
        return found

    def _consumed(self, origins: Iterable[_Origin]) -> list[_Origin]:
        """Notes values as read, and returns what anything made of them comes from."""
        values = [origin for origin in origins if origin.kind != _Kind.PLACE]
        for origin in values:
            _note(self._direct, origin, Access.READ)
        return [origin._replace(kind=_Kind.DERIVED) for origin in values] if self._has_addresses else []

    def _touch(self, pointer: Iterable[_Origin], access: Access) -> None:
        for origin in pointer:
            if origin.kind == _Kind.PLACE:
                _note(self._direct, origin, access)
            else:
                _note(self._direct, origin, Access.READ)
                _note(self._addressed, origin, access)

    def _pair(self, images: Sequence[_Origin], samplers: Sequence[_Origin]) -> None:
        for image in images:
            for sampler in samplers:
                self.partners[image.variable].add(sampler.variable)
                self.partners[sampler.variable].add(image.variable)

    def _is_resource(self, origin: _Origin) -> bool:
        return self._storages[origin.variable] in _RESOURCES


def reached_functions(module: Module, entry: int) -> dict[int, list[Instruction]]:
    """The entry point's, and those that it may call."""
    bodies: dict[int, list[Instruction]] = {}
    body: list[Instruction] = []
    for instruction in module.instructions:
        if instruction.op == Op.Function:
            body = bodies[instruction.words[1]] = []
        else:
            body.append(instruction)
    reached, waiting = {}, [entry]
    while waiting:
        if (function := waiting.pop()) not in reached:
            reached[function] = bodies[function]
            # Not only calls name functions: cooperative matrices take callbacks.
            waiting += (operand for one in bodies[function] for operand in result_and_ids(one)[1] if operand in bodies)
    return reached


def _extended(origins: Iterable[_Origin], kind: _Kind, route: Route) -> list[_Origin]:
    return [one._replace(route=(one.route + route)[:_DEEPEST]) if one.kind == kind else one for one in origins]


def _note(notes: dict[int, dict[Route, Access]], origin: _Origin, access: Access) -> None:
    own = notes[origin.variable]
    own[origin.route] = own.get(origin.route, Access.NONE) | access


def _along(notes: dict[Route, Access], route: Route) -> Access:
    found = Access.NONE
    for taken, access in notes.items():
        if all(None in pair or pair[0] == pair[1] for pair in zip(taken, route, strict=False)):
            found |= access
    return found
