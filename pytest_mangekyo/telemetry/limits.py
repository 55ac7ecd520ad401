"""The most that the hardware can do, and what it means when a score is above it or far below."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..units import number_text
from .summary import Telemetry

#: What `score(limit=)` may name, with the unit of each.
UNITS = {"fp32": "GFLOP/s", "memory": "GB/s", "link": "GB/s"}
#: Clocks are reported in steps and between samples, and a cache may serve a little of a large data set.
IMPOSSIBLE_ABOVE = 1.03
#: A sound card passes these with room: memory loses up to 40% in writing, and a link 20% to its protocol.
_LOW_BELOW = {"fp32": 0.7, "memory": 0.55, "link": 0.55}
THROTTLED_FROM = 0.25
POWER_CAP = "the power cap"
#: Of its top clock, a sound card keeps this much under any load, even in a laptop.
_LEAST_BOOST = 0.5
_SLOW_CLOCK_BELOW = _IDLE_BELOW = 0.9


@dataclass(frozen=True)
class Limit:
    name: str
    value: float
    #: How the value follows from the hardware.
    basis: str


def limit_of(name: str, seen: Telemetry) -> Limit | None:
    """None where the card does not report what it follows from."""
    rated = seen.ratings
    if name == "fp32" and rated.cores and rated.core_mhz:
        basis = f"{rated.cores:,} cores at {rated.core_mhz:,.0f} MHz"
        return Limit(name, 2 * rated.cores * rated.core_mhz / 1e3, basis)
    if name == "memory" and rated.bus_bits and rated.memory_mhz:
        # For every kind of memory, NVML gives half the rate of a pin as its clock.
        basis = f"{rated.bus_bits:,} bits at {rated.memory_mhz:,.0f} MHz"
        return Limit(name, 2 * rated.bus_bits / 8 * rated.memory_mhz / 1e3, basis)
    if name == "link" and seen.link:
        return Limit(name, seen.link.gigabytes, str(seen.link))
    return None


def compared(value: float, limit: Limit) -> str:
    ceiling = f"{number_text(limit.value)} {UNITS[limit.name]}"
    return f"{value / limit.value:.0%} of the {limit.name} limit of {ceiling} ({limit.basis})"


def throttling(seen: Telemetry) -> Iterator[str]:
    clock = f", at {_clock(seen.core_mhz, seen.ratings.core_mhz)}" if seen.core_mhz and seen.ratings.core_mhz else ""
    for cause, share in seen.throttled.items():
        if share >= THROTTLED_FROM and not (cause == POWER_CAP and seen.ratings.boosts_freely):
            yield f"throttled by {cause} for {share:.0%} of the time{clock}"


def rivalry(seen: Telemetry) -> Iterator[str]:
    if seen.rivals:
        yield f"another program used the card meanwhile: {', '.join(seen.rivals)}"


def boost_share(mean_mhz: float | None, top_mhz: float | None) -> float:
    """How much of the fp32 limit is within reach of a card whose clock may rightly be below its top."""
    return min(1, max(_LEAST_BOOST, mean_mhz / top_mhz)) if mean_mhz and top_mhz else 1


def shortfall(value: float, limit: Limit, seen: Telemetry, busy: float | None) -> Iterator[str]:
    """`busy` is the share of the window in which the device had our work."""
    is_excused = limit.name == "fp32" and seen.ratings.boosts_freely
    reach = boost_share(seen.core_mhz, seen.ratings.core_mhz) if is_excused else 1
    if value < _LOW_BELOW[limit.name] * reach * limit.value:
        yield f"only {compared(value, limit)}: {_likely_cause(limit.name, seen, busy)}"


def _likely_cause(name: str, seen: Telemetry, busy: float | None) -> str:
    clocks = {"memory": (seen.memory_mhz, seen.ratings.memory_mhz)} if name == "memory" else {}
    clocks["core"] = (seen.core_mhz, seen.ratings.core_mhz)
    for which, (mean, most) in clocks.items():
        if mean and most and mean < _SLOW_CLOCK_BELOW * most:
            return f"the {which} clock ran at {_clock(mean, most)}"
    if busy is not None and busy < _IDLE_BELOW:
        return f"the device waited for work {1 - busy:.0%} of the time"
    if name == "link":
        return "the host's memory, or a slower link on the way to it, is the likely cause"
    return "the clocks were up, so another program on the device, or too little work a frame, is the likely cause"


def _clock(mean: float, most: float) -> str:
    return f"{mean:,.0f} of {most:,.0f} MHz"
