"""How much longer one score's work took than another's, and how sure that is.

Everything here is in the logarithm of time, in which a small value reads as a share.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from ..measure.rates import is_latency
from ..measure.record import ScoreRecord, Sensed
from ..measure.times import Times, stretches

_BATCHES, _LEAST_BATCH = 8, 3
_STANDARD_ERRORS = 3
#: Of rounds whose order was not saved, no more than this many are taken to be independent.
_MOST_INDEPENDENT = 4
_ERROR_WITHOUT_SPREAD = 0.05
#: Bounds on a guess at what a new process changes and no round shows, such as where the memory lies.
_LEAST_RUN_SPREAD, _LEAST_RUN_SPREAD_ON_CPU, _MOST_RUN_SPREAD = 0.002, 0.015, 0.05
#: That guess weighs as much as this many pairs of runs.
_GUESS_WEIGHT = 3
_UPPER_QUARTILE_IN_SIGMAS = 1.15
#: In a shorter window a card may still report the clocks that it had before.
_LEAST_SECONDS_FOR_CLOCKS = 1.0
_LEAST_CPU_LEFT = 0.05
#: With half of the CPU taken, lavapipe launched empty frames four times as fast as without.
_UNLIKE_LOADS = 2


class TimeChange(NamedTuple):
    """Shares of the earlier time: 0.05 is 5% longer."""

    estimate: float
    low: float
    high: float


def error_within(times: Times, statistic: str) -> float:
    """The standard error of one run. Rounds in a row are alike, so it comes from a few long batches of them."""
    if len(times.trace) < 2:
        if times.noise is None or times.rounds < 2:
            return _ERROR_WITHOUT_SPREAD
        return times.noise / math.sqrt(min(times.rounds, _MOST_INDEPENDENT))
    count = min(len(times.trace), _BATCHES, max(len(times.trace) // _LEAST_BATCH, _MOST_INDEPENDENT))
    batches = [math.log(value) for value in stretches(times.trace, count, statistic)]
    centre = statistics.fmean(batches)
    offsets = [batch - centre for batch in batches]
    if not (squares := sum(offset**2 for offset in offsets)):
        return 0.0
    # Batches that drift are alike too, and count as fewer. So few understate their correlation, hence the correction.
    seen = sum(one * other for one, other in itertools.pairwise(offsets)) / squares
    correlation = min(1, max(0, (count * seen + 1) / (count - 3))) if count > 3 else 1
    independent = max(1, count * (1 - correlation) / (1 + correlation))
    # The fewer they are, the less their own spread can be trusted, as in Student's t.
    return math.sqrt(squares / (count - 1) / independent) * (1 + 1 / independent)


def _log_ratio(before: ScoreRecord, after: ScoreRecord) -> float:
    """For the same declared work. A record's times are rounded and declare none, so there the score counts."""
    if (before.from_results_json or after.from_results_json) and before.unit == after.unit:
        return math.log(after.score / before.score) * (1 if is_latency(after.unit) else -1)
    work = before.work / after.work if before.work and after.work and before.unit == after.unit else 1
    return math.log(work * after.times.centre(after.statistic) / before.times.centre(after.statistic))


def _guessed_spread(before: ScoreRecord, after: ScoreRecord) -> float:
    """Where rounds are noisy, so are runs."""
    noise = max(score.times.noise or 0 for score in (before, after))
    on_cpu = before.shares_cpu and after.shares_cpu
    return min(max(noise, _LEAST_RUN_SPREAD_ON_CPU) if on_cpu else max(noise / 2, _LEAST_RUN_SPREAD), _MOST_RUN_SPREAD)


def _spread_between(neighbours: Sequence[tuple[ScoreRecord, ScoreRecord]], guess: float) -> float:
    """The standard deviation of the difference between two runs of one thing."""
    if len(neighbours) < 2:
        return guess
    # A quartile, since a real change in the past is one large step and must not blind the gate.
    steps = sorted(abs(_log_ratio(*pair)) for pair in neighbours)
    seen = steps[3 * (len(steps) - 1) // 4] / _UPPER_QUARTILE_IN_SIGMAS
    return max(seen, math.sqrt((_GUESS_WEIGHT * guess**2 + len(steps) * seen**2) / (_GUESS_WEIGHT + len(steps))))


def _interference(score: ScoreRecord, other: ScoreRecord) -> float:
    """The most that other programs may have added. They can slow every round alike, which no spread shows."""
    own, others = (-math.log(max(1 - (each.others_cpu or 0), _LEAST_CPU_LEFT)) for each in (score, other))
    # Load also speeds short frames up, by keeping the cores awake, so unlike loads count in both directions.
    return max(
        math.log(score.times.centre(score.statistic) / score.times.least), own, _UNLIKE_LOADS * abs(own - others)
    )


def clocks_of(before: ScoreRecord, after: ScoreRecord) -> list[tuple[str, float, float]]:
    """Those that both know, in MHz."""
    one, other = (score.telemetry or Sensed() for score in (before, after))
    clocks = (("core clock", one.core_mhz, other.core_mhz), ("memory clock", one.memory_mhz, other.memory_mhz))
    return [(name, then, now) for name, then, now in clocks if then and now]


def _clock_effects(before: ScoreRecord, after: ScoreRecord) -> list[float]:
    if min(before.wall_seconds, after.wall_seconds) < _LEAST_SECONDS_FOR_CLOCKS:
        return []
    return [math.log(then / now) for _, then, now in clocks_of(before, after)]


def change(
    before: ScoreRecord,
    after: ScoreRecord,
    neighbours: Sequence[tuple[ScoreRecord, ScoreRecord]] = (),
    *,
    excuse_clocks: bool = True,
) -> TimeChange:
    """`neighbours` are earlier pairs of runs in a row, between which nothing is known to have changed."""
    estimate = _log_ratio(before, after)
    between = _spread_between(neighbours, math.sqrt(2) * _guessed_spread(before, after))
    within = [error_within(score.times, score.statistic) for score in (before, after)]
    below = above = _STANDARD_ERRORS * math.hypot(between, *within)
    if before.shares_cpu and after.shares_cpu:
        below = max(below, _interference(after, before) + _STANDARD_ERRORS * between)
        above = max(above, _interference(before, after) + _STANDARD_ERRORS * between)
    # The interval also covers the change in cycles.
    clocks = [0.0, *_clock_effects(before, after)] if excuse_clocks else [0.0]
    bounds = (estimate, estimate - below - max(clocks), estimate + above - min(clocks))
    return TimeChange(*(math.expm1(min(bound, 200)) for bound in bounds))
