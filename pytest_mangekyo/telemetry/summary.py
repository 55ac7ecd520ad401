"""The samples of one timed window, summed up."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .sample import PcieLink, Ratings, Sample, Sensors

#: Cards average their power over up to a second, so a shorter window would show what came before it.
_LEAST_SECONDS_FOR_POWER = 1.0


@dataclass(frozen=True)
class Telemetry:
    source: str
    #: With each clock raised to the highest that was seen, since a card can be overclocked.
    ratings: Ratings
    #: Means.
    core_mhz: float | None
    memory_mhz: float | None
    watts: float | None
    #: The highest seen; a link slows down whenever it is idle.
    celsius: float | None
    link: PcieLink | None
    #: For each cause, the share of the samples in which it held the clocks down.
    throttled: dict[str, float]
    #: Other programs on the card, when there were most of them.
    rivals: tuple[str, ...] = ()


def summed_up(sensors: Sensors, timed: Sequence[tuple[float, Sample]]) -> Telemetry:
    """`timed` has at least one sample, each with its moment in seconds."""
    samples = [sample for _, sample in timed]
    cores = [sample.core_mhz for sample in samples if sample.core_mhz]
    memories = [sample.memory_mhz for sample in samples if sample.memory_mhz]
    causes = Counter(cause for sample in samples for cause in sample.throttles)
    rated = sensors.ratings
    return Telemetry(
        source=sensors.source,
        ratings=replace(
            rated,
            core_mhz=rated.core_mhz and max([rated.core_mhz, *cores]),
            memory_mhz=rated.memory_mhz and max([rated.memory_mhz, *memories]),
        ),
        core_mhz=statistics.fmean(cores) if cores else None,
        memory_mhz=statistics.fmean(memories) if memories else None,
        watts=_watts(timed),
        celsius=max((sample.celsius for sample in samples if sample.celsius is not None), default=None),
        link=max((sample.link for sample in samples if sample.link), default=None),
        throttled={cause: count / len(samples) for cause, count in sorted(causes.items())},
        rivals=max((sample.rivals for sample in samples), key=len),
    )


def _watts(timed: Sequence[tuple[float, Sample]]) -> float | None:
    (began, first), (ended, last) = timed[0], timed[-1]
    if ended - began < _LEAST_SECONDS_FOR_POWER:
        return None
    if first.joules and last.joules and last.joules > first.joules:
        return (last.joules - first.joules) / (ended - began)
    powers = [sample.watts for _, sample in timed if sample.watts]
    return statistics.fmean(powers) if powers else None
