"""Waits for a device without going silent, and not for ever."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import GpuError

_SLICE_SECONDS = 0.05


@dataclass(frozen=True)
class Watchdog:
    timeout: float
    #: Tells the parent that this process is alive. Call it during anything slow.
    heartbeat: Callable[[], None]
    #: For so long it asks again and again, since a thread that sleeps takes longer to wake than short work to end.
    polling_seconds: float = 0.0

    def wait(self, what: str, is_done: Callable[[float], bool]) -> tuple[float | None, float]:
        """`is_done` blocks for at most so many seconds. Returns when the work was last seen running, and done."""
        began = asked = time.perf_counter()
        last_seen_running, patience = None, 0.0
        while True:
            has_ended, now = is_done(patience), time.perf_counter()
            if not has_ended and now - began < self.polling_seconds:
                last_seen_running, asked = asked, now
                continue
            self.heartbeat()
            if has_ended:
                return last_seen_running, now
            if now - began > self.timeout:
                raise self.overdue(what)
            last_seen_running, patience, asked = asked + patience, _SLICE_SECONDS, time.perf_counter()

    def overdue(self, what: str) -> GpuError:
        return GpuError(f"{what} did not finish within {self.timeout:g} s (--gpu-timeout)")
