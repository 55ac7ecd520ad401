"""Values from a file that anything may have written: each comes back in the expected type, or blank."""

import functools
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ..measure.record import UNDATED
from ..text import printable

#: Leaves room to multiply and divide them without overflow.
_LEAST, _MOST = 1e-30, 1e30


def text(value: object) -> str:
    return _tidied(value) if isinstance(value, str) else ""


# Every run repeats the same few names, so a long history shares them too.
@functools.lru_cache(maxsize=1 << 13)
def _tidied(value: str) -> str:
    return printable(value.replace("\xa0", " ").strip())


def positive(value: object) -> float | None:
    """Takes a number or its spelling."""
    try:
        given = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return given if _LEAST < given < _MOST else None


def number(value: object) -> float | None:
    return value if isinstance(value, int | float) and -_MOST < value < _MOST else None


def positives(value: object) -> list[float]:
    """All of them, or none."""
    try:
        is_sound = isinstance(value, list) and min(value) > _LEAST and sum(value) < _MOST
    except (TypeError, ValueError, OverflowError):
        return []
    return value if is_sound else []  # type: ignore[return-value]


def mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def moment(value: object, *, is_local: bool) -> datetime:
    """`is_local` says how to take a time without a zone; otherwise it is UTC."""
    try:
        given = datetime.fromisoformat(text(value))
        found = (given if given.tzinfo or is_local else given.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return UNDATED
    return found if UNDATED.year <= found.year < 3000 else UNDATED


def moment_text(when: datetime, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return "undated" if when == UNDATED else when.astimezone().strftime(pattern)
