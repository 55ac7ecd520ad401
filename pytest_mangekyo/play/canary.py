"""A frame that is played again now and then during a long window, and must come out the same every time."""

import datetime
import math
import time
from collections.abc import Callable, Sequence

from ..backend.protocol import Memory, contents
from ..errors import GpuError
from ..job.plan import TRANSFER_BYTES, ImageSpec, Resource
from ..text import counted

_PERIOD_SECONDS = 3.0
#: On a slow device it takes at most this share of the window.
_MOST_SHARE = 0.2


class Canary:
    def __init__(self, name: str, play: Callable[[], None], memory: Memory, compared: Sequence[Resource]) -> None:
        self._name, self._play, self._memory, self._compared = name, play, memory, compared
        self._began = time.perf_counter()
        self._next = math.inf
        self.checks = 0
        self._play_seconds = 0.0
        #: What each buffer held, less the zeros at its end. Only a storage image may start other than blank.
        self._starts = {one.id: self._start_of(one) for one in compared}
        self._first = self._output()

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._next

    def check(self) -> float:
        """Returns the seconds for which the device was busy with it."""
        now = self._output()
        if now != self._first:
            pairs = enumerate(zip(now, self._first, strict=True))
            wrong = [(offset, (found ^ first).bit_count()) for offset, (found, first) in pairs if found != first]
            bits, elapsed = sum(count for _, count in wrong), round(time.perf_counter() - self._began)
            raise GpuError(
                f"after {datetime.timedelta(seconds=elapsed)}, at {time.strftime('%Y-%m-%d %H:%M:%S')}, "
                f"{self._name} differs from its first run in {counted(bits, 'bit')}, "
                f"from byte {wrong[0][0]:,} on; it had been the same {self.checks:,} times"
            )
        self.checks += 1
        return self._play_seconds

    def _start_of(self, resource: Resource) -> bytes:
        if isinstance(resource, ImageSpec):
            return self._read(resource) if resource.is_storage and resource.geometry.samples == 1 else b""
        return self._read(resource).rstrip(b"\0")

    def _output(self) -> bytes:
        began = time.perf_counter()
        # Otherwise a device that stopped writing would pass on the bits of the last time.
        for buffer, start in self._starts.items():
            self._memory.clear(buffer)
            for offset in range(0, len(start), TRANSFER_BYTES):
                self._memory.write(buffer, offset, start[offset : offset + TRANSFER_BYTES])
        restored = time.perf_counter()
        self._play()
        self._play_seconds = time.perf_counter() - restored
        output = b"".join(map(self._read, self._compared))
        self._next = began + max(_PERIOD_SECONDS, (time.perf_counter() - began) / _MOST_SHARE)
        return output

    def _read(self, resource: Resource) -> bytes:
        return contents(self._memory, resource.id, resource.nbytes)
