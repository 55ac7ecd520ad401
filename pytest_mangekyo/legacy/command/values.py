"""Readers of a flag's value. Each raises ValueError with what it expects."""

import contextlib
from collections.abc import Callable
from typing import Any

from ...plugin.cases import parse

Reader = Callable[[str], Any]


def _bounded(like: int | float, kind: str, low: float, high: float) -> Reader:
    def read(given: str) -> Any:
        with contextlib.suppress(ValueError):
            value: Any = parse(given.strip(), like)
            if low <= value <= high:
                return value
        raise ValueError(f"{kind} from {low:,} to {high:,}")

    return read


def whole(low: int, high: int) -> Reader:
    return _bounded(0, "a whole number", low, high)


def seconds(low: float, high: float) -> Reader:
    return _bounded(0.0, "a number of seconds", low, high)


def spelled(name: str) -> str:
    """What a name is compared by: neither its case nor its hyphens matter."""
    return name.strip().lower().replace("-", "_")


def choice(*names: str) -> Reader:
    def read(given: str) -> str:
        for name in names:
            if spelled(name) == spelled(given):
                return name
        raise ValueError(f"one of {', '.join(names)}")

    return read


def text(given: str) -> str:
    if not given.strip():
        raise ValueError("a value")
    return given
