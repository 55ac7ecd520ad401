"""Shows how far a long case has come, and how long it and the run have left."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import pytest

from ..measure.key import workload_key
from ..measure.schedule import Progress, Pulse
from ..measure.titles import title_of
from ..text import printable
from ..units import duration_text
from .items import CASE, CPU, CUDA, DEVICE, SCORES, is_worker, parameters, uses

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.5
#: Where a line cannot be redrawn, as in a CI log.
_LINE_SECONDS = 10.0
#: A device reports more often than this while it works, so after that the test's own code is running.
_STALE_SECONDS = 2.0
_CASES_FOR_AN_ESTIMATE = 3
#: Scrolls if need be, saves the cursor, and clears the line below it. pytest's own line may leave no room.
_TO_NEXT_LINE, _BACK = "\x1bD\x1bM\x1b7\x1b[B\r\x1b[K", "\x1b8"


class CaseClock:
    """What is known of one case's progress, as text."""

    def __init__(self, now: float) -> None:
        self.started = self._heard = now
        self._latest = Progress("running")
        #: When this phase was first heard of, and its share then.
        self._first = (now, 0.0)

    def hear(self, progress: Progress, now: float) -> None:
        if progress.phase != self._latest.phase or (progress.share or 0) < (self._latest.share or 0):
            self._first = (now, progress.share or 0)
        self._latest, self._heard = progress, now

    def text(self, now: float) -> str:
        progress, elapsed = self._latest, duration_text(now - self.started)
        if now - self._heard > _STALE_SECONDS and not progress.is_blocked and not self._has_time_left(now):
            progress = Progress("running")
        # At 100% it is waiting for its last round, however long that takes.
        if progress.share is None or progress.share >= 1:
            return f"{progress.phase}, {elapsed}"
        left = f", {duration_text(max(1, self._end - now))} left" if self._has_time_left(now) else ""
        return f"{progress.phase} {int(100 * progress.share)}%, {elapsed}{left}"

    def _has_time_left(self, now: float) -> bool:
        return self._end > now

    @property
    def _end(self) -> float:
        """When the phase ends, at its pace so far; 0 if that is not known."""
        (since, first), share = self._first, self._latest.share or 0
        if share <= first or self._heard - since < _REDRAW_SECONDS:
            return 0
        return self._heard + (self._heard - since) * (1 - share) / (share - first)


class ProgressDisplay:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._name = ""
        self._clock = CaseClock(time.monotonic())
        self._last_line = 0.0
        self._cases, self._done, self._seconds_done = 0, 0, 0.0
        #: The terminal, whatever pytest captures meanwhile.
        self._screen: int | None = None
        self._is_drawn = False
        self._drawing = threading.Lock()
        self._ticking: tuple[threading.Thread, threading.Event] | None = None
        #: If it is set, each second of a score gets a line that stays.
        self.pulse_text: Callable[[Pulse], str] | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if is_worker(self._config):
            return
        self._cases = len(session.items)
        if terminal and terminal.isatty and os.environ.get("TERM") != "dumb" and self._screen is None:
            with self._uncaptured(), contextlib.suppress(OSError):
                self._screen = os.dup(sys.stdout.fileno())
                self._config.add_cleanup(self._close)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Any:
        self._start(item)
        return (yield)

    def _start(self, item: pytest.Item) -> None:
        self._stop()
        self._name, self._clock = _name_of(item), CaseClock(time.monotonic())
        self._last_line = self._clock.started
        # Under -s it would write into what the test prints or asks.
        is_captured = self._config.getoption("capture", "no") in ("fd", "sys")
        if self._screen is not None and is_captured and uses(item, DEVICE, SCORES, CPU, CUDA):
            ended = threading.Event()
            self._ticking = (threading.Thread(target=self._tick, args=[ended], daemon=True), ended)
            self._ticking[0].start()

    def show(self, progress: Progress) -> None:
        if progress.pulse:
            self._show_pulse(progress.pulse)
            return
        now = time.monotonic()
        with self._drawing:
            self._clock.hear(progress, now)
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        is_wanted = progress.is_blocked or self._config.get_verbosity() >= 0
        if self._screen is not None:
            if not self._ticking:
                self._redraw()
        elif terminal and is_wanted and now - self._last_line >= _LINE_SECONDS:
            self._last_line = now
            self._log(terminal, f"{self._name}: {self._text(now)}")

    def _show_pulse(self, pulse: Pulse) -> None:
        if self.pulse_text and (terminal := self._config.pluginmanager.get_plugin("terminalreporter")):
            self._last_line = time.monotonic()
            with self._drawing:
                if self._is_drawn:
                    self._draw("")
                self._log(terminal, self.pulse_text(pulse))

    def _clear(self) -> None:
        with self._drawing:
            if self._is_drawn:
                self._draw("")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (report.when == "setup" and report.passed):
            # A subtest has a context, and its test goes on.
            self._clear() if hasattr(report, "context") else self._stop()
        if not hasattr(report, "context"):
            self._seconds_done += report.duration
            self._done += report.when == "teardown"

    @pytest.hookimpl(tryfirst=True)
    def pytest_enter_pdb(self) -> None:
        self._stop()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Any:
        try:
            return (yield)
        finally:
            self._stop()

    def _text(self, now: float) -> str:
        text, later = self._clock.text(now), self._cases - self._done - 1
        if later < 1 or self._done < _CASES_FOR_AN_ESTIMATE:
            return text
        usual = self._seconds_done / self._done
        spent = now - self._clock.started
        left = later * (self._seconds_done + max(usual, spent)) / (self._done + 1) + max(0, usual - spent)
        return f"{text} (the run: about {duration_text(max(1, left))} left)"

    def _tick(self, ended: threading.Event) -> None:
        """The device is silent while a test works out its reference, which can take most of the time."""
        while not ended.wait(_REDRAW_SECONDS):
            self._redraw()

    def _stop(self) -> None:
        if self._ticking:
            (thread, ended), self._ticking = self._ticking, None
            ended.set()
            thread.join()
        self._clear()

    def _close(self) -> None:
        self._stop()
        if self._screen is not None:
            os.close(self._screen)
            self._screen = None

    def _redraw(self) -> None:
        with self._drawing:
            if (now := time.monotonic()) - self._clock.started >= _QUIET_SECONDS:
                self._draw(f"{self._text(now)}: {self._name}")

    def _draw(self, text: str) -> None:
        """Leaves the cursor where pytest expects it."""
        assert self._screen is not None
        self._is_drawn = bool(text)
        # After a hang-up there is no terminal.
        with contextlib.suppress(OSError):
            room = (os.get_terminal_size(self._screen).columns or 80) - 1
            shown = text if len(text) <= room else f"{text[: room - 3]}..."
            os.write(self._screen, f"{_TO_NEXT_LINE}{shown}{_BACK}".encode("ascii", "replace"))

    def _log(self, terminal: Any, line: str) -> None:
        with self._uncaptured():
            if is_worker(self._config):
                print(f"\n{line}", file=sys.stderr, flush=True)
            else:
                terminal.write_line(line)
                terminal.flush()

    def _uncaptured(self) -> contextlib.AbstractContextManager[None]:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else contextlib.nullcontext()


def _name_of(item: pytest.Item) -> str:
    if not (case := parameters(item).get(CASE)):
        return printable(item.name)
    title = title_of(workload_key(case.contract, case.tier, case.values_text, "", (), ""))
    return printable(" on ".join(filter(None, (title, getattr(parameters(item).get(DEVICE), "id", "")))))


PROGRESS = pytest.StashKey[ProgressDisplay]()
