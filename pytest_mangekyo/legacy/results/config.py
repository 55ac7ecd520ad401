"""`workloadConfig`: `key=value` joined by semicolons, without any escaping. Some values are curves."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence

from .tokens import fixed

Curve = list[tuple[float, float]]
_CURVE = "curve_"
#: Metal's sweep has a key for each point, which ends in its size in bytes.
_METAL_POINT = re.compile(r"((?:device_local|host_visible)_(?:read_only|read_modify_write))_(\d+)")


def parse(text: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for part in text.split(";"):
        key, equals, value = part.partition("=")
        if equals:
            settings.setdefault(key, value)
    return settings


def curves(settings: Mapping[str, str]) -> dict[str, Curve]:
    """By name, in ascending x. A curve that was not measured is empty, and a garbled point is left out."""
    found: dict[str, Curve] = {}
    for key, value in settings.items():
        if key.startswith(_CURVE):
            found[key.removeprefix(_CURVE)] = [point for text in value.split(",") for point in _point(text)]
        elif metal := _METAL_POINT.fullmatch(key):
            found.setdefault(metal[1], []).extend(_point(f"{metal[2]}:{value}"))
    return {name: sorted(points) for name, points in found.items()}


def _point(text: str) -> Curve:
    try:
        x, y = map(float, text.split(":"))
    except ValueError:
        return []
    return [(x, y)] if math.isfinite(x) and math.isfinite(y) else []


def compose(settings: Mapping[str, object]) -> str:
    """A `curve_` key takes points, whose x is written whole if it is an int. Separators in text are replaced."""
    return ";".join(f"{re.sub('[;=]', '_', key)}={_text(key, value)}" for key, value in settings.items())


def _text(key: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if key.startswith(_CURVE) and isinstance(value, Sequence) and not isinstance(value, str):
        # A test's own `info` may use such a key for something that is not points.
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return ",".join(f"{x if isinstance(x, int) else fixed(x, 1, 1)}:{fixed(y, 1, 1)}" for x, y in sorted(value))
    return str(value).replace(";", ",")
