"""Between numpy arrays and the bytes that a shader's block expects."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.layout import OPEN, Field

#: A row of plain numbers is dealt out to a struct's members only up to this length.
_LONGEST_ROW = 1 << 16


@dataclass(frozen=True)
class Packing:
    """How an array lies in a buffer: field by field, number by number, or else byte for byte."""

    nbytes: int
    fields: tuple[Field, ...] = ()

    @property
    def is_plain(self) -> bool:
        return type(self) is Packing and not self.fields

    def pack(self, array: np.ndarray) -> np.ndarray:
        if not self.fields:
            return array.reshape(-1).view(np.uint8)
        memory = np.zeros(self.nbytes, np.uint8)
        for field in self.fields:
            field.view(memory)[...] = _member(array, field.path).reshape(field.shape)
        return memory

    def unpack(self, memory: np.ndarray, shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
        if not self.fields:
            return memory.view(dtype).reshape(shape)
        array = np.zeros(shape, dtype)
        for field in self.fields:
            member = _member(array, field.path)
            member[...] = field.view(memory).reshape(member.shape)
        return array

    def keep_surplus(self, array: np.ndarray, initial: np.ndarray) -> None:
        """Members that the shader lacks never went to the device, and are as they were."""
        if self.fields and array.dtype.names:
            for path in set(_paths(array.dtype)) - {field.path for field in self.fields}:
                _member(array, path)[...] = _member(initial, path)


@dataclass(frozen=True)
class RowPacking(Packing):
    """Each row of plain numbers fills one struct, member after member."""

    #: Where each of a row's numbers goes in the struct, counted in numbers.
    places: tuple[int, ...] = ()

    def pack(self, array: np.ndarray) -> np.ndarray:
        rows = array.reshape(-1, len(self.places))
        memory = np.zeros(self.nbytes, np.uint8)
        memory.view(array.dtype).reshape(len(rows), -1)[:, self.places] = rows
        return memory

    def unpack(self, memory: np.ndarray, shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
        structs = memory.view(dtype).reshape(math.prod(shape) // len(self.places), -1)
        return np.ascontiguousarray(structs[:, self.places]).reshape(shape)


def packing_for(shape: tuple[int, ...], dtype: np.dtype[Any], fields: Sequence[Field]) -> Packing:
    # Fields that differ only in their routes are equal, but deal a row out differently.
    return _packing_for(shape, dtype, tuple(fields), tuple(field.route for field in fields))


@functools.lru_cache(1024)
def _packing_for(shape: tuple[int, ...], dtype: np.dtype[Any], fields: Sequence[Field], _routes: object) -> Packing:
    # Stands in for a buffer that may exist only on the device, and takes no memory.
    array = np.broadcast_to(np.zeros((), dtype), shape)
    if array.size == 0:
        raise ShaderError("it is empty")
    if dtype.names:
        _check_members(dtype, fields)
    else:
        if wrong := [field for field in fields if field.dtype != dtype]:
            if len({field.dtype for field in fields}) > 1:
                raise ShaderError("its members differ in type, so it takes a structured array or a dict")
            raise ShaderError(f"its dtype is {dtype}, not {wrong[0].dtype}")
        if _fits_as_it_is(array, fields):
            return Packing(array.nbytes)
        if len(fields) > 1:
            return _by_rows(array, fields)
        fields = [replace(fields[0], path=())]
    closed = tuple(_closed(field, _member(array, field.path)) for field in fields)
    lengths = {now.shape[0] for before, now in zip(fields, closed, strict=True) if before.is_open}
    if len(lengths | ({array.size} if lengths and dtype.names and array.size > 1 else set())) > 1:
        raise ShaderError("the members of its array differ in length, or one has more numbers than the shader's")
    start, stride = open_array(fields) if lengths else (max(field.end for field in closed), 0)
    packing = Packing(start + sum(lengths) * stride, closed)
    return Packing(array.nbytes) if dtype.names and _lies_alike(array, packing) else packing


def open_array(fields: Sequence[Field]) -> tuple[int, int]:
    """The offset and stride of the block's runtime array."""
    first = min((field for field in fields if field.is_open), key=lambda field: field.offset)
    return first.offset, first.strides[0]


def _lies_alike(array: np.ndarray, packing: Packing) -> bool:
    """Whether numpy has put every member where the shader wants it, so that nothing needs moving."""
    if array.nbytes != packing.nbytes:
        return False
    for field in packing.fields:
        dtype, offset, steps = array.dtype, 0, [(array.size, array.itemsize)]
        for name in field.path:
            assert dtype.fields
            member, own_offset, *_ = dtype.fields[name]
            dtype, offset = member.base, offset + own_offset
            steps += [
                (length, math.prod(member.shape[at + 1 :]) * dtype.itemsize) for at, length in enumerate(member.shape)
            ]
        wanted = zip(field.shape, field.strides, strict=True)
        if offset != field.offset or [one for one in steps if one[0] > 1] != [one for one in wanted if one[0] > 1]:
            return False
    return True


def _rows(array: np.ndarray) -> list[int]:
    """The bytes of a row, along each axis but the first."""
    return [math.prod(array.shape[axis:]) * array.itemsize for axis in range(1, array.ndim)]


def _fits_as_it_is(array: np.ndarray, fields: Sequence[Field]) -> bool:
    rows = _rows(array)
    if not all(_is_row_major(field) and all(_keeps_whole(row, field) for row in rows) for field in fields):
        return False
    fixed_bytes = sum(field.nbytes for field in fields if not field.is_open)
    if not any(field.is_open for field in fields):
        is_shaped_alike = (
            len(fields) > 1 or array.ndim < 2 or len(fields[0].shape) < 2 or array.shape == fields[0].shape
        )
        return is_shaped_alike and array.nbytes == fixed_bytes == max(field.end for field in fields)
    start, stride = open_array(fields)
    if start != fixed_bytes or array.nbytes <= start or (array.nbytes - start) % stride:
        return False
    is_padded = sum(field.closed(1).nbytes for field in fields if field.is_open) < stride
    # Rows must be whole elements, and only a row for each element can spell padding out.
    rows = [row for row in rows if row > array.itemsize or is_padded]
    if stride in rows or stride == array.itemsize:
        return True
    # As many rows as an element has numbers are more likely one row for each of those.
    has_whole_rows = not start and bool(rows) and rows[-1] % stride == 0 and len(array) * array.itemsize != stride
    return not is_padded and (array.ndim == 1 or has_whole_rows)


def _keeps_whole(row: int, field: Field) -> bool:
    """Whether rows of so many bytes agree with a field's own axes. A transposed matrix's do not."""
    steps = [step for step in zip(field.shape, field.strides, strict=True) if step[0] not in (OPEN, 1)]
    size = field.dtype.itemsize
    if row == size or not steps or (field.is_open and row >= field.strides[0]):
        return True
    length, stride = steps[-1]
    if len(steps) > 1 and row < length * stride:
        return False
    if row < length * stride:
        return field.offset % row == 0 and length * stride % row == 0
    return all(outer % row == 0 or row % outer == 0 for _, outer in steps[:-1]) and (
        field.offset % row + (length - 1) * stride < row
    )


def _is_row_major(field: Field) -> bool:
    return list(field.strides) == sorted(field.strides, reverse=True)


def _by_rows(array: np.ndarray, fields: Sequence[Field]) -> Packing:
    is_open = fields[0].is_open
    element = [field.closed(1) for field in fields]
    count = sum(math.prod(field.shape) for field in element)
    hint = "a structured array or a dict is packed by name"
    if any(field.is_open != is_open for field in fields) or count > _LONGEST_ROW:
        raise ShaderError(f"shape {array.shape} does not fit; {hint}")
    endings: list[tuple[int, ...]] = [(count,)]
    if len(shapes := {field.shape[is_open:] for field in fields}) == 1:
        endings.append((len(fields), *shapes.pop()))
    is_row = any(array.shape[-len(ending) :] == ending for ending in endings)
    if not is_row or (array.ndim < 2 if is_open else array.size != count):
        fitting = f"(n, {count})" if is_open else f"({count},)"
        raise ShaderError(f"shape {array.shape} does not fit; {fitting} fills the members in order, and {hint}")
    places = tuple(
        offset // array.itemsize for _, offset in sorted(one for field in element for one in _numbers(field))
    )
    nbytes = open_array(fields)[1] * (array.size // count) if is_open else max(field.end for field in fields)
    return RowPacking(nbytes, (), places)


def _numbers(field: Field) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each number's place in the order of the source, and its offset."""
    for index in np.ndindex(field.shape):
        indices = iter(index)
        place = tuple(next(indices) if step is None else step for step in field.route)
        yield place, field.offset + sum(at * stride for at, stride in zip(index, field.strides, strict=True))


def _closed(field: Field, member: np.ndarray) -> Field:
    prefix = f"{field.name}: " if field.path else ""
    if member.dtype != field.dtype:
        raise ShaderError(f"{prefix}its dtype is {member.dtype}, not {field.dtype}")
    element = tuple(length for length in field.shape if length != OPEN)
    ends_alike = member.shape[max(0, member.ndim - len(element)) :] == element
    if field.is_open and ends_alike:
        return field.closed(member.size // math.prod(element))
    if not field.is_open and member.size == math.prod(element) and (ends_alike or member.ndim < 2 or len(element) < 2):
        return field
    fitting = ", ".join("n" if length == OPEN else str(length) for length in field.shape)
    fitting = f"({fitting}{',' * (len(field.shape) == 1)})" if fitting else "one number"
    raise ShaderError(f"{prefix}shape {member.shape} does not fit {field.type_text}, which takes {fitting}")


def _check_members(dtype: np.dtype[Any], fields: Sequence[Field]) -> None:
    given, wanted = set(_paths(dtype)), {field.path for field in fields}
    if missing := wanted - given:
        raise ShaderError(f"it lacks {_listed(missing) or 'a plain dtype'}")
    if surplus := {path for path in given - wanted if not path[-1].startswith(("_", "pad"))}:
        raise ShaderError(f"there is no member {_listed(surplus)}")


def needed(fields: Sequence[Field], dtype: np.dtype[Any]) -> Sequence[Field]:
    """Of a block of constants: those that are given, and those that the shader reads."""
    given = set(_paths(dtype))
    return fields if dtype.names is None else [field for field in fields if field.is_read or field.path in given]


def _paths(dtype: np.dtype[Any]) -> Iterator[tuple[str, ...]]:
    for name in dtype.names or ():
        inner = dtype[name].base
        yield from ((name, *rest) for rest in (_paths(inner) if inner.names is not None else [()]))


def _member(array: np.ndarray, path: tuple[str, ...]) -> np.ndarray:
    for name in path:
        array = array[name]
    return array


def _listed(paths: set[tuple[str, ...]]) -> str:
    return ", ".join(sorted(".".join(path) for path in paths))
