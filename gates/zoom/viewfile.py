"""Reads a view from key=value lines."""

import codecs
import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from .camera import LONGEST_SIDE, MOST_ITERATIONS, View, from_limbs

LARGEST_FILE = 64 << 10
#: The click stays this far inside the frame, which leaves room for the search.
MARGIN = 20
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_KEYS = ("cx", "cy", "zoom", "w", "h", "iter", "click")
#: They choose among the CPU paths of the program that the format comes from.
_SWITCHES = ("norebase", "acceloff", "saoff", "ddref", "scalar")


class ViewFileError(ValueError):
    pass


@dataclass(frozen=True)
class Experiment:
    view: View
    click: tuple[int, int]
    #: What the file asked for and did not get.
    notes: tuple[str, ...] = ()


def usual_iterations(zoom: float) -> int:
    return min(131072, 2048 + int(1024 * math.log10(max(1.0, zoom))))


def read(path: Path) -> Experiment:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ViewFileError(f"cannot read the view {path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise ViewFileError(f"{path} is larger than the {LARGEST_FILE >> 10} KiB that a view may have")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return parse(content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace"), str(path))


def parse(text: str, name: str) -> Experiment:
    entries, notes = _entries(text, name)

    @contextlib.contextmanager
    def entry(key: str, default: str | None = None) -> Iterator[str]:
        if key not in entries and default is None:
            raise ViewFileError(f"{name}: there is no line for {key}")
        line, value = entries.get(key, (0, default or ""))
        try:
            yield value
        except ValueError as error:
            raise ViewFileError(f"{name}:{line}: {key}: {error}") from None

    with entry("cx") as value:
        real = _coordinate(value)
    with entry("cy") as value:
        imag = _coordinate(value)
    with entry("w", "1000") as value:
        width = _whole(value, 2 * MARGIN, LONGEST_SIDE)
    with entry("h", str(width)) as value:
        height = _whole(value, 2 * MARGIN, LONGEST_SIDE)
    with entry("zoom", "1e60") as value:
        zoom = View(real, imag, float(_number(value)), width, height, 1).zoom
    with entry("iter", str(usual_iterations(zoom))) as value:
        iterations = _whole(value, 1, MOST_ITERATIONS)
    with entry("click", "44,26") as value:
        if len(parts := value.split(",")) != 2:
            raise ValueError(f"expected right,down in pixels from the middle, not {value!r}")
        asked = [_whole(part, -LONGEST_SIDE, LONGEST_SIDE) for part in parts]
    right, down = (
        max(MARGIN - side // 2, min(step, side // 2 - MARGIN))
        for step, side in zip(asked, (width, height), strict=True)
    )
    if "click" in entries and [right, down] != asked:
        notes.append(
            f"{name}:{entries['click'][0]}: the click is moved to {right},{down}, {MARGIN} px inside the frame"
        )
    return Experiment(View(real, imag, zoom, width, height, iterations), (right, down), tuple(notes))


def _entries(text: str, name: str) -> tuple[dict[str, tuple[int, str]], list[str]]:
    entries: dict[str, tuple[int, str]] = {}
    notes = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        key, equals, value = (part.strip() for part in line.partition("#")[0].partition("="))
        key = "w" if key.lower() == "dim" else key.lower()
        if key in _SWITCHES:
            notes.append(f"{name}:{number}: {key} is ignored, because there is one way to render here")
        elif key and not equals:
            raise ViewFileError(f"{name}:{number}: expected key=value, not {line.strip()[:40]!r}")
        elif key in entries:
            raise ViewFileError(f"{name}:{number}: {key} is already set on line {entries[key][0]}")
        elif key in _KEYS:
            entries[key] = (number, value.strip("\"'"))
        elif equals:
            notes.append(f"{name}:{number}: {key[:40]!r} is ignored; the keys are dim, {', '.join(_KEYS)}")
    return entries, notes


def _number(text: str) -> Decimal:
    plain = text.strip().replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(plain):
        raise ValueError(f"{text.strip()[:40]!r} is not a number")
    return Decimal(plain)


def _whole(text: str, least: int, most: int) -> int:
    number = _number(text)
    if not least <= number <= most or number != int(number):
        raise ValueError(f"expected a whole number from {least} to {most}, not {text.strip()[:40]}")
    return int(number)


def _coordinate(text: str) -> Fraction:
    limbs = [_number(part) for part in text.split("|")]
    if any(abs(limb) > 1000 for limb in limbs):
        raise ValueError("it is far outside the set, which lies within 2 of the origin")
    # Up to 17 digits are how a float64 is printed, and stand for that float64.
    if len(limbs) == 1 and len(limbs[0].as_tuple().digits) > 17:
        return Fraction(limbs[0])
    return from_limbs(map(float, limbs))
