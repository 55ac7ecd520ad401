"""The one stream that all work goes through, and its clock."""

import ctypes
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from ..watchdog import Watchdog
from .driver import DriverRefusal, call, cu

TICK_SECONDS = 1e-9
#: CUDA has no wait with a limit.
_NAP_SECONDS = 1e-4


class Stream:
    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self.handle = call("cuStreamCreate", cu.CUstream_flags.CU_STREAM_NON_BLOCKING)
        #: After a fault or a hang, nothing more can be asked of the card.
        self.has_failed = False
        self._anchor, self._anchor_tick = event(), 0
        call("cuEventRecord", self._anchor, self.handle)
        self.heartbeat = watchdog.heartbeat

    def finish(self, what: str) -> None:
        self._wait(what, lambda: cu.cuStreamQuery(self.handle))

    def wait(self, what: str, done: Any) -> tuple[float | None, float]:
        return self._wait(what, lambda: cu.cuEventQuery(done))

    def flush_prints(self) -> None:
        """The driver prints for its kernels only in a blocking wait, which is safe once they have ended or failed."""
        cu.cuStreamSynchronize(self.handle)
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)

    def ticks(self, marks: Sequence[Any], done: Any) -> tuple[list[int], Any]:
        """It keeps `done`, and gives back another event for it.

        CUDA tells only the time between two events, as a float32, so each submission is measured from the last.
        """

        def between(earlier: Any, later: Any) -> int:
            return round(call("cuEventElapsedTime", earlier, later) * 1e-3 / TICK_SECONDS)

        first = self._anchor_tick + between(self._anchor, marks[0])
        *ticks, self._anchor_tick = (first + between(marks[0], mark) for mark in (*marks, done))
        spare, self._anchor = self._anchor, done
        return ticks, spare

    def _wait(self, what: str, query: Callable[[], Sequence[Any]]) -> tuple[float | None, float]:
        def is_done(patience: float) -> bool:
            until = time.perf_counter() + patience
            while (status := query()[0]) == cu.CUresult.CUDA_ERROR_NOT_READY:
                if time.perf_counter() >= until:
                    return False
                time.sleep(_NAP_SECONDS)
            if status:
                # A failed assert says where it stands.
                self.flush_prints()
                raise DriverRefusal("", status.name).about(what)
            return True

        self.has_failed = True
        seen = self._watchdog.wait(what, is_done)
        self.has_failed = False
        return seen


def event() -> Any:
    return call("cuEventCreate", 0)
