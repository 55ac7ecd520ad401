"""What a test says about a score, checked before anything is timed."""

import json
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import GpuError
from ..telemetry.limits import UNITS
from .measurement import Measurement
from .rates import is_ambiguous, rate
from .variants import Contender

_NOT_WORK = {"frames", "rounds", "seconds", "time", "warmup"}
_JSON_KEYS = (str, int, float, type(None))


@dataclass(frozen=True)
class Declared:
    counts: dict[str, float]
    scale: float
    by: str | None
    unit: str | None
    limit: str | None
    info: dict[str, Any]
    details: dict[str, Any]
    curves: dict[str, list[tuple[float, float]]]
    review: list[str]
    preview: str | None
    variants: Sequence[Contender] = ()


def declare(
    work: Mapping[str, float],
    scale: float = 1,
    by: str | None = None,
    unit: str | None = None,
    limit: str | None = None,
    info: Mapping[str, Any] | None = None,
    details: Mapping[str, Any] | None = None,
    curves: Mapping[str, Iterable[tuple[float, float]]] | None = None,
    review: str | Iterable[str] = (),
    preview: str | None = None,
) -> Declared:
    if mistaken := _NOT_WORK & work.keys():
        raise TypeError(
            f"score(): {min(mistaken)}= would be taken for work done in each frame; "
            "--gpu-frames and --gpu-time set how long a score runs"
        )
    counts = {key: _positive(key, count) for key, count in (work or {"frames": 1}).items()}
    if by not in (None, "compute", "render"):
        raise ValueError(f"score(): by= is compute or render, not {by!r}")
    if unit is not None and not (isinstance(unit, str) and unit.endswith("/s") and not limit):
        raise ValueError(f"score(): unit= names a rate such as 'GRay/s' for a score with no limit=, not {unit!r}")
    if unit and is_ambiguous(unit, next(iter(counts))):
        raise ValueError(
            f"score(): it is unclear whether unit={unit!r} starts with a prefix. Put a capital or a space after "
            "k, M, G or T, as in 'MRay/s'; for a plain word, give the count that name"
        )
    for name, given in (("info", info), ("details", details), ("curves", curves)):
        if given and not isinstance(given, Mapping):
            raise TypeError(f"score(): {name}= takes a dict, not a {type(given).__name__}")
    if review and not isinstance(review, Iterable):
        raise TypeError(f"score(): review= takes a reason or a list of them, not {review!r}")
    if limit is not None and limit not in UNITS:
        raise ValueError(f"score(): limit= is one of {', '.join(UNITS)}, not {limit!r}")
    if limit and not any(rate(name, 1, 1)[1] == UNITS[limit] for name in counts):
        raise ValueError(f"score(): the {limit} limit is in {UNITS[limit]}, and no declared work gives that")
    notes: dict[str, Any] = {
        "info": plain(info or {}),
        "details": plain(details or {}, whole_arrays=True),
        "curves": {str(name): _points(name, points) for name, points in (curves or {}).items()},
    }
    reasons = [str(reason) for reason in ([review] if isinstance(review, str) else review or ()) if reason]
    texts = plain({"by": by, "unit": unit, "limit": limit, "preview": str(preview) if preview else None})
    return Declared(counts, _positive("scale", scale), review=reasons, **notes, **texts)


def check_part(by: str | None, measurement: Measurement) -> None:
    parts = measurement.timing.parts
    if (by == "render" and not measurement.image_size) or (by and parts and by not in parts):
        raise ValueError(f"score(): by={by!r}, but {measurement.what} has no {by} pass")
    if by in parts and not min(parts[by].rounds):
        raise GpuError(f"{measurement.device.id}: its timestamps are too coarse for the {by} passes of this job")


def plain(values: Mapping[Any, Any], *, whole_arrays: bool = False) -> dict[str, Any]:
    """What strict JSON holds: other types on a report take an xdist run down, and NaN stops a saved run's readers.

    Unless `whole_arrays`, an array becomes numpy's short text of it, since a test's parameter may be huge.
    """

    def simplified(value: Any) -> Any:
        if isinstance(ndim := getattr(value, "ndim", None), int) and (whole_arrays or not ndim):
            value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, Mapping):
            return {key if isinstance(key, _JSON_KEYS) else str(key): simplified(part) for key, part in value.items()}
        return list(map(simplified, value)) if isinstance(value, list | tuple) else value

    return dict(json.loads(json.dumps(simplified(values), default=str), parse_constant=str))


def _positive(name: str, count: object) -> float:
    if isinstance(count, bool) or not isinstance(count, numbers.Real) or not 0 < float(count) < math.inf:
        raise ValueError(f"score(): {name}= must be a number above 0, not {count!r}")
    return int(count) if isinstance(count, numbers.Integral) else float(count)


def _points(name: str, points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    try:
        return sorted((_positive("x", x), _positive("y", y)) for x, y in points)
    except (TypeError, ValueError):
        raise ValueError(f"score(): the curve {name!r} must be (x, y) pairs of numbers above 0") from None
