"""A score's rounds, summed up as far as verdicts need them."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_TRACE_POINTS = 60
_QUARTILES_IN_SIGMAS = 1.349
_CENTRES: dict[str, Callable[[Sequence[float]], float]] = {"mean": statistics.fmean, "median": statistics.median_low}


@dataclass(frozen=True, slots=True)
class Times:
    """In seconds for one unit of declared work."""

    mean: float
    median: float
    least: float
    rounds: int
    #: The rounds' spread over their mean; None if it is not known.
    noise: float | None = None
    #: The run in order, cut into equal stretches.
    trace: Sequence[float] = ()
    #: False where a file has only a score, and these stand in for its times.
    are_measured: bool = True

    def centre(self, statistic: str) -> float:
        return self.mean if statistic == "mean" else self.median


def times_of(rounds: Sequence[float], statistic: str) -> Times:
    ordered, mean = sorted(rounds), statistics.mean(rounds)

    def quartile(share: float) -> float:
        """By pytest-benchmark's rule, so that a run and its saved file give one verdict."""
        below, beyond = divmod(share * len(ordered) - 0.5, 1)
        return (1 - beyond) * ordered[int(below)] + beyond * ordered[min(int(below) + 1, len(ordered) - 1)]

    noise = None
    if len(rounds) > 1:
        noise = spread_of(statistics.stdev(rounds), quartile(0.75) - quartile(0.25), statistic) / mean
    return Times(mean, statistics.median(ordered), ordered[0], len(rounds), noise, trace_of(rounds, statistic))


def spread_of(deviation: float, between_quartiles: float, statistic: str) -> float:
    """A median does not mind the stray rounds that make up most of a standard deviation."""
    return between_quartiles / _QUARTILES_IN_SIGMAS if statistic == "median" and between_quartiles > 0 else deviation


def stretches(values: Sequence[float], count: int, statistic: str) -> list[float]:
    edges = (number * len(values) // count for number in range(count + 1))
    centre = _CENTRES.get(statistic, statistics.median_low)
    return [centre(values[start:stop]) for start, stop in itertools.pairwise(edges)]


def trace_of(rounds: Sequence[float], statistic: str) -> list[float]:
    """Short enough to save with every score, since pytest-benchmark drops the rounds."""
    count = min(len(rounds), _TRACE_POINTS)
    return [float(f"{value:.6g}") for value in stretches(rounds, count, statistic)] if count else []
