"""Turns the record of a measurement into that of its counts."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .counts import COUNTS, Counts
from .declared import Declared
from .key import ScoreKey
from .measurement import Measurement
from .record import Rate, ScoreRecord, Setup
from .scoring import described
from .times import times_of

#: pytest-benchmark takes only times, so there one instruction stands as a nanosecond.
_SECONDS_EACH = 1e-9
_FAR_MORE = 1.5
#: The most that an atomic or a texel can move.
_WIDEST_ACCESS = 16


def counted_record(
    measurement: Measurement, declared: Declared, key: ScoreKey, setup: Setup, root: Path
) -> ScoreRecord:
    """Files are named from `root`, so that two checkouts agree."""
    counts = _counts_of(measurement, declared.by)
    first, total = next(iter(counts.totals.items()))
    score = total / declared.scale
    rounds = [score * _SECONDS_EACH]
    lines = [replace(line, file=_from(root, line.file)) for line in counts.lines]
    return ScoreRecord(
        **described(measurement, declared, key, replace(setup, rounds=rounds), "--gpu-count"),
        times=times_of(rounds, "median"),
        score=score,
        unit=f"{COUNTS[first]}/frame",
        rates={name: Rate(count, score / count, f"{COUNTS[first]}/{name}") for name, count in declared.counts.items()},
        counts=replace(counts, lines=lines),
        scored_part=declared.by,
        frames=measurement.schedule.frames or 1,
        clock="count",
        review=[*_overstated(declared, counts, draws="render" in measurement.counts), *declared.review],
    )


def work_ratio(first: Measurement, second: Measurement, by: str | None) -> float:
    """The second's speed over the first's, if time were the count that gives the score."""
    one, other = (_counts_of(each, by).totals for each in (first, second))
    if not (shared := [name for name in one if name in other]):
        raise ValueError(f"versus(): {first.what} and {second.what} have no count in common")
    return one[shared[0]] / other[shared[0]]


def _counts_of(measurement: Measurement, by: str | None) -> Counts:
    if not (counts := measurement.counts.get(by or "")):
        raise ValueError(f"score(): by={by!r}, but {measurement.what} has no {by} pass")
    if not counts.totals:
        raise ValueError(f"score(): {measurement.what} executed nothing, so there is nothing to count")
    return counts


def _from(root: Path, file: str) -> str:
    with contextlib.suppress(ValueError):
        return Path(file).relative_to(root.resolve()).as_posix()
    return file


def _overstated(declared: Declared, counts: Counts, *, draws: bool) -> Iterator[str]:
    totals = dict.fromkeys(COUNTS, 0) | dict(counts.totals)
    accesses = totals["atomics"] + totals["texture_reads"] + totals["texture_writes"]
    moved = _WIDEST_ACCESS * accesses + sum(count for name, count in totals.items() if "bytes" in name)
    executed = {"flops": totals["flops"], "iops": totals["arithmetic"] - totals["flops"]}
    # A draw also moves vertices and pixels, which no instruction shows.
    executed |= {} if draws else {"bytes": moved}
    for name, count in declared.counts.items():
        thing, claimed = name.rpartition("_")[2], count * declared.scale
        if thing in executed and claimed > _FAR_MORE * executed[thing]:
            done = executed[thing]
            yield f"overstated work: {name}= declares {claimed:,.0f} a frame, and the shaders executed {done:,}"
