"""Shows how far a long case has come, and how long it and the run have left."""

import contextlib
import math
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import pytest

from ..measure.key import ScoreKey, workload_key
from ..measure.schedule import Progress, Pulse
from ..measure.titles import titles_of
from ..text import printable
from .items import CASE, CPU, CUDA, DEVICE, SCORES, is_worker, parameters, uses
from .time_left import CaseClock, Likeness, RunClock

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.5
#: Where a line cannot be redrawn, as in a CI log.
_LINE_SECONDS = 10.0
_RUN_LINE_SECONDS = 30.0
#: Scrolls if need be, saves the cursor, and clears the line below it. pytest's own line may leave no room.
_TO_NEXT_LINE, _BACK = "\x1bD\x1bM\x1b7\x1b[B\r\x1b[K", "\x1b8"


class ProgressDisplay:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._name = ""
        self._titles: dict[str, str] = {}
        self._clock = CaseClock(time.monotonic())
        self._last_line = 0.0
        self._run, self._case = RunClock([]), Likeness("", "")
        #: A worker's cases, until its first report has taken them to the controller.
        self._collected: list[tuple[str, str, int]] = []
        #: The terminal, whatever pytest captures meanwhile.
        self._screen: int | None = None
        self._is_drawn = False
        self._drawing = threading.Lock()
        self._ticking: tuple[threading.Thread, threading.Event] | None = None
        #: If it is set, each second of a score gets a line that stays.
        self.pulse_text: Callable[[Pulse], str] | None = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        self._titles = titles_of(filter(None, map(_key, session.items)))
        if is_worker(self._config):
            self._collected = [(*case, count) for case, count in Counter(map(_likeness, session.items)).items()]
            return
        self._run = RunClock(map(_likeness, session.items))
        if terminal and terminal.isatty and os.environ.get("TERM") != "dumb" and self._screen is None:
            with self._uncaptured(), contextlib.suppress(OSError):
                self._screen = os.dup(sys.stdout.fileno())
                self._config.add_cleanup(self._close)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Any:
        __tracebackhide__ = True
        self._start(item)
        return (yield)

    def _start(self, item: pytest.Item) -> None:
        self._stop()
        self._name, self._clock = self._name_of(item), CaseClock(time.monotonic())
        self._last_line, self._case = self._clock.started, _likeness(item)
        self._run.begin(self._case)
        # Under -s it would write into what the test prints or asks.
        is_captured = self._config.getoption("capture", "no") in ("fd", "sys")
        if self._screen is not None and is_captured and uses(item, DEVICE, SCORES, CPU, CUDA):
            ended = threading.Event()
            self._ticking = (threading.Thread(target=self._tick, args=[ended], daemon=True), ended)
            self._ticking[0].start()

    def _name_of(self, item: pytest.Item) -> str:
        if not (key := _key(item)) or key.measure not in self._titles:
            return printable(item.name)
        return printable(" on ".join(filter(None, (self._titles[key.measure], key.device))))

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
    def pytest_runtest_logreport(self, report: Any) -> None:
        if is_worker(self._config):
            report.mangekyo_collected, self._collected = self._collected, []
            report.mangekyo_likeness = tuple(self._case)
        # A subtest has a context, and its test goes on.
        if hasattr(report, "context"):
            self._clear()
        elif not (report.when == "setup" and report.passed):
            self._stop()
        if report.when == "teardown":
            self._run.end(self._case, time.monotonic() - self._clock.started)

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
        run = self._run.text(self._case, now - self._clock.started)
        return self._clock.text(now) + f" ({run})" * bool(run)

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


class WorkersProgress:
    """Under xdist each worker tells of its own case, and only the controller knows how many are left."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._run = RunClock([])
        self._has_cases = False
        #: By worker, the seconds of the case that it is running.
        self._spent: dict[object, float] = defaultdict(float)
        self._last_line = time.monotonic()
        #: The plugin is also loaded where no test is ours.
        self._is_ours = False

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if not (worker := getattr(report, "node", None)) or not hasattr(report, "mangekyo_likeness"):
            return
        if report.mangekyo_collected and (self._config.getoption("dist") == "each" or not self._has_cases):
            self._has_cases = True
            self._run.waiting.update({Likeness(kind, test): count for kind, test, count in report.mangekyo_collected})
        # A subtest has a context, and its time is part of its test's.
        if hasattr(report, "context"):
            return
        self._spent[worker] += report.duration
        self._is_ours |= hasattr(report, "mangekyo_case")
        if report.when == "teardown":
            case, busy = Likeness(*report.mangekyo_likeness), len(self._spent)
            self._run.begin(case)
            self._run.end(case, self._spent.pop(worker))
            if self._is_ours and time.monotonic() - self._last_line >= _RUN_LINE_SECONDS:
                self._tell(self._run.text(case, math.inf, busy))

    def _tell(self, text: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal and text and self._config.get_verbosity() >= 0:
            self._last_line = time.monotonic()
            # xdist leaves its line of dots open.
            terminal.write_line(f"\n{text}")


def _likeness(item: pytest.Item) -> Likeness:
    case = parameters(item).get(CASE)
    # A workload that sets its own time does not use its tier's.
    timing = f"{case.tier} {case.values.get('seconds', '')}" if case else "scored" * uses(item, SCORES)
    return Likeness(timing + " on a device" * uses(item, DEVICE), item.nodeid.partition("[")[0])


def _key(item: pytest.Item) -> ScoreKey | None:
    case, device = parameters(item).get(CASE), getattr(parameters(item).get(DEVICE), "id", "")
    return workload_key(case.contract, case.tier, case.values_text, "", (), device) if case else None


PROGRESS = pytest.StashKey[ProgressDisplay]()
