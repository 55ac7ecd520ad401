"""A score as it travels on a test report and lands in pytest-benchmark: built-in types only."""

import platform
from typing import Any, TypedDict

from ..info import DeviceInfo
from .declared import Declared
from .rates import rate
from .rounds import noise
from .schedule import Timing
from .stability import stability

#: Rises when a stored member changes its meaning.
FORMAT = 1


class Record(TypedDict):
    #: The history key, which pytest-benchmark calls the fullname.
    key: str
    name: str
    group: str | None
    #: The summary has a table for each title, with a row for each case and device.
    title: str
    case: str
    param: str | None
    params: dict[str, Any] | None
    options: dict[str, Any]
    autosave: bool
    rounds: list[float]
    extra_info: dict[str, Any]
    #: The same score as the members of a record in results.json; None for a detail of the test's main score.
    results_entry: dict[str, Any] | None


def measured(
    whole: Timing, declared: Declared, statistic: str, device: DeviceInfo, per_pass: bool = False
) -> tuple[list[float], dict[str, Any]]:
    """The rounds in seconds per unit of work, and what `extra_info` says about them."""
    work, scale, by = declared.counts, declared.scale, declared.by
    timing = whole.part(by)
    parts, passes = ({}, whole.parts) if per_pass else (whole.parts, {})
    rounds = [seconds / scale for seconds in timing.rounds]
    seconds = (timing.mean if statistic == "mean" else timing.median) / scale
    first = next(iter(work))
    rates = {name: rate(name, count, seconds, declared.unit if name == first else None) for name, count in work.items()}
    score, unit = next(iter(rates.values()))
    steady = stability(scale / interval for interval in timing.intervals)
    return rounds, {
        "mangekyo": FORMAT,
        "score": score,
        "unit": unit,
        "statistic": statistic,
        "rates": {name: {"count": work[name], "value": value, "unit": unit} for name, (value, unit) in rates.items()},
        "noise": noise(rounds),
        "stable_score": steady.score and rate(first, work[first], 1 / steady.score, declared.unit)[0],
        "stable_variance_pct": steady.variance_pct,
        "throttle_pct": steady.throttle_pct,
        "decline_pct": steady.decline_pct,
        "canary_checks": whole.canary_checks,
        "parts": {name: _spread(part) for name, part in [*parts.items(), ("frame", whole)] if parts},
        "passes": {name: part.mean for name, part in passes.items()},
        "scored_part": by if by in whole.parts else None,
        "frames": timing.frames,
        "scale": scale,
        "clock": "wall" if timing.wall_clock_reason else "gpu",
        "clock_note": timing.wall_clock_reason,
        "timed_seconds": whole.seconds,
        "wall_seconds": timing.wall_seconds,
        "busy": None if timing.wall_clock_reason else whole.seconds / whole.wall_seconds,
        "longest_submission": timing.longest_submission,
        "device": device.id,
        "device_name": device.name,
        "device_kind": device.kind,
        "driver": device.driver,
        "driver_version": device.driver_version,
        "translated": device.translated,
        "host": platform.node(),
    }


def _spread(timing: Timing) -> dict[str, float]:
    return {"avg": timing.mean, "min": min(timing.rounds), "max": max(timing.rounds)}
