"""Buffers, described on the host. The device gets its copy when a job first needs it."""

import hashlib
import itertools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import ShaderError
from ..process.copying import copy_bytes
from ..shader.layout import Field
from .packing import Packing, packing_for
from .plan import BufferSpec, Link, Resource
from .values import converted

_ids = itertools.count()


class Buffer(ABC):
    """Device memory that jobs share, and that keeps its contents from run to run: data, or an image."""

    #: True if it is never to be fetched, not even to keep it from one test to the next.
    _scratch = False

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], restarts: bool) -> None:
        self.shape = shape
        self.dtype = dtype
        self._id = next(_ids)
        #: None stands for what `_blank` gives.
        self._initial: np.ndarray | None = None
        #: True for one that a job made for itself, such as the copy of an array argument. Every run starts it afresh.
        self._restarts = restarts
        #: The passes that its contents depend on, a bit for each.
        self._made_by = 0
        #: The buffers whose addresses it holds, by the number that stands for each on the host.
        self._links: dict[int, BufferSlice] = {}
        #: Those of them that the device's copy may hold.
        self._sent_links: tuple[Link, ...] = ()
        #: What has been written from the host since it was last sent to a device.
        self._edits: list[tuple[BufferSlice, np.ndarray]] = []
        #: Counts the times that those were taken into `_initial`.
        self._edition = 0

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"<Buffer {self.dtype} {self.shape}>"

    @property
    @abstractmethod
    def _layout(self) -> Packing: ...

    @property
    @abstractmethod
    def _outlasts_a_test(self) -> bool:
        """Whether its contents are fetched when the device is emptied, to be put back later."""

    @abstractmethod
    def _described(self, name: str) -> Resource: ...

    def _blank(self) -> np.ndarray:
        return np.zeros(self.shape, self.dtype)

    def _edited(self) -> np.ndarray:
        contents = self._blank() if self._initial is None else self._initial.copy()
        for part, values in self._edits:
            part._of(contents)[...] = values
        return contents

    def _shown(self, contents: np.ndarray) -> np.ndarray:
        """What a result gives for the whole."""
        return contents


class BufferPart(ABC):
    """Some of a buffer or a texture."""

    _root: Buffer

    @property
    @abstractmethod
    def _is_all(self) -> bool:
        """Whether it leaves nothing of the root out."""

    @property
    def _is_plain(self) -> bool:
        """Whether it is the root itself."""
        return self._is_all

    @abstractmethod
    def _of(self, contents: np.ndarray) -> np.ndarray: ...


class DataBuffer(Buffer):
    """Numbers that shaders and copies address. `buffer[a:b]` and `buffer["member"]` are parts of it."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], restarts: bool = False) -> None:
        super().__init__(shape, dtype, restarts)
        self._packing: Packing | None = None
        self._on_host = False
        self._is_addressed = False

    def __getitem__(self, key: slice | int | str) -> "BufferSlice":
        return whole(self)[key]

    def view(self, dtype: DTypeLike) -> "BufferSlice":
        """The same bytes as another type, as with numpy."""
        return whole(self).view(dtype)

    def write(self, array: ArrayLike) -> None:
        """New contents, which the next run sees."""
        whole(self).write(array)

    @property
    def _layout(self) -> Packing:
        assert self._packing, "only buffers that a job has bound reach the device"
        return self._packing

    @property
    def _outlasts_a_test(self) -> bool:
        return not (self._restarts or self._scratch)

    def _described(self, name: str) -> BufferSpec:
        return BufferSpec(self._id, name, self._layout.nbytes, self._on_host, self._is_addressed)

    def _offer_address(self) -> None:
        self._is_addressed = True
        self._keep_to(self._packing or Packing(self.nbytes))

    def _keep_to(self, packing: Packing) -> None:
        if self._packing not in (None, packing):
            raise ShaderError("another job has already laid this buffer out with different offsets")
        self._packing = packing


@dataclass(frozen=True, repr=False)
class BufferSlice(BufferPart):
    """A run of a buffer's bytes, seen as an array, or one member of each of its elements."""

    _root: DataBuffer
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    #: In the bytes of the host's array.
    _start: int = 0
    _member: tuple[str, ...] = ()

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, key: slice | int | str) -> "BufferSlice":
        if isinstance(key, str):
            if key not in (self._stand_in.dtype.names or ()):
                raise KeyError(f"{self} has no member {key!r}")
            return BufferSlice(self._root, self.shape, self.dtype, self._start, (*self._member, key))
        if not self.shape or not isinstance(key, slice | int | np.integer):
            raise TypeError(f"a part of a buffer is a range of its first axis, a row or a member, not {key!r}")
        if not isinstance(key, slice) and not -self.shape[0] <= key < self.shape[0]:
            raise IndexError(f"{self} has no row {key}")
        rows = range(self.shape[0])[key]
        if isinstance(rows, range) and (not rows or (rows.step != 1 and len(rows) > 1)):
            raise ValueError(f"a part of a buffer has one or more elements with no gaps, which {key} does not give")
        first, lead = (rows.start, (len(rows),)) if isinstance(rows, range) else (rows, ())
        start = self._start + first * (self.nbytes // self.shape[0])
        return BufferSlice(self._root, lead + self.shape[1:], self.dtype, start, self._member)

    def view(self, dtype: DTypeLike) -> "BufferSlice":
        element = np.dtype(dtype)
        row = math.prod(self.shape[-1:]) * self.dtype.itemsize
        if self._member or element.hasobject or not element.itemsize or row % element.itemsize:
            raise ValueError(f"the rows of {self} are not whole elements of {element}")
        return BufferSlice(
            self._root, (*self.shape[:-1], row // element.itemsize, *element.shape), element.base, self._start
        )

    def write(self, array: ArrayLike) -> None:
        wanted = self._stand_in
        if isinstance(array, np.ndarray | list) and (held := np.asarray(array)).dtype.hasobject:
            array, links = with_tokens(held)
            self._root._links |= links
        values = np.array(array) if isinstance(array, np.ndarray) else converted(array, wanted.dtype)
        if values.dtype != wanted.dtype or values.shape not in (wanted.shape, ()):
            raise ValueError(f"{self} takes {wanted.dtype} {wanted.shape}, not {values.dtype} {values.shape}")
        self._root._edits = [*([] if self._is_all else self._root._edits), (self, values)]

    def __repr__(self) -> str:
        return f"<Buffer {self._stand_in.dtype} {self._stand_in.shape}>"

    @property
    def _is_all(self) -> bool:
        return self.nbytes == self._root.nbytes and not self._member

    @property
    def _is_plain(self) -> bool:
        return self._is_all and (self.shape, self.dtype) == (self._root.shape, self._root.dtype)

    @property
    def _stand_in(self) -> np.ndarray:
        return self._chosen(np.broadcast_to(np.zeros((), self.dtype), self.shape))

    def _chosen(self, elements: np.ndarray) -> np.ndarray:
        for name in self._member:
            elements = elements[name]
        return elements

    def _of(self, contents: np.ndarray) -> np.ndarray:
        return self._chosen(np.ndarray(self.shape, self.dtype, contents.reshape(-1).view(np.uint8), self._start))

    def _lay_out(self, fields: Sequence[Field] | None) -> tuple[int, int]:
        """As a block with these fields, or else as plain bytes. Returns its offset and size on the device."""
        root, shape, dtype = self._root, self.shape, self.dtype
        if self._member:
            raise ShaderError("one member of a buffer can only be a vertex input")
        if fields and root._scratch and root._initial is None and fields[0].dtype != dtype and not dtype.names:
            # The host never sees its numbers, so each shader may take them for any type.
            shape, dtype = (self.nbytes // fields[0].dtype.itemsize,), fields[0].dtype
        packing = Packing(self.nbytes) if fields is None else packing_for(shape, dtype, fields)
        if packing.is_plain:
            root._keep_to(Packing(root.nbytes))
        elif self == whole(root):
            root._keep_to(packing)
        elif fields and (dtype, shape[1:]) == (root.dtype, root.shape[1:]) and all(one.is_open for one in fields):
            root._keep_to(packing_for(root.shape, dtype, fields))
        else:
            raise ShaderError("the shader pads these elements, so a view must spell the padding out")
        return self._span

    @property
    def _span(self) -> tuple[int, int]:
        """Its offset and size on the device, where padding has grown all elements alike."""
        stored, held = self._root._layout.nbytes, self._root.nbytes
        return self._start * stored // held, self.nbytes * stored // held

    @property
    def _token(self) -> int:
        """Stands for its address on the host. No other number in a buffer is likely to equal it."""
        return int.from_bytes(hashlib.blake2b(repr((self._root._id, self._start)).encode(), digest_size=8).digest())

    @property
    def _link(self) -> Link:
        return Link(self._token, self._root._id, self._span[0])


def whole(buffer: Buffer | BufferPart) -> BufferSlice:
    if isinstance(buffer, BufferSlice):
        return buffer
    if not isinstance(buffer, DataBuffer):
        raise ShaderError("an image can be drawn into, but not bound as a buffer")
    return BufferSlice(buffer, buffer.shape, buffer.dtype)


def with_tokens(array: np.ndarray) -> tuple[np.ndarray, dict[int, BufferSlice]]:
    """Turns the buffers in an array of objects, or in such members, into the numbers that stand for their addresses."""
    links: dict[int, BufferSlice] = {}
    if not array.dtype.hasobject:
        return array, links
    if array.dtype.names:
        members = {name: with_tokens(array[name]) for name in array.dtype.names}
        record = np.zeros(
            array.shape, [(name, one.dtype, one.shape[array.ndim :]) for name, (one, _) in members.items()]
        )
        for name, (member, own_links) in members.items():
            record[name] = member
            links |= own_links
        return record, links
    tokens = np.zeros(array.shape, np.uint64)
    for place, item in np.ndenumerate(array):
        if isinstance(item, DataBuffer | BufferSlice):
            tokens[place] = token = whole(item)._token
            links[token] = whole(item)
        elif item is not None:
            raise ShaderError(f"an array of objects holds buffers, or None for a null address, not {item!r:.60}")
    return tokens, links


def copy_of(array: np.ndarray) -> np.ndarray:
    """In C order."""
    if array.nbytes < 1 << 20 or not array.flags.c_contiguous or array.dtype.hasobject:
        return np.array(array, order="C")
    copy = np.empty(array.shape, array.dtype)
    copy_bytes(*(np.asarray(one).reshape(-1).view(np.uint8).data for one in (copy, array)))
    return copy


def buffer_of(array: np.ndarray, *, restarts: bool = False) -> DataBuffer:
    array, links = with_tokens(array)
    buffer = DataBuffer(array.shape, array.dtype, restarts)
    buffer._initial, buffer._links = copy_of(array), links
    return buffer


def zeroed_buffer(shape: int | tuple[int, ...], dtype: DTypeLike) -> DataBuffer:
    lengths = tuple(map(operator.index, shape if isinstance(shape, tuple) else (shape,)))
    if any(length < 1 for length in lengths):
        raise ValueError(f"a buffer's lengths must be at least 1, not {lengths}")
    element = np.dtype(dtype)
    return DataBuffer(lengths + element.shape, element.base)
