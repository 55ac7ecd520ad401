"""A score held against what the card reported while it ran."""

from collections.abc import Mapping

from ..errors import GpuError, explains_itself
from ..telemetry import limits
from .declared import Declared
from .measurement import Measurement
from .record import LimitShare, Rate, Sensed

__tracebackhide__ = explains_itself


def health(
    measurement: Measurement, declared: Declared, rates: Mapping[str, Rate], busy: float | None
) -> tuple[Sensed | None, LimitShare | None, list[str]]:
    """The sensors' figures, the score's share of its limit, and what these give as reasons for review."""
    if (seen := measurement.telemetry) is None:
        return None, None, []
    timing = measurement.timing
    work = timing.frames * declared.scale * next(iter(rates.values())).count
    link, joules = str(seen.link) if seen.link else None, seen.watts and seen.watts * timing.wall_seconds / work
    figures = (seen.core_mhz, seen.memory_mhz, seen.celsius, seen.watts)
    sensed = Sensed(seen.source, *figures, seen.throttled, link, joules, list(seen.rivals))
    review = [*limits.rivalry(seen), *limits.throttling(seen)]
    limit = declared.limit and limits.limit_of(declared.limit, seen)
    if not limit:
        return sensed, None, review
    # The highest, where the work is counted in several ways.
    value = max(rate.value for rate in rates.values() if rate.unit == limits.UNITS[limit.name])
    if value > limits.IMPOSSIBLE_ABOVE * limit.value:
        raise GpuError(
            f"{measurement.device.id}: an impossible score, {limits.compared(value, limit)}. "
            "The clock runs slow, or the work counted was not all done, or a cache did it."
        )
    review += limits.shortfall(value, limit, seen, busy)
    return sensed, LimitShare(name=limit.name, value=limit.value, basis=limit.basis, share=value / limit.value), review
