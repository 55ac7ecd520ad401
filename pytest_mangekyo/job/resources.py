"""Buffers and images, described on the host. The device gets its copy when a job first needs it."""

import itertools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import ShaderError
from ..shader.layout import Field
from .packing import Packing, packing_for
from .plan import IMAGE_DTYPES, BufferSpec, ImageSpec, Resource

_ids = itertools.count()


class Buffer(ABC):
    """Device memory that jobs share, and that keeps its contents from run to run: data, or an image."""

    #: True if it is never to be fetched, not even to keep it from one test to the next.
    _scratch = False

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], restarts: bool) -> None:
        self.shape = shape
        self.dtype = dtype
        self._id = next(_ids)
        #: None stands for zeros.
        self._initial: np.ndarray | None = None
        #: True for one that a job made for itself, such as the copy of an array argument. Every run starts it afresh.
        self._restarts = restarts
        #: The passes that its contents depend on, a bit for each.
        self._made_by = 0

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


class DataBuffer(Buffer):
    """Numbers that shaders and copies address."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], restarts: bool = False) -> None:
        super().__init__(shape, dtype, restarts)
        self._packing: Packing | None = None
        self._on_host = False

    @property
    def _layout(self) -> Packing:
        assert self._packing, "only buffers that a job has bound reach the device"
        return self._packing

    @property
    def _outlasts_a_test(self) -> bool:
        return not (self._restarts or self._scratch)

    def _described(self, name: str) -> BufferSpec:
        return BufferSpec(self._id, name, self._layout.nbytes, self._on_host)

    def _lay_out(self, fields: Sequence[Field]) -> None:
        shape, dtype = self.shape, self.dtype
        if self._scratch and self._initial is None and fields[0].dtype != dtype and not dtype.names:
            # The host never sees its numbers, so each shader may take them for any type.
            shape, dtype = (self.nbytes // fields[0].dtype.itemsize,), fields[0].dtype
        self._keep_to(packing_for(shape, dtype, fields))

    def _keep_to(self, packing: Packing) -> None:
        if self._packing not in (None, packing):
            raise ShaderError("another job has already laid this buffer out with different offsets")
        self._packing = packing


class Image(Buffer):
    """Rows of RGBA pixels, which draws fill."""

    def __init__(self, size: Sequence[int], dtype: DTypeLike, restarts: bool = False) -> None:
        if not isinstance(size, tuple | list) or len(size) != 2 or min(map(operator.index, size)) < 1:
            raise ValueError(f"an image's size is (width, height), each at least 1, not {size!r}")
        if np.dtype(dtype).name not in IMAGE_DTYPES:
            raise ValueError(f"an image's dtype is one of {', '.join(IMAGE_DTYPES)}, not {np.dtype(dtype)}")
        self._size = width, height = int(size[0]), int(size[1])
        super().__init__((height, width, 4), np.dtype(np.dtype(dtype).name), restarts)

    @property
    def _layout(self) -> Packing:
        return Packing(self.nbytes)

    @property
    def _outlasts_a_test(self) -> bool:
        return False

    def _described(self, name: str) -> ImageSpec:
        return ImageSpec(self._id, name, self.nbytes, self._size, self.dtype.name)


def as_data(buffer: Buffer) -> DataBuffer:
    if not isinstance(buffer, DataBuffer):
        raise ShaderError("an image can be drawn into, but not bound to a shader")
    return buffer


def buffer_of(array: np.ndarray, *, restarts: bool = False) -> DataBuffer:
    buffer = DataBuffer(array.shape, array.dtype, restarts)
    buffer._initial = np.array(array, order="C")
    return buffer


def zeroed_buffer(shape: int | tuple[int, ...], dtype: DTypeLike) -> DataBuffer:
    lengths = tuple(map(operator.index, shape if isinstance(shape, tuple) else (shape,)))
    if any(length < 1 for length in lengths):
        raise ValueError(f"a buffer's lengths must be at least 1, not {lengths}")
    element = np.dtype(dtype)
    return DataBuffer(lengths + element.shape, element.base)
