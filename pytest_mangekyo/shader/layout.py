"""Where a block's values lie in memory, as the shader's own offsets and strides say."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError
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
        return self.dtype.name + "".join("[]" if length == OPEN else f"[{length}]" for length in self.shape)

    def closed(self, length: int) -> "Field":
        return replace(self, shape=(length, *self.shape[1:])) if self.is_open else self

    def view(self, memory: Any) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)


_INTEGER_OPS: dict[int, Callable[[int, int], int]] = {
    Op.IAdd: lambda a, b: a + b,
    Op.ISub: lambda a, b: a - b,
    Op.IMul: lambda a, b: a * b,
    Op.UDiv: lambda a, b: a // b,
    Op.SDiv: lambda a, b: int(a / b),
    Op.ShiftLeftLogical: lambda a, b: a << b % 64,
    Op.ShiftRightLogical: lambda a, b: a >> b,
}


class Types:
    """Reads a module's types, given the values of its specialization constants by SpecId."""

    def __init__(self, module: Module, constants: Mapping[int, int]) -> None:
        self._module = module
        self._constants = constants

    def integer(self, value: int) -> int:
        op, words = self._module.definitions[value]
        if op in (Op.Constant, Op.SpecConstant):
            return self._constants.get(self._module.decorations[value].get(Decoration.SpecId, -1), words[2])
        if op == Op.SpecConstantOp and words[2] in _INTEGER_OPS:
            return _INTEGER_OPS[words[2]](self.integer(words[3]), self.integer(words[4]))
        if op == Op.SpecConstantOp and words[2] == Op.CompositeExtract:
            return self.integer(self._module.definitions[words[3]].words[2 + words[4]])
        raise ShaderError("a size depends on a specialization constant through more than + - * / << >>")

    def scalar(self, type_id: int) -> np.dtype[Any]:
        op, words = self._module.definitions[type_id]
        if op == Op.TypeBool:
            return np.dtype(np.uint32)
        if op == Op.TypeInt:
            return np.dtype(f"{'i' if words[2] else 'u'}{words[1] // 8}")
        if op == Op.TypeFloat:
            # A third operand names an encoding that numpy lacks, such as bfloat16: pass its bits.
            return np.dtype(f"{'u' if len(words) > 2 else 'f'}{words[1] // 8}")
        raise ShaderError("a block holds a pointer or another type that is not data, and cannot be filled")

    def fields(self, struct: int) -> tuple[Field, ...]:
        return tuple(self._walk(struct, Field((), np.dtype(np.uint8), 0), {}))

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
            return replace(at, shape=at.shape + lengths, strides=at.strides + strides)

        if op == Op.TypeStruct:
            is_wrapper = module.names.get(type_id, "").startswith(_SLANG_WRAPPERS)
            for number, member_type in enumerate(words[1:]):
                decorations = module.decorations[type_id, number]
                offset = decorations[Decoration.Offset]
                name = module.names.get((type_id, number)) or f"offset_{offset}"
                path = at.path if is_wrapper else (*at.path, name)
                yield from self._walk(member_type, replace(at, path=path, offset=at.offset + offset), decorations)
        elif op in (Op.TypeArray, Op.TypeRuntimeArray):
            length = self.integer(words[2]) if op == Op.TypeArray else OPEN
            stride = module.decorations[type_id][Decoration.ArrayStride]
            yield from self._walk(words[1], repeated((length,), (stride,)), member)
        elif op == Op.TypeMatrix:
            _, component, vector_length = module.definitions[words[1]].words
            strides = (member[Decoration.MatrixStride], self.scalar(component).itemsize)
            if Decoration.RowMajor in member:
                strides = strides[::-1]
            yield from self._walk(component, repeated((words[2], vector_length), strides), member)
        elif op == Op.TypeVector:
            yield from self._walk(words[1], repeated((words[2],), (self.scalar(words[1]).itemsize,)), member)
        else:
            yield replace(at, dtype=self.scalar(type_id))
