"""OpenGL records nothing, so a submission is a list of calls that is made once and played often."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from ...errors import GpuError
from ...measure.clock import Reading
from ..watchdog import Watchdog
from .api import Call, asked, gl, raise_errors
from .khronos import GL

#: Between so many calls the watchdog gets its turn, since a driver may do the work inside them, or make them wait.
_CALLS_AT_ONCE = 16


class Fence:
    """Behind all that has been called so far, which it sends off."""

    def __init__(self) -> None:
        self._sync = gl.FenceSync(GL.SYNC_GPU_COMMANDS_COMPLETE, 0)
        gl.Flush()

    def wait(self, watchdog: Watchdog, what: str) -> tuple[float | None, float]:
        seen = watchdog.wait(what, self._is_done)
        gl.DeleteSync(self._sync)
        raise_errors()
        return seen

    def _is_done(self, patience: float) -> bool:
        status = gl.ClientWaitSync(self._sync, 0, round(patience * 1e9))
        if status not in (GL.ALREADY_SIGNALED, GL.CONDITION_SATISFIED, GL.TIMEOUT_EXPIRED):
            raise_errors()
            raise GpuError("glClientWaitSync failed: the device was lost")
        return bool(status != GL.TIMEOUT_EXPIRED)


class OpenGlSubmission:
    def __init__(self, watchdog: Watchdog, what: str, calls: Sequence[Call], timestamps: Sequence[int]) -> None:
        self._watchdog, self._what, self._timestamps = watchdog, what, timestamps
        # A frame's calls come again with every frame.
        ready = {id(call): partial(call[0], *call[1:]) for call in calls}
        starts = range(0, len(calls), _CALLS_AT_ONCE)
        self._runs: list[list[Callable[[], object]]] = [
            [ready[id(call)] for call in calls[start : start + _CALLS_AT_ONCE]] for start in starts
        ]
        self._submitted = self._still_calling = 0.0

    def submit(self) -> None:
        watchdog = self._watchdog
        self._submitted = time.perf_counter()
        for run in self._runs:
            self._still_calling = time.perf_counter()
            for call in run:
                call()
            watchdog.heartbeat()
            if time.perf_counter() - self._submitted > watchdog.timeout:
                raise watchdog.overdue(self._what)
        self._fence = Fence()

    def wait(self) -> Reading:
        last_seen_running, seen_done = self._fence.wait(self._watchdog, self._what)
        # The work had not ended before its last calls were made, which is all that a software driver lets us see.
        ticks = [asked(gl.GetQueryObjectui64v, query, GL.QUERY_RESULT, letter="Q") for query in self._timestamps]
        return Reading(self._submitted, last_seen_running or self._still_calling, seen_done, ticks or None)
