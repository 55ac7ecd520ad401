"""Keeps objects that are dear to make from one use to the next."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

_Thing = TypeVar("_Thing")


class _Idle(NamedTuple):
    key: Hashable
    thing: Any
    owner: ExitStack


class Shelf:
    """It holds at most `room` idle things, and destroys the one that has waited longest to take another."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._idle: list[_Idle] = []

    def lend(self, borrower: ExitStack, key: Hashable, make: Callable[[ExitStack], _Thing]) -> _Thing:
        """One that was made for this `key`, until `borrower` closes."""
        for place in reversed(range(len(self._idle))):
            if self._idle[place].key == key:
                lent = self._idle.pop(place)
                break
        else:
            lent = _Idle(key, make(owner := ExitStack()), owner)
        borrower.callback(self._take_back, lent)
        thing: _Thing = lent.thing
        return thing

    def clear(self) -> None:
        while self._idle:
            self._idle.pop().owner.close()

    def _take_back(self, lent: _Idle) -> None:
        self._idle.append(lent)
        if len(self._idle) > self._room:
            self._idle.pop(0).owner.close()
