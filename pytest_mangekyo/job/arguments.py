"""Gives each block of a shader its buffer, image or sampler."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.access import Access
from ..shader.blocks import Block
from ..shader.layout import OPEN, Field
from ..shader.reflect import Constant
from ..units import size_text
from .addresses import Addresses
from .bound import Bound
from .keywords import matched
from .packing import needed, packing_for
from .plan import Binding, Link, Sampler
from .resources import Buffer, BufferPart, BufferSlice, DataBuffer, buffer_of, whole
from .sampling import bound_image, bound_sampler
from .values import about, converted, plainly_packed

_LARGEST_CONSTANTS = 16 << 20
#: A buffer, and the part of it that is meant.
Output = tuple[Buffer, BufferPart | None]
Slot = tuple[int, int]


@dataclass
class Arguments:
    #: What each block got, with one item for each element of an array of descriptors.
    bound: dict[Block, list[Bound]] = field(default_factory=dict)
    #: Where the blocks that the shader uses are bound, which is not always where it declares them.
    slots: dict[Block, Slot] = field(default_factory=dict)
    push: bytes = b""
    #: The addresses in the push constants.
    links: tuple[Link, ...] = ()
    #: Buffers that take no descriptor, with what is done to each.
    reached: list[tuple[BufferPart, Access]] = field(default_factory=list)
    #: Buffers in which the shader finds addresses, with their fields.
    tables: list[tuple[BufferSlice, Sequence[Field]]] = field(default_factory=list)
    #: Whether it writes through an address from a buffer, which by the time of a run may be that of any other.
    writes_anywhere: bool = False
    outputs: dict[str, Output] = field(default_factory=dict)
    #: The caller's own arrays, by the buffer that copies each.
    arrays: dict[Buffer, np.ndarray] = field(default_factory=dict)
    #: The values for a vertex shader's inputs, with their keywords.
    inputs: dict[Block, tuple[str | None, Any]] = field(default_factory=dict)

    @property
    def buffers(self) -> dict[Block, Buffer]:
        return {block: items[0].part._root for block, items in self.bound.items() if items[0].part}

    @property
    def uses(self) -> dict[Buffer, Access]:
        """A buffer that is bound and never touched counts as read, and so does one of which a part is left alone."""
        found: dict[Buffer, Access] = {}
        bound = [(item.part, block.access) for block, items in self.bound.items() for item in items if item.part]
        for part, access in bound + self.reached:
            own = access if part._is_all else access | Access.READ
            found[part._root] = found[part._root] | own if part._root in found else own
        return {buffer: access or Access.READ for buffer, access in found.items()}

    @property
    def bindings(self) -> tuple[Binding, ...]:
        found = {
            (slot, element): item.binding(slot, element)
            for block, slot in self.slots.items()
            for element, item in enumerate(self.bound[block])
        }
        return tuple(found.values())

    def name_output(self, name: str, part: BufferPart) -> None:
        self.outputs[name] = (part._root, None if part._is_plain else part)


def specialize(constants: Sequence[Constant], given: Mapping[str, Any]) -> dict[int, np.ndarray]:
    values: dict[int, np.ndarray] = {}
    for constant, name in ((one, name) for one in constants for name in one.names if name in given):
        with about(name):
            value = converted(given[name], constant.dtype)
            if value.ndim or (constant.is_bool and value not in (0, 1)):
                raise ShaderError(f"it takes one {'bool' if constant.is_bool else 'number'}")
            if values.setdefault(constant.id, value).tobytes() != value.tobytes():
                raise ShaderError(f"constant {constant.id} is already set to {values[constant.id]}")
    return values


def bind(
    blocks: Sequence[Block],
    constants: Sequence[Constant],
    given: Mapping[str, Any],
    *,
    spare: Collection[str] = (),
    further_on: Access = Access.BOTH,
    most_sets: int = 4,
) -> Arguments:
    found = matched(blocks, constants, spare, given)
    if missing := [one.name for one in constants if one.is_required and given.keys().isdisjoint(one.names)]:
        raise ShaderError(f"missing {', '.join(missing)}")
    binder = _Binder(blocks, found.values, Addresses(further_on))
    groups = defaultdict(list)
    # Samplers come last, since their textures decide the default.
    for block in sorted(blocks, key=lambda block: block.kind == "sampler"):
        groups[block.kind, block.slot, block.count, block.image].append(block)
    for aliases in groups.values():
        binder.bind(aliases)
    arguments = binder.finished(most_sets)
    through = (one.through for block in blocks if block.kind != "push" for one in block.fields)
    arguments.writes_anywhere = any(Access.WRITE in access for access in (further_on, *through))
    for name, value in found.dropped.items():
        _keep_idle(arguments, name, value)
    return arguments


def _keep_idle(arguments: Arguments, name: str, value: Any) -> None:
    """The result gives back what a variant does not use, as it would if the variant only read it."""
    if isinstance(value, np.ndarray) and value.size and not value.dtype.hasobject:
        whole(value := buffer_of(value, restarts=True))._lay_out(None)
    if isinstance(value, DataBuffer | BufferSlice) and (part := whole(value))._root._packing and not part._root._links:
        arguments.reached.append((part, Access.READ))
        arguments.name_output(name, part)


class _Binder:
    def __init__(
        self, blocks: Sequence[Block], values: Mapping[Block, tuple[str | None, Any]], addresses: Addresses
    ) -> None:
        self._blocks, self._values, self._addresses = blocks, values, addresses
        self._arguments = Arguments()
        #: Blocks that have one descriptor between them.
        self._sharing: list[list[Block]] = []
        #: Samplers that came with a texture, by the stage and variable of each of its samplers.
        self._brought: dict[tuple[str, int], set[Sampler]] = defaultdict(set)

    def bind(self, aliases: Sequence[Block]) -> None:
        """Blocks of one kind and number are views of one resource, unless more than one of them is given."""
        named = [block for block in aliases if block in self._values]
        if aliases[0].kind == "vertex":
            self._arguments.inputs |= {block: self._values[block] for block in named}
        elif len(named) == 1 or (not named and aliases[0].kind != "sampler"):
            self._bind_as_one(named[0] if named else next(filter(_is_wanted, aliases), aliases[0]), aliases)
        else:
            for block in aliases:
                self._bind_as_one(block, [block])

    def finished(self, most_sets: int) -> Arguments:
        arguments, addresses = self._arguments, self._addresses
        arguments.reached += addresses.reached.items()
        arguments.tables += addresses.tables
        arguments.arrays |= addresses.arrays.items()
        for path, part in addresses.named.items():
            # The keyword of a pointer's block may have been left out of the call, and so may be here.
            for name in (path, path.partition(".")[2]):
                if name and name not in arguments.outputs and part in addresses.reached:
                    arguments.name_output(name, part)
        taken = {block.slot for block in self._blocks}
        free = (slot for slot in zip(itertools.repeat(0), itertools.count()) if slot not in taken)
        claimed: set[Slot] = set()
        for aliases in self._sharing:
            if used := [block for block in aliases if block.is_used]:
                slot = used[0].slot if used[0].slot not in claimed and used[0].set < most_sets else next(free)
                claimed.add(slot)
                arguments.slots |= dict.fromkeys(used, slot)
        return arguments

    def _bind_as_one(self, block: Block, aliases: Sequence[Block]) -> None:
        if block not in self._values and not any(one.is_used for one in aliases):
            return
        if block not in self._values and _is_wanted(block):
            members = dict.fromkeys(one.path[0] for one in block.fields if one.is_read)
            raise ShaderError(f"missing {', '.join(members) if block.kind in ('uniform', 'push') else block.names[0]}")
        keyword, value = self._values.get(block, (None, None if block.kind == "sampler" else {}))
        with about(keyword):
            if block.kind == "push":
                self._push(block, value)
                return
            if block.count is None:
                items = [self._item(block, value, "", aliases)]
            else:
                items = []
                for number, one in enumerate(_elements(block, value)):
                    with about(f"element {number}"):
                        items.append(self._item(block, one, f"[{number}]", aliases))
        self._arguments.bound |= dict.fromkeys(aliases, items)
        self._sharing.append(list(aliases))

    def _item(self, block: Block, value: Any, suffix: str, aliases: Sequence[Block]) -> Bound:
        arguments = self._arguments
        if block.kind == "sampler":
            textures = [(one, item) for one, items in arguments.bound.items() for item in items if block.meets(one)]
            if value is None and (brought := set().union(*(self._brought[place] for place in block.places))):
                value = brought.pop()
                if brought:
                    raise ShaderError(f"textures that share the sampler {block.names[0]} came with different ones")
            return Bound("sampler", sampler=bound_sampler(value, block.compares, textures))
        if block.image:
            item = bound_image(block, value)
            if isinstance(pixels := value[0] if isinstance(value, tuple) else value, np.ndarray) and item.part:
                arguments.arrays[item.part._root] = pixels
            if item.sampler and block.kind == "texture":
                for partner in block.partners:
                    self._brought[partner].add(item.sampler)
                item = replace(item, sampler=None)
        else:
            item = self._buffer(block, value, suffix, aliases)
        assert item.part
        if block.kind != "uniform":
            for name in block.names:
                arguments.name_output(name + suffix, item.part)
        if block.kind == "storage" and isinstance(item.part, BufferSlice) and item.part.dtype.names:
            for member in block.member_keywords:
                arguments.name_output(member, item.part[member])
        return item

    def _buffer(self, block: Block, value: Any, suffix: str, aliases: Sequence[Block]) -> Bound:
        fields: Sequence[Field] | None = block.contents
        path = "" if block.member_keywords and self._values.get(block, ("",))[0] is None else block.names[0] + suffix
        if isinstance(value, Buffer | BufferPart):
            part = whole(value)
        elif block.kind == "uniform":
            # A view that is not given may reach further than the one that is.
            memory = self._constants(block, value, path, max(one.end for view in aliases for one in view.fields))
            part, fields = whole(buffer_of(memory, restarts=False)), None
            part._root._links = self._addresses.found_in(memory, block.fields, self._addresses.links)
        else:
            part = whole(self._addresses.buffer(value, block.contents, path))
        if block.is_untyped and part.nbytes % block.fields[0].dtype.itemsize:
            raise ShaderError(f"it has {part.nbytes} bytes, and a ByteAddressBuffer has whole words")
        offset, size = part._lay_out(None if block.is_untyped else fields)
        self._addresses.follow(part, block.fields)
        return Bound("uniform" if block.kind == "uniform" else "storage", part, offset, size)

    def _push(self, block: Block, value: Any) -> None:
        arguments = self._arguments
        if (packed := plainly_packed(value, block.fields)) is None:
            memory = self._constants(block, value, "", 0)
            links = self._addresses.found_in(memory, block.fields, self._addresses.links)
            packed = memory.tobytes()
            arguments.links += tuple(part._link for part in links.values())
        if arguments.push:
            # A CUDA kernel may have several blocks, which leave each other's bytes zero.
            both = int.from_bytes(arguments.push, "little") | int.from_bytes(packed, "little")
            packed = both.to_bytes(max(len(arguments.push), len(packed)), "little")
        arguments.push = packed

    def _constants(self, block: Block, value: Any, path: str, least: int) -> np.ndarray:
        """Members that the shader never reads are zeros, unless they are given."""
        if (size := max(least, *(one.end for one in block.fields))) > _LARGEST_CONSTANTS:
            raise ShaderError(
                f"{block.names[0]} spans more than the {size_text(_LARGEST_CONSTANTS)} that constants may"
            )
        array = self._addresses.array(value, block.fields, convert_arrays=True, path=path)
        memory = np.zeros(0, np.uint8)
        if fields := needed(block.fields, array.dtype):
            if array.size and not array.dtype.itemsize:
                raise ShaderError(f"it lacks {', '.join(one.name for one in fields)}")
            memory = packing_for(array.shape, array.dtype, fields).pack(array.copy())
        # Push constants come in words, and a uniform block is read in whole 16-byte rows.
        size = max(size, memory.size)
        padded = np.zeros(size + -size % (4 if block.kind == "push" else 16), np.uint8)
        padded[: memory.size] = memory
        return padded


def _is_wanted(block: Block) -> bool:
    """Whether the shader would miss it."""
    if block.kind in ("uniform", "push") and block.count is None:
        return any(one.is_read for one in block.fields)
    return block.is_used and block.kind != "sampler"


def _elements(block: Block, value: Any) -> Sequence[Any]:
    if block.kind == "sampler" and not isinstance(value, list | tuple):
        return [value] * max(1, block.count or 1)
    if not isinstance(value, list | tuple) or not value or block.count not in (OPEN, len(value)):
        wanted = "a list" if block.count == OPEN else f"a list of {block.count}"
        found = f"one of {len(value)}" if isinstance(value, list | tuple) else type(value).__name__
        raise ShaderError(f"it is an array of descriptors, and takes {wanted}, not {found}")
    return value
