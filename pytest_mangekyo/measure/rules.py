"""The review rules that a workload may ask for, with `rules=` in its marker."""

from collections.abc import Callable, Collection, Iterator

from .record import ScoreRecord

_MOST_THROTTLE_PCT = 5
_MOST_GPU_OVER_FRAME = 1.1
_MOST_SECONDS_OVER_TOTAL = 1e-4
_LEAST_BUSY = 0.5


def _timestamps(record: ScoreRecord) -> Iterator[str]:
    if record.timed_seconds > _MOST_GPU_OVER_FRAME * record.wall_seconds:
        yield "the GPU time exceeds the frame time"
    passes = sum(part.avg for name, part in record.parts.items() if name != "frame")
    if passes > record.timed_seconds / record.frames + _MOST_SECONDS_OVER_TOTAL:
        yield "the passes add up to more than the GPU time"


def _busy(record: ScoreRecord) -> Iterator[str]:
    if not (record.image or record.window) and record.timed_seconds < _LEAST_BUSY * record.wall_seconds:
        yield "compute covers under half of the frame time"


def _throttle(record: ScoreRecord) -> Iterator[str]:
    if (record.throttle_pct or 0) > _MOST_THROTTLE_PCT:
        yield f"slowed down by {record.throttle_pct:.2f}% during the run"


def _stable(record: ScoreRecord) -> Iterator[str]:
    if not record.stable_score:
        yield "no stable stretch of 5 s"


RULES: dict[str, Callable[[ScoreRecord], Iterator[str]]] = {
    "timestamps": _timestamps,
    "busy": _busy,
    "throttle": _throttle,
    "stable": _stable,
}


def reasons_for_review(record: ScoreRecord, rules: Collection[str]) -> list[str]:
    return [reason for name, rule in RULES.items() if name in rules for reason in rule(record)]
