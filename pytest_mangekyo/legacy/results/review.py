"""Why a score needs a second look: Mangekyo's rules, derived from the record, and the reasons that we stored in it."""

from collections.abc import Iterator, Mapping
from typing import Any

from . import config

SEPARATOR = " | "
_HEAVY_PARTICLES = 1 << 20
_MOST_THROTTLE_PCT = 5
_LIQUID = "cinematic_liquid"


def reasons(entry: Mapping[str, Any]) -> list[str]:
    text = entry["workloadConfig"]
    stored = config.parse(text).get("reviewReasons") if "reviewReasons=" in text else None
    # A score with an id was held to the rules that its workload asked for. A quick case is spared them all.
    is_judged = ";scoreId=" in text or "tier=quick" in text.split(";")
    return ([] if is_judged else _derived(entry)) + (stored.split(SEPARATOR) if stored else [])


def _derived(entry: Mapping[str, Any]) -> list[str]:
    workload = entry["workload"]
    if workload in ("stream", "gpu_burn", _LIQUID):
        return list(_of_frames(entry, workload))
    is_streaming = workload == "membw" and entry["workloadVersion"].startswith("membw_v3_streaming")
    if is_streaming and entry["graphicsApi"] == "Vulkan":
        return _of_sweep(config.parse(entry["workloadConfig"]))
    return []


def _of_sweep(settings: Mapping[str, str]) -> list[str]:
    needed = {"dataVerified": "1", "timestampAnomalies": "0", "largeDatasetTraversal": "ordered_full_dataset_passes"}
    lacking = [key for key, value in needed.items() if settings.get(key) != value]
    checks = settings.get("writeCopyChecks", "")
    if not (checks.isdecimal() and checks.strip("0")):
        lacking.append("writeCopyChecks")
    if lacking:
        return [f"the sweep is unverified ({', '.join(lacking)})"]
    return [] if settings.get("memoryPlateauReached") == "1" else ["the sweep reached no memory plateau"]


def _of_frames(entry: Mapping[str, Any], workload: str) -> Iterator[str]:
    frame, total, compute = entry["avgFrameTimeMs"], entry["avgTotalGpuMs"], entry["avgComputeMs"]
    is_vulkan = entry["graphicsApi"] == "Vulkan"
    is_heavy = entry["particleCount"] >= _HEAVY_PARTICLES
    if workload == "stream" and is_vulkan and entry["platform"] == "macOS":
        settings = config.parse(entry["workloadConfig"])
        if settings.get("apiImplementation") == "MoltenVK" and settings.get("timingMode") != "synchronized_wall_clock":
            yield "timed by MoltenVK's emulated timestamps"
    if frame > 0 and total > 1.1 * frame:
        yield "the GPU time exceeds the frame time"
    if compute + entry["avgRenderMs"] > total + 0.1:
        yield "the passes add up to more than the GPU time"
    if is_vulkan and is_heavy and compute < 0.5 * frame and entry["headless"]:
        yield "compute covers under half of the frame time"
    # The liquid's scene changes as it runs, so its speed does too.
    if workload != _LIQUID and entry["throttlePct"] > _MOST_THROTTLE_PCT:
        yield f"slowed down by {entry['throttlePct']:.2f}% during the run"
    if (workload == "gpu_burn" or (workload == "stream" and is_heavy)) and entry["stableScore"] <= 0:
        yield "no stable stretch of 5 s"
