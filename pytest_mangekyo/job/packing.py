"""Between numpy arrays and the bytes that a shader's block expects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.layout import OPEN, Field


@dataclass(frozen=True)
class Packing:
    """How an array lies in a buffer: field by field, or byte for byte if there are no fields."""

    nbytes: int
    fields: tuple[Field, ...] = ()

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


def declared(fields: Sequence[Field]) -> str:
    return ", ".join(f"{field.name}: {field.type_text}" if field.path else field.type_text for field in fields)


def inside(fields: Sequence[Field], member: str) -> tuple[Field, ...]:
    return tuple(replace(field, path=field.path[1:]) for field in fields if field.path[:1] == (member,))


def converted(value: Any, dtype: np.dtype[Any]) -> np.ndarray:
    """Numbers in the shader's type. Rounding a float is fine; losing a fraction or overflowing is not."""
    try:
        given = np.asarray(value)
    except ValueError:
        raise ShaderError(f"{value!r} is not a regular array") from None
    if given.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
        raise ShaderError(f"the shader takes {dtype}, not {_brief(value)}")
    with np.errstate(over="ignore"):
        result = given.astype(dtype)
    fits = np.isfinite(result) == np.isfinite(given) if dtype.kind == "f" else result == given
    if not np.all(fits):
        raise ShaderError(f"{_brief(value)} is out of the range of {dtype}")
    return result


def as_array(value: Any, fields: Sequence[Field], *, convert_arrays: bool) -> np.ndarray:
    """Turns dicts, lists of dicts and Python numbers into an array of the fields' types."""
    if isinstance(value, Mapping):
        members = {}
        for name, part in value.items():
            if not (own := inside(fields, name)):
                raise ShaderError(f"there is no member {name!r}")
            try:
                members[name] = as_array(part, own, convert_arrays=convert_arrays)
            except ShaderError as error:
                raise ShaderError(f"{name}: {error}") from None
        record = np.zeros((), [(name, part.dtype, part.shape) for name, part in members.items()])
        for name, part in members.items():
            record[name] = part
        return record
    if isinstance(value, list | tuple) and value and all(isinstance(part, Mapping) for part in value):
        records = [as_array(dict(sorted(part.items())), fields, convert_arrays=convert_arrays) for part in value]
        if len({record.dtype for record in records}) > 1:
            raise ShaderError("the dicts in the list do not all have the same members")
        return np.stack(records)
    if isinstance(value, np.ndarray) and (value.dtype.names or not convert_arrays):
        return value
    return converted(value, fields[0].dtype)


def packing_for(shape: tuple[int, ...], dtype: np.dtype[Any], fields: Sequence[Field]) -> Packing:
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
            raise ShaderError(f"shape {shape} does not fit; a structured array or a dict is packed by name")
        fields = [replace(fields[0], path=())]
    closed = tuple(_closed(field, _member(array, field.path)) for field in fields)
    lengths = {now.shape[0] for before, now in zip(fields, closed, strict=True) if before.is_open}
    if len(lengths) > 1:
        raise ShaderError("the members of its array differ in length")
    if not lengths:
        return Packing(max(field.end for field in closed), closed)
    start, stride = open_array(fields)
    return Packing(start + lengths.pop() * stride, closed)


def open_array(fields: Sequence[Field]) -> tuple[int, int]:
    """The offset and stride of the block's runtime array."""
    first = min((field for field in fields if field.is_open), key=lambda field: field.offset)
    return first.offset, first.strides[0]


def _fits_as_it_is(array: np.ndarray, fields: Sequence[Field]) -> bool:
    if not all(_is_row_major(field) for field in fields):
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
    rows = [math.prod(array.shape[axis:]) * array.itemsize for axis in range(1, array.ndim)]
    is_padded = sum(field.closed(1).nbytes for field in fields if field.is_open) < stride
    # Rows must be whole elements, and only rows can spell padding out.
    return stride in rows or stride == array.itemsize or not (rows or is_padded)


def _is_row_major(field: Field) -> bool:
    return list(field.strides) == sorted(field.strides, reverse=True)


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
    raise ShaderError(f"{prefix}shape {member.shape} does not fit {field.type_text}")


def _check_members(dtype: np.dtype[Any], fields: Sequence[Field]) -> None:
    given, wanted = set(_paths(dtype)), {field.path for field in fields}
    if missing := wanted - given:
        raise ShaderError(f"it lacks {_listed(missing) or 'a plain dtype'}")
    if surplus := {path for path in given - wanted if not path[-1].startswith(("_", "pad"))}:
        raise ShaderError(f"there is no member {_listed(surplus)}")


def _paths(dtype: np.dtype[Any]) -> Iterator[tuple[str, ...]]:
    for name in dtype.names or ():
        inner = dtype[name].base
        yield from ((name, *rest) for rest in (_paths(inner) if inner.names else [()]))


def _member(array: np.ndarray, path: tuple[str, ...]) -> np.ndarray:
    for name in path:
        array = array[name]
    return array


def _listed(paths: set[tuple[str, ...]]) -> str:
    return ", ".join(sorted(".".join(path) for path in paths))


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
