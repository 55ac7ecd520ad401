"""What a sweep's curves say, under the names that Mangekyo stores."""

from collections.abc import Mapping

from . import plateaus
from .plateaus import Curve


def levels(curves: Mapping[str, Curve], streaming_mib: float) -> dict[str, float]:
    """Rates in GB/s. The L1 curves are over KiB and the others over MiB. What was not found is 0."""
    found: dict[str, float] = {}
    for kernel in ("read", "write", "copy"):
        curve = curves[kernel]
        is_reached = plateaus.reaches_memory(curve, streaming_mib)
        cached = plateaus.cache(curve) if is_reached else None
        cache, knee = cached or (plateaus.Plateau(0.0, 0.0, 0.0), 0.0)
        found |= {f"{kernel}MemoryGBps": plateaus.tail(curve).value, f"{kernel}CacheGBps": cache.value}
        found |= {f"{kernel}CacheFromMiB": cache.first, f"{kernel}CacheToMiB": cache.last}
        found |= {f"{kernel}CacheKneeMiB": knee, f"{kernel}PlateauReached": int(is_reached)}
    full, _ = plateaus.peak(curves["l1"])
    single, dropped = plateaus.peak(curves["l1_single"])
    found |= {
        "l1FullLoadGBps": full.value,
        "l1FullLoadBlockKiB": full.last,
        "l1SingleGroupGBps": single.value,
        "l1CapacityLowKiB": single.last if dropped else 0,
        "l1CapacityHighKiB": dropped or 0,
        "hostMeasured": int(bool(curves["host_read"])),
    }
    for key, name in (("hostReadGBps", "host_read"), ("hostWriteGBps", "host_write")):
        found[key] = plateaus.tail(curves[name]).value if curves[name] else 0.0
    found["memoryPlateauReached"] = found.pop("readPlateauReached")
    return {key: round(value, 1) for key, value in found.items()}


def headlines(found: Mapping[str, float]) -> dict[str, str]:
    """The few that belong in a run's summary."""
    shown = {}
    if found["readCacheGBps"]:
        shown["cache"] = f"{found['readCacheGBps']:,.1f} GB/s to {found['readCacheKneeMiB']:g} MiB"
    capacity = f" and holds {found['l1CapacityLowKiB']:g} KiB" if found["l1CapacityLowKiB"] else ""
    return shown | {"L1": f"{found['l1FullLoadGBps']:,.1f} GB/s{capacity}"}
