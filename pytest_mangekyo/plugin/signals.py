"""Makes SIGTERM and SIGHUP, by which CI cancels a job and a terminal hangs up, end a run as Ctrl-C does."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def _held_back(numbers: list[int]) -> Iterator[None]:
    """So that no score is left half recorded. A second Ctrl-C does not wait."""
    handlers = {number: handler for number in numbers if callable(handler := signal.getsignal(number))}
    came: list[int] = []

    def note(number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in came:
            raise KeyboardInterrupt
        came.append(number)

    for number in handlers:
        signal.signal(number, note)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if came:
        signal.raise_signal(came[0])


class Signals:
    """From the first case of ours on. A signal that is ignored, as under nohup, or that has a handler stays so."""

    def __init__(self) -> None:
        self._taken: list[int] | None = None
        self._pid = os.getpid()
        self._is_ending = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Any:
        if threading.current_thread() is not threading.main_thread():
            return (yield)
        if self._taken is None and hasattr(report, "mangekyo_case"):
            self._taken = [number for number in _SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
            for number in self._taken:
                signal.signal(number, self._interrupt)
        with _held_back([] if self._taken is None else [*self._taken, signal.SIGINT]):
            return (yield)

    def _interrupt(self, number: int, _frame: object) -> None:
        if os.getpid() != self._pid:
            # A process that a test forked has no run to save.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not self._is_ending:
            # They often come in twos, and the second must not cut the saving short.
            self._is_ending = True
            raise KeyboardInterrupt(signal.Signals(number).name)

    def pytest_keyboard_interrupt(self) -> None:
        self._is_ending = True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Any:
        self._is_ending = True
        try:
            return (yield)
        finally:
            for number in self._taken or ():
                if signal.getsignal(number) == self._interrupt:
                    signal.signal(number, signal.SIG_DFL)
