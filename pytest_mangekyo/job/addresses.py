"""Buffers that a shader reaches by their device address.

On the host a token stands for each address. The tokens are exchanged for addresses on the way to the device.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.access import Access
from ..shader.layout import Field, contents
from .resources import BufferSlice, DataBuffer, buffer_of, whole, with_tokens
from .values import about, as_array


class Addresses:
    """Those of one pass."""

    def __init__(self, further_on: Access) -> None:
        """`further_on` is what the shader does through addresses that it finds through others."""
        self._further_on = further_on
        self.links: dict[int, BufferSlice] = {}
        self.reached: dict[BufferSlice, Access] = {}
        #: What was given for each field, by the field's path.
        self.named: dict[str, BufferSlice] = {}
        self.arrays: dict[DataBuffer, np.ndarray] = {}
        #: The buffers that may hold addresses, with what the shader takes each for.
        self.tables: list[tuple[BufferSlice, Sequence[Field]]] = []

    def array(self, value: Any, fields: Sequence[Field], *, convert_arrays: bool, path: str = "") -> np.ndarray:
        array, links = with_tokens(
            as_array(value, fields, convert_arrays=convert_arrays, address=self._tokens, path=path)
        )
        self.links |= links
        return array

    def buffer(self, value: Any, fields: Sequence[Field], path: str) -> DataBuffer:
        """One of its own for the pass, which starts every run afresh."""
        may_point = any(map(_may_hold_one, fields))
        is_ready = type(value) is np.ndarray and not (may_point or value.dtype.hasobject)
        array = value if is_ready else self.array(value, fields, convert_arrays=False, path=path)
        buffer = buffer_of(array, restarts=True)
        if may_point:
            buffer._links = dict(self.links)
        if isinstance(value, np.ndarray):
            self.arrays[buffer] = value
        return buffer

    def follow(self, part: BufferSlice, fields: Sequence[Field], is_further_on: bool = False) -> None:
        """Lays out all that a buffer points to, and notes what the shader does to it."""
        root = part._root
        if not (root._links or any(field.target for field in fields)):
            return
        self.tables.append((part, fields))
        if root._initial is not None or root._edits:
            offset, size = part._span
            memory = root._layout.pack(root._edited())[offset : offset + size]
            root._links = self.found_in(memory, fields, root._links, is_further_on) | root._links
        for other in root._links.values():
            if other not in self.reached:
                self._reach(other, None, Access.BOTH)

    def found_in(
        self, memory: np.ndarray, fields: Sequence[Field], known: Mapping[int, BufferSlice], is_further_on: bool = False
    ) -> dict[int, BufferSlice]:
        found = {}
        for field in filter(_may_hold_one, fields):
            if field.is_open:
                field = field.closed((memory.size - field.closed(1).end) // field.strides[0] + 1)
            for token in np.unique(np.ascontiguousarray(field.view(memory)).reshape(-1).view(np.uint64)).tolist():
                with about(field.name):
                    if token in known:
                        found[token] = known[token]
                        access = self._further_on if is_further_on else field.through
                        self._reach(known[token], field.target and contents(field.target()), access)
                    elif token and field.target:
                        raise ShaderError("it is a device address: give it a gpu.buffer, an array, or None")
        return found

    def _reach(self, part: BufferSlice, fields: Sequence[Field] | None, access: Access) -> None:
        is_new = part not in self.reached
        self.reached[part] = self.reached.get(part, Access.NONE) | access
        if fields is not None:
            part._lay_out(fields)
        part._root._offer_address()
        if is_new:
            self.follow(part, fields or (), is_further_on=True)

    def _tokens(self, value: Any, field: Field, path: str) -> np.ndarray | None:
        is_pair = field.dtype == np.uint32 and field.shape[-1:] == (2,)
        if isinstance(value, list | tuple) and len(field.shape) > is_pair and (field.target or _has_buffers(value)):
            return np.array([self._tokens(part, _element(field), f"{path}[{at}]") for at, part in enumerate(value)])
        if isinstance(value, DataBuffer | BufferSlice):
            if not _may_hold_one(field):
                raise ShaderError(f"it takes {field.type_text}, and a gpu.buffer must be a whole block or an address")
            part = whole(value)
        elif not field.target or (field.shape and not isinstance(value, Mapping)) or isinstance(value, int):
            return np.zeros((), np.uint64) if value is None and field.dtype == np.uint64 else None
        elif value is None:
            return np.zeros((), np.uint64)
        else:
            part = whole(self.buffer(value, contents(field.target()), path))
        self.links[part._token] = self.named[path] = part
        token = np.array(part._token, np.uint64)
        return token.reshape(1).view(np.uint32) if is_pair else token


def _may_hold_one(field: Field) -> bool:
    """A pointer, or a number that the shader makes one of."""
    return field.dtype == np.uint64 or (field.dtype == np.uint32 and field.shape[-1:] == (2,))


def _has_buffers(value: Sequence[Any]) -> bool:
    return any(isinstance(part, DataBuffer | BufferSlice) for part in value)


def _element(field: Field) -> Field:
    return Field((), field.dtype, 0, field.shape[1:], field.strides[1:], target=field.target)
