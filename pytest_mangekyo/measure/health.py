"""A score held against what the card reported while it ran."""

from collections.abc import Mapping
from typing import Any

from ..errors import GpuError, explains_itself
from ..telemetry import limits
from ..telemetry.summary import Telemetry

__tracebackhide__ = explains_itself


def health(seen: Telemetry | None, limit_name: str | None, extra: Mapping[str, Any]) -> dict[str, Any]:
    """The `telemetry`, `limit` and `review` members that go with the others in `extra_info`."""
    if seen is None:
        return {"telemetry": None, "limit": None, "review": []}
    frame_work = next(iter(extra["rates"].values()))["count"] * extra["scale"]
    telemetry = {
        **{name: getattr(seen, name) for name in ("source", "core_mhz", "memory_mhz", "celsius", "watts", "throttled")},
        "link": seen.link and str(seen.link),
        "joules_per_unit": seen.watts and seen.watts * extra["wall_seconds"] / (extra["frames"] * frame_work),
    }
    review, limit = list(limits.throttling(seen)), limit_name and limits.limit_of(limit_name, seen)
    if not limit:
        return {"telemetry": telemetry, "limit": None, "review": review}
    # The highest, where the work is counted in several ways.
    value = max(rate["value"] for rate in extra["rates"].values() if rate["unit"] == limits.UNITS[limit.name])
    if value > limits.IMPOSSIBLE_ABOVE * limit.value:
        raise GpuError(
            f"{extra['device']}: an impossible score, {limits.compared(value, limit)}. "
            "The clock runs slow, or the work counted was not all done, or a cache did it."
        )
    review += limits.shortfall(value, limit, seen, extra["busy"])
    share = {"name": limit.name, "value": limit.value, "basis": limit.basis, "share": value / limit.value}
    return {"telemetry": telemetry, "limit": share, "review": review}
