"""A score of ours as the members of a record."""

from collections.abc import Mapping
from typing import Any

from ... import host
from ...history.contracts import workload_of
from ...info import DeviceInfo, listed_name
from ...measure.record import Record
from ...measure.schedule import Schedule
from . import config, cpu_encoding, review

#: The parameters that Mangekyo stores as `particleCount`.
_COUNTS = ("particles", "bodies", "threads", "instances")
_MEMORY = {"software": "System-RAM", "integrated": "Unified-memory"}
_PARTS = {"compute": "Compute", "render": "Render", "frame": "TotalGpu"}
_TELEMETRY = {"core_mhz": "coreMHz", "memory_mhz": "memoryMHz", "celsius": "celsius", "watts": "watts"}


def members(
    record: Record, parameters: Mapping[str, Any], device: DeviceInfo, schedule: Schedule, validated: bool
) -> dict[str, Any]:
    """All but the id and the time, which it gets when saved. Call it on the machine that has the device."""
    extra = record["extra_info"]
    name = extra["contract"] or record["title"]
    common = {
        **host.identity(),
        "workload": workload_of(name) if extra["contract"] else name.rpartition("::")[2],
        "durationSec": extra["wall_seconds"],
        "timingSamples": len(record["rounds"]),
        "score": extra["score"],
        "scoreUnit": extra["unit"],
    }
    if device.kind == "cpu":
        return common | cpu_encoding.members(name, record, device)
    return common | _of_a_gpu(name, record, parameters, device, schedule, validated)


def _of_a_gpu(
    name: str, record: Record, parameters: Mapping[str, Any], device: DeviceInfo, schedule: Schedule, validated: bool
) -> dict[str, Any]:
    extra = record["extra_info"]
    window = extra.get("window") or {}
    suffixes = {
        **{f"_{condition}": True for condition in extra.get("conditions", ())},
        "_preview": extra["kind"] != "formal",
        "_validated": validated,
        "_sync_timing": extra["clock"] == "wall",
        f"_{device.translated}".lower(): device.translated,
    }
    width, height = extra["image"] or window.get("size", (0, 0))
    utilisation = extra["timed_seconds"] / extra["wall_seconds"]
    sizes = {**extra["details"], **parameters}
    count = next((sizes[key] for key in _COUNTS if type(sizes.get(key)) is int), 0)
    return {
        "workloadVersion": name + "".join(suffix for suffix, applies in suffixes.items() if applies),
        "workloadConfig": config.compose(_settings(record, parameters, device)),
        "graphicsApi": "Vulkan",
        "deviceName": listed_name(device),
        "driverVersion": f"{device.driver} {device.driver_version}",
        "memory": "System-RAM" if parameters.get("host_memory") is True else _MEMORY.get(device.kind, "Device-local"),
        "vramMB": 0 if device.kind in _MEMORY else device.memory_bytes >> 20,
        "resWidth": width,
        "resHeight": height,
        "particleCount": count,
        "difficulty": "Sweep" if extra["curves"] else extra["kind"].capitalize(),
        "vsync": window.get("display_paced", False),
        "isSoftware": device.software,
        # To Mangekyo this means that nothing is drawn.
        "headless": not (extra["image"] or window),
        "framesInFlight": schedule.in_flight,
        "warmupSec": schedule.warmup_seconds,
        "measuredFrames": extra["frames"],
        **_milliseconds(record),
        "avgFps": extra["frames"] / extra["wall_seconds"],
        "avgFrameTimeMs": 1e3 * extra["wall_seconds"] / extra["frames"],
        "gpuUtilisation": utilisation,
        "precision": str(parameters.get("precision", "")).upper(),
        "bottleneck": _bottleneck(device, extra),
        "stableScore": extra["stable_score"] or 0,
        "stableVariancePct": -1 if extra["stable_variance_pct"] is None else extra["stable_variance_pct"],
        "throttlePct": extra["throttle_pct"] or 0,
    }


def _milliseconds(record: Record) -> dict[str, float]:
    extra = record["extra_info"]
    frames = [seconds * extra["scale"] for seconds in record["rounds"]]
    whole = {"avg": extra["timed_seconds"] / extra["frames"], "min": min(frames), "max": max(frames)}
    # By the wall clock, a frame that draws has only its total.
    parts = extra["parts"] or {"frame": whole} | ({} if extra["image"] else {"compute": whole})
    return {f"{which}{_PARTS[part]}Ms": 1e3 * times[which] for part, times in parts.items() for which in times}


def _settings(record: Record, parameters: Mapping[str, Any], device: DeviceInfo) -> dict[str, Any]:
    extra = record["extra_info"]
    seen = extra["telemetry"] or {}
    ours = {
        "case": record["case"],
        "previewReason": extra["preview_reason"],
        "aggregation": extra["statistic"],
        "frameScale": extra["scale"],
        **_conditions(extra),
        "timingMode": "gpu_timestamp_query" if extra["clock"] == "gpu" else "synchronized_wall_clock",
        "apiImplementation": device.translated,
        "limitShare": extra["limit"] and round(extra["limit"]["share"], 3),
        **{stored: round(seen[name]) for name, stored in _TELEMETRY.items() if seen.get(name)},
        "reviewReasons": review.SEPARATOR.join(extra["review"]),
    }
    # What a test reports overrides what it was asked for, as when `shape=best` has found its shape.
    told = {**parameters, **extra["info"], **extra["details"]}
    theirs = {f"own_{key}" if key in ours else key: value for key, value in told.items()}
    curves = {f"curve_{name}": points for name, points in extra["curves"].items()}
    return theirs | {key: value for key, value in ours.items() if value} | curves


def _conditions(extra: Mapping[str, Any]) -> dict[str, Any]:
    window, renderdoc, pair = (extra.get(name) or {} for name in ("window", "renderdoc", "pair"))
    captures = len(renderdoc.get("captures", ()))
    return {
        "renderDoc": "enabled" if renderdoc else "disabled",
        "multiGpu": pair.get("mode", "off"),
        "speedUp": pair.get("speed_up") and f"{pair['speed_up']:.4g}",
        "captureAtSec": None if renderdoc.get("at_seconds") is None else f"{renderdoc['at_seconds']:g}",
        "captureAttempts": captures,
        "captureExcluded": bool(captures),
        "captureCount": captures,
        "presentMode": window.get("present_mode"),
    }


def _bottleneck(device: DeviceInfo, extra: Mapping[str, Any]) -> str:
    if (has_plateau := extra["details"].get("memoryPlateauReached")) is not None:
        return "Memory bandwidth" if has_plateau else "Memory plateau unverified"
    busy = extra["busy"]
    if device.software:
        return "Software"
    if busy is None:
        return "Unknown"
    if busy < 0.8 and (extra.get("window") or {}).get("display_paced"):
        return "Display-bound"
    return "CPU-bound" if busy < 0.5 else "GPU-bound" if busy > 0.8 else "Balanced"
