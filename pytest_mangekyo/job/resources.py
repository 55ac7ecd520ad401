"""A buffer, described on the host. The device gets its copy when a job first needs it."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import ShaderError
from ..shader.layout import Field
from .packing import Packing, packing_for
from .plan import IMAGE_DTYPES

_ids = itertools.count()


class Buffer:
    """Device memory that jobs share, and that keeps its contents from run to run."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], initial: np.ndarray | None) -> None:
        self.shape = shape
        self.dtype = dtype
        self._initial = initial
        self._id = next(_ids)
        self._packing: Packing | None = None
        #: True for the private copy of an array argument, which every run starts afresh.
        self._restarts = False
        self._on_host = False
        self._is_image = False
        #: True if it is never to be fetched, not even to keep it from one test to the next.
        self._scratch = False
        #: The ids of the passes that its contents depend on.
        self._made_by: frozenset[int] = frozenset()

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"<Buffer {self.dtype} {self.shape}>"

    def _lay_out(self, fields: Sequence[Field]) -> None:
        if self._is_image:
            raise ShaderError("an image can be drawn into, but not bound to a shader")
        shape, dtype = self.shape, self.dtype
        if self._scratch and self._initial is None and fields[0].dtype != dtype and not dtype.names:
            # The host never sees its numbers, so each shader may take them for any type.
            shape, dtype = (self.nbytes // fields[0].dtype.itemsize,), fields[0].dtype
        self._keep_to(packing_for(shape, dtype, fields))

    def _keep_to(self, packing: Packing) -> None:
        if self._packing not in (None, packing):
            raise ShaderError("another job has already laid this buffer out with different offsets")
        self._packing = packing

    @property
    def _layout(self) -> Packing:
        assert self._packing, "only buffers that a job has bound reach the device"
        return self._packing


def buffer_of(array: np.ndarray, *, restarts: bool = False) -> Buffer:
    buffer = Buffer(array.shape, array.dtype, np.array(array, order="C"))
    buffer._restarts = restarts
    return buffer


def zeroed_buffer(shape: int | tuple[int, ...], dtype: DTypeLike) -> Buffer:
    lengths = tuple(map(operator.index, shape if isinstance(shape, tuple) else (shape,)))
    if any(length < 1 for length in lengths):
        raise ValueError(f"a buffer's lengths must be at least 1, not {lengths}")
    element = np.dtype(dtype)
    return Buffer(lengths + element.shape, element.base, None)


def blank_image(size: Sequence[int], dtype: DTypeLike) -> Buffer:
    if not isinstance(size, tuple | list) or len(size) != 2 or min(map(operator.index, size)) < 1:
        raise ValueError(f"an image's size is (width, height), each at least 1, not {size!r}")
    if np.dtype(dtype).name not in IMAGE_DTYPES:
        raise ValueError(f"an image's dtype is one of {', '.join(IMAGE_DTYPES)}, not {np.dtype(dtype)}")
    image = zeroed_buffer((size[1], size[0], 4), np.dtype(dtype).name)
    image._keep_to(Packing(image.nbytes))
    image._is_image = True
    return image
