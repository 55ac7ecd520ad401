"""How much of the host's processors other programs took, which slows a software device as a regression would."""

import contextlib
import time

import psutil

#: The system counts in ticks of about 10 ms.
_LEAST_SECONDS = 0.05


def _own_seconds() -> float:
    """With the children that have ended, whose time would otherwise vanish."""
    this, total = psutil.Process(), 0.0
    for process in (this, *this.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def _others_seconds() -> float | None:
    try:
        times = psutil.cpu_times()
        # A guest's time is in `user` already.
        unused = sum(getattr(times, name, 0) for name in ("idle", "iowait", "guest", "guest_nice"))
        return sum(times) - unused - _own_seconds()
    except (OSError, psutil.Error):
        return None


class Contention:
    """Counts from when it is made."""

    def __init__(self) -> None:
        self._before, self._began = _others_seconds(), time.monotonic()

    def share(self) -> float | None:
        """From 0 to 1; None where the system does not tell."""
        seconds, now = time.monotonic() - self._began, _others_seconds()
        if now is None or self._before is None or seconds < _LEAST_SECONDS:
            return None
        return round(min(1, max(0, (now - self._before) / seconds / (psutil.cpu_count() or 1))), 3)
