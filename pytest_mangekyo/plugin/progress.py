"""Shows how far a long case has come."""

import contextlib
import sys
import time

import pytest

from ..measure.schedule import Progress
from .items import is_worker

_QUIET_SECONDS = 1.0
#: Where a line cannot be redrawn, as in a CI log.
_LINE_SECONDS = 10.0
_SAVE_CURSOR, _RESTORE_CURSOR, _CLEAR_RIGHT = "\x1b7", "\x1b8", "\x1b[K"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"


class ProgressDisplay:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._name = ""
        self._started = self._last_line = 0.0
        self._drawn = False

    def start(self, name: str) -> None:
        self._name = name
        self._started = self._last_line = time.monotonic()

    def show(self, progress: Progress) -> None:
        now = time.monotonic()
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if terminal is None or now - self._started < _QUIET_SECONDS:
            return
        share = "" if progress.share is None else f" {progress.share:.0%}"
        text = f"{progress.phase}{share}, {now - self._started:.0f} s"
        if terminal.isatty and not is_worker(self._config):
            self._drawn = True
            # -v has already printed the name.
            self._draw(f" {text}" + f": {self._name}" * (self._config.get_verbosity() < 1))
        elif now - self._last_line >= _LINE_SECONDS and (progress.is_blocked or self._config.get_verbosity() >= 0):
            self._last_line = now
            with self._uncaptured():
                if is_worker(self._config):
                    print(f"\n{self._name}: {text}", file=sys.stderr, flush=True)
                else:
                    terminal.write_line(f"{self._name}: {text}")
                    terminal.flush()

    def clear(self) -> None:
        if self._drawn:
            self._drawn = False
            self._draw("")

    def _draw(self, text: str) -> None:
        """Leaves the cursor where pytest expects it."""
        with self._uncaptured():
            sys.stdout.write(f"{_SAVE_CURSOR}{_WRAP_OFF}{_CLEAR_RIGHT}{text}{_WRAP_ON}{_RESTORE_CURSOR}")
            sys.stdout.flush()

    def _uncaptured(self) -> contextlib.AbstractContextManager[None]:
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        return capture.global_and_fixture_disabled() if capture else contextlib.nullcontext()
