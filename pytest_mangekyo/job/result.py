"""A job's buffers as they were when it ended."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import explains_itself
from ..measure.measurement import Measurement
from ..text import counted
from .arguments import Output
from .resources import Buffer, BufferPart, DataBuffer

__tracebackhide__ = explains_itself

#: Gives a view of the part of a buffer's contents that the test has asked for.
Cut = Callable[[np.ndarray], np.ndarray]
OnRead = Callable[[Buffer, str | None, np.ndarray, Cut], np.ndarray]


class Result:
    """Gives each buffer as an array: `result.name`, `result["name"]` or `result[buffer]`.

    An array of descriptors comes as a list.

    `frames` is the number of frames that led to this state, warm-up included. After timed frames, `seconds` is
    the median for one of them and `clock` is "gpu" or "wall".
    """

    # Or `in` and `for` would ask it for the buffers 0, 1, 2 and so on.
    __iter__ = None

    def __init__(
        self,
        frames: int,
        outputs: Mapping[str, Output],
        buffers: Iterable[Buffer],
        download: Callable[[Buffer], np.ndarray],
        on_read: OnRead,
        measurement: Measurement | None,
    ) -> None:
        self.frames = frames
        self._measurement = measurement
        self._is_fresh = False
        if measurement:
            self.seconds = measurement.timing.median
            self.clock = "wall" if measurement.timing.wall_clock_reason else "gpu"
        self._outputs = outputs
        # A buffer is fetched when it is asked for, or just before the device's copy changes.
        self._arrays: dict[Buffer, np.ndarray | None] = dict.fromkeys(buffers)
        self._download = download
        self._on_read = on_read

    def __getitem__(self, key: str | Buffer | BufferPart) -> Any:
        if isinstance(key, str) and key not in self._outputs and f"{key}[0]" in self._outputs:
            names = (f"{key}[{number}]" for number in itertools.count())
            return [self[name] for name in itertools.takewhile(self._outputs.__contains__, names)]
        buffer: Buffer | None
        if isinstance(key, Buffer | BufferPart):
            buffer, part = (key, None) if isinstance(key, Buffer) else (key._root, key)
        else:
            buffer, part = self._outputs.get(key, (None, None))
        if buffer is None or buffer not in self._arrays:
            raise KeyError(f"the job has no buffer {key!r}; it has {', '.join(self._outputs)}")
        if buffer._scratch:
            what = "a scratch buffer" if isinstance(buffer, DataBuffer) else "a depth of several samples"
            raise KeyError(f"{key!r} is {what}, which stays on the device: check it with another job")
        cut = buffer._shown if part is None else part._of
        return cut(self._on_read(buffer, key if isinstance(key, str) else None, self._fetch(buffer), cut))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            untimed = f"a result has {name} only after timed frames, and these were just run"
            raise AttributeError(untimed if name in ("seconds", "clock") else error.args[0]) from None

    def __repr__(self) -> str:
        return f"<Result of {counted(self.frames, 'frame')}>"

    def _fetch(self, buffer: Buffer) -> np.ndarray:
        array = self._arrays[buffer]
        if array is None:
            array = self._arrays[buffer] = self._download(buffer)
        return array


@dataclass(frozen=True)
class Versus:
    """`ratio` is the second job's speed over the first's, and `low` to `high` its 95% interval."""

    first: Result
    second: Result
    ratio: float
    low: float
    high: float
