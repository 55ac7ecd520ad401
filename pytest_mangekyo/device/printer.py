"""Puts what shaders print into the test's output, up to a limit for each test."""

from collections.abc import Iterable

from ..text import counted, printable

_MOST_LINES, _MOST_CHARACTERS = 1000, 64 << 10


class Printer:
    def __init__(self) -> None:
        self._lines = self._characters = 0
        self._notes: set[str] = set()
        self._has_ended = False

    def show(self, messages: Iterable[str], calls: int) -> None:
        """`calls` includes those whose messages found no room on the device."""
        for message in messages:
            if self._is_full:
                break
            lines = message[:_MOST_CHARACTERS].removesuffix("\n").split("\n")
            print(*("\t".join(map(printable, line.split("\t"))) for line in lines), sep="\n")
            self._lines, self._characters, calls = self._lines + len(lines), self._characters + len(message), calls - 1
        if calls > 0 and not self._has_ended:
            self._has_ended = self._is_full
            self.note(f"{counted(calls, 'more call')} not shown" + ", nor any later in this test" * self._is_full)

    def note(self, remark: str) -> None:
        if remark not in self._notes:
            self._notes.add(remark)
            print(f"[printf: {remark}]")

    @property
    def _is_full(self) -> bool:
        return self._lines >= _MOST_LINES or self._characters >= _MOST_CHARACTERS
