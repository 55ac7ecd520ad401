"""Where a block's values lie in memory, as the shader's own offsets and strides say."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..errors import ShaderError
from .access import Access
from .freezing import INTEGER_OPS
from .spirv import Decoration, Module, Op

#: In a shape: the length of a runtime array, which the buffer's size decides.
OPEN = -1
# Slang wraps std140 arrays and matrices in structs that the source never wrote.
_SLANG_WRAPPERS = ("_Array_", "_MatrixStorage_")


@dataclass(frozen=True)
class Field:
    """Scalars of one type at regular strides: a member, or the same member of every array element."""

    path: tuple[str, ...]
    dtype: np.dtype[Any]
    offset: int
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    #: The members' numbers on the way to it, and None for each array.
    route: tuple[int | None, ...] = field(default=(), compare=False)
    is_read: bool = field(default=True, compare=False)
    #: For a pointer: gives the fields of what it points to. It is lazy, since a type may point to itself.
    target: Callable[[], tuple["Field", ...]] | None = field(default=None, compare=False)
    #: What the shader does to the memory that it holds the address of.
    through: Access = field(default=Access.NONE, compare=False)

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def is_open(self) -> bool:
        return self.shape[:1] == (OPEN,)

    @property
    def end(self) -> int:
        steps = zip(self.shape, self.strides, strict=True)
        return self.offset + sum((length - 1) * stride for length, stride in steps) + self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def type_text(self) -> str:
        return ("address" if self.target else self.dtype.name) + "".join(
            "[]" if length == OPEN else f"[{length}]" for length in self.shape
        )

    @cached_property
    def inner(self) -> "Field":
        """As the first member on its path sees it."""
        return replace(self, path=self.path[1:])

    def closed(self, length: int) -> "Field":
        return replace(self, shape=(length, *self.shape[1:])) if self.is_open else self

    def view(self, memory: Any) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)


def declared(fields: Sequence[Field]) -> str:
    return ", ".join(f"{one.name}: {one.type_text}" if one.path else one.type_text for one in fields)


def inside(fields: Sequence[Field], member: str) -> tuple[Field, ...]:
    return tuple(one.inner for one in fields if one.path[:1] == (member,))


def contents(fields: Sequence[Field]) -> tuple[Field, ...]:
    """A sole member stands for its block."""
    members = {one.path[:1] for one in fields}
    return inside(fields, fields[0].path[0]) if len(members) == 1 and fields[0].path else tuple(fields)


class Types:
    """Reads a module's types, given the values of its specialization constants by SpecId."""

    def __init__(self, module: Module, constants: Mapping[int, int]) -> None:
        self._module = module
        self._constants = constants

    def integer(self, value: int) -> int:
        op, words = self._module.definitions[value]
        given = self._constants.get(self._module.decorations[value].get(Decoration.SpecId, -1))
        if given is not None:
            return given
        if op in (Op.Constant, Op.SpecConstant):
            return self._wrapped(words[0], words[2])
        if op in (Op.ConstantTrue, Op.SpecConstantTrue, Op.ConstantFalse, Op.SpecConstantFalse, Op.ConstantNull):
            return int(op in (Op.ConstantTrue, Op.SpecConstantTrue))
        if op == Op.SpecConstantOp and words[2] in INTEGER_OPS:
            try:
                return self._wrapped(words[0], INTEGER_OPS[words[2]](*map(self.integer, words[3:])))
            except (ZeroDivisionError, ValueError):
                raise ShaderError("with these constants, a size is divided by zero or shifted backwards") from None
        if op == Op.SpecConstantOp and words[2] == Op.CompositeExtract:
            return self.integer(self._module.definitions[words[3]].words[2 + words[4]])
        raise ShaderError("a size depends on a specialization constant in a way that pytest-mangekyo cannot follow")

    def _wrapped(self, type_id: int, number: int) -> int:
        return int(np.uint64(number % (1 << 64)).astype(self.scalar(type_id)))

    def scalar(self, type_id: int) -> np.dtype[Any]:
        op, words = self._module.definitions[type_id]
        if op == Op.TypeBool:
            return np.dtype(np.uint32)
        if op == Op.TypeInt:
            return np.dtype(f"{'i' if words[2] else 'u'}{words[1] // 8}")
        if op == Op.TypeFloat:
            # A third operand names an encoding that numpy lacks, such as bfloat16: pass its bits.
            return np.dtype(f"{'u' if len(words) > 2 else 'f'}{words[1] // 8}")
        if op == Op.TypePointer:
            return np.dtype(np.uint64)
        raise ShaderError("a block holds a type that is not data, which pytest-mangekyo cannot fill")

    def fields(self, struct: int) -> tuple[Field, ...]:
        return tuple(self._walk(struct, Field((), np.dtype(np.uint8), 0), {}))

    def _within(self, one: Field, depth: int, room: int) -> Field:
        """A compiler fixes offsets for an array's default length, so a specialized one may not fit."""
        own = replace(one, shape=one.shape[depth:], strides=one.strides[depth:])
        if self._constants and not own.is_open and own.end > room:
            raise ShaderError(
                f"with these constants {one.name} runs into what follows it, since the compiler placed that for the "
                "default length: raise the default with a macro, or make the array the last member"
            )
        return one

    def _pointed_to(self, pointer: int) -> tuple[Field, ...]:
        """GLSL points to a block, and Slang to the first of any number of elements."""
        pointee = self._module.definitions[pointer].words[2]
        stride = self._module.decorations[pointer].get(Decoration.ArrayStride)
        if Decoration.Block in self._module.decorations[pointee]:
            fields = self.fields(pointee)
            if any(one.is_open for one in fields):
                return fields
            end = max(one.end for one in fields)
            stride = stride or end + -end % max(one.dtype.itemsize for one in fields)
        first = Field((), np.dtype(np.uint8), 0, (OPEN,), (stride or self.packed_size(pointee),))
        return tuple(self._walk(pointee, first, {}))

    def packed_size(self, type_id: int) -> int:
        """Without padding, which for shared memory is the driver's choice."""
        op, words = self._module.definitions[type_id]
        if op in (Op.TypeVector, Op.TypeMatrix):
            return words[2] * self.packed_size(words[1])
        if op == Op.TypeArray:
            return self.integer(words[2]) * self.packed_size(words[1])
        if op == Op.TypeStruct:
            return sum(map(self.packed_size, words[1:]))
        return self.scalar(type_id).itemsize

    def _walk(self, type_id: int, at: Field, member: Mapping[int, int]) -> Iterator[Field]:
        module = self._module
        op, words = module.definitions[type_id]

        def repeated(lengths: tuple[int, ...], strides: tuple[int, ...]) -> Field:
            route = at.route + (None,) * len(lengths)
            return replace(at, shape=at.shape + lengths, strides=at.strides + strides, route=route)

        if op == Op.TypeStruct:
            type_name = module.names.get(type_id, "")
            is_wrapper = type_name.startswith(_SLANG_WRAPPERS)
            offsets = [module.decorations[type_id, number][Decoration.Offset] for number in range(len(words) - 1)]
            for number, member_type in enumerate(words[1:]):
                decorations = module.decorations[type_id, number]
                offset = decorations[Decoration.Offset]
                name = module.names.get((type_id, number)) or f"offset_{offset}"
                path = at.path if is_wrapper else (*at.path, name)
                inner = replace(at, path=path, offset=at.offset + offset, route=(*at.route, number))
                room = min((at.offset + later for later in offsets if later > offset), default=sys.maxsize)
                for one in self._walk(member_type, inner, decorations):
                    self._within(one, len(at.shape), room)
                    # Such a wrapper holds the columns, and the source's first index is the row.
                    yield (
                        transposed(one) if type_name.startswith("_MatrixStorage_") and "ColMajor" in type_name else one
                    )
        elif op in (Op.TypeArray, Op.TypeRuntimeArray):
            length = self.integer(words[2]) if op == Op.TypeArray else OPEN
            stride = module.decorations[type_id][Decoration.ArrayStride]
            if op == Op.TypeArray and length < 1:
                raise ShaderError(f"with these constants, {at.name or 'an array'} has {length} elements")
            for one in self._walk(words[1], repeated((length,), (stride,)), member):
                yield self._within(one, len(at.shape) + 1, at.offset + stride)
        elif op == Op.TypeMatrix:
            _, component, vector_length = module.definitions[words[1]].words
            strides = (member[Decoration.MatrixStride], self.scalar(component).itemsize)
            if Decoration.RowMajor in member:
                strides = strides[::-1]
            yield from self._walk(component, repeated((words[2], vector_length), strides), member)
        elif op == Op.TypeVector:
            yield from self._walk(words[1], repeated((words[2],), (self.scalar(words[1]).itemsize,)), member)
        else:
            target = partial(self._pointed_to, type_id) if op == Op.TypePointer else None
            yield replace(at, dtype=self.scalar(type_id), target=target)


def transposed(one: Field) -> Field:
    *outer, rows, columns = zip(one.shape, one.strides, strict=True)
    shape, strides = zip(*outer, columns, rows, strict=True)
    return replace(one, shape=shape, strides=strides)
