"""A score as the members of a record. `decoding.py` is the way back."""

from dataclasses import asdict
from functools import cache
from typing import Any
from urllib.parse import urlencode

from ...backend import APIS, ROUTES
from ...host import Machine
from ...measure.record import ScoreRecord, Sensed, Spread
from . import config, cpu_encoding, review

#: Those that results.json has a form of record for.
_APIS = APIS | {"cpu": "CPU"}
#: The parameters that Mangekyo stores as `particleCount`.
_COUNTS = ("particles", "bodies", "threads", "instances")
_MEMORY = {"software": "System-RAM", "integrated": "Unified-memory"}
_PARTS = {"compute": "Compute", "render": "Render", "frame": "TotalGpu"}


def has_entry(score: ScoreRecord) -> bool:
    """Mangekyo would rank a workload's lesser scores together with its main one, and has no place for counts."""
    # The PTX timer's scores are of instructions, which it has no place for either.
    is_of_work = score.api in _APIS and score.driver != "CUDA"
    return is_of_work and not score.setup.is_lesser and not score.counts


def graphics_api(api: str, route: str) -> str:
    return ROUTES[route] if route else _APIS[api]


def to_entry(score: ScoreRecord) -> dict[str, Any]:
    """All but the record's own id and time, which it gets when saved."""
    common = {
        **machine_members(score.setup.machine),
        "workload": score.key.title.rpartition("::")[2] if score.key.is_test else score.key.workload,
        "graphicsApi": graphics_api(score.api, score.route),
        "deviceName": score.setup.listed_name,
        "durationSec": score.wall_seconds,
        "timingSamples": score.times.rounds,
        "score": score.score,
        "scoreUnit": score.unit,
    }
    if score.api == "cpu":
        ours = {"scoreContract": score.kind, "contract": score.contract, "case": score.key.label}
        settings = _settings(score, dict(score.details), ours | {"previewReason": score.preview_reason})
        return common | {"workloadConfig": settings} | cpu_encoding.members(score)
    return common | _of_a_gpu(score)


def machine_members(machine: Machine) -> dict[str, Any]:
    return {
        "appVersion": _app_version(),
        "cpuName": machine.cpu,
        "osVersion": machine.release,
        "platform": machine.system,
        "osArchitecture": machine.architecture,
        "processArchitecture": machine.process_architecture,
        "deviceModel": machine.model,
        "systemMemoryMB": machine.memory_bytes >> 20,
    }


@cache
def _app_version() -> str:
    from importlib.metadata import version

    return f"pytest-mangekyo {version('pytest-mangekyo')}"


def _of_a_gpu(score: ScoreRecord) -> dict[str, Any]:
    setup, window = score.setup, score.window
    parameters = {
        **(setup.values if setup.tier else setup.params),
        **({"tier": "quick"} if setup.tier == "quick" else {}),
    }
    suffixes = {
        **{f"_{condition}": True for condition in score.conditions},
        "_preview": score.kind != "formal",
        "_validated": setup.validated,
        "_sync_timing": score.clock == "wall",
        f"_{score.translated}".lower(): score.translated,
    }
    width, height = score.image or (window.size if window else (0, 0))
    sizes = {**score.details, **parameters}
    memory = _MEMORY.get(score.device_kind, "Device-local")
    return {
        "workloadVersion": score.key.title + "".join(suffix for suffix, applies in suffixes.items() if applies),
        # What a test reports overrides what it was asked for, as when `shape=best` has found its shape.
        "workloadConfig": _settings(score, {**parameters, **score.facts}, _gpu_settings(score)),
        "driverVersion": score.driver_text,
        "memory": "System-RAM" if parameters.get("host_memory") is True else memory,
        "vramMB": 0 if score.device_kind in _MEMORY else setup.memory_bytes >> 20,
        "resWidth": width,
        "resHeight": height,
        "particleCount": next((sizes[key] for key in _COUNTS if type(sizes.get(key)) is int), 0),
        "difficulty": "Sweep" if score.curves else score.kind.capitalize(),
        "vsync": bool(window and window.display_paced),
        "isSoftware": score.device_kind == "software",
        # To Mangekyo this means that nothing is drawn.
        "headless": not (score.image or window),
        "framesInFlight": setup.in_flight,
        "warmupSec": setup.warmup_seconds,
        "measuredFrames": score.frames,
        **_milliseconds(score),
        "avgFps": score.frames / score.wall_seconds,
        "avgFrameTimeMs": 1e3 * score.wall_seconds / score.frames,
        "gpuUtilisation": score.timed_seconds / score.wall_seconds,
        "precision": str(parameters.get("precision", "")).upper(),
        "bottleneck": _bottleneck(score),
        "stableScore": score.stable_score or 0,
        "stableVariancePct": -1 if score.stable_variance_pct is None else score.stable_variance_pct,
        "throttlePct": score.throttle_pct or 0,
    }


def _milliseconds(score: ScoreRecord) -> dict[str, float]:
    frames = [seconds * score.scale for seconds in score.setup.rounds]
    whole = Spread(score.timed_seconds / score.frames, min(frames), max(frames))
    # By the wall clock, a frame that draws has only its total.
    parts = score.parts or {"frame": whole} | ({} if score.image else {"compute": whole})
    return {f"{which}{_PARTS[part]}Ms": 1e3 * time for part in parts for which, time in asdict(parts[part]).items()}


def _settings(score: ScoreRecord, told: dict[str, Any], ours: dict[str, Any]) -> str:
    """What the test `told` under a name that has a meaning here goes under another."""
    key = {name: value for name, value in asdict(score.key).items() if value and name != "host"}
    ours = {
        **ours,
        "reviewReasons": review.SEPARATOR.join(score.review),
        **{f"curve_{name}": points for name, points in score.curves.items()},
        "featureTags": score.features,
        "sourceCommit": score.commit,
        "fleetHost": score.key.host,
        "hostName": score.host * (not score.key.host),
        "scoreProof": score.proof,
        "scoreId": score.id,
        "scoreKey": urlencode(key, doseq=True, safe="/,:[]", errors="replace"),
    }
    theirs = {f"own_{name}" if name in ours else name: value for name, value in told.items()}
    return config.compose(theirs | {name: value for name, value in ours.items() if value or name.startswith("curve_")})


def _gpu_settings(score: ScoreRecord) -> dict[str, Any]:
    seen, renderdoc, pair = score.telemetry or Sensed(), score.renderdoc, score.pair
    sensed = {"coreMHz": seen.core_mhz, "memoryMHz": seen.memory_mhz, "celsius": seen.celsius, "watts": seen.watts}
    captures = len(renderdoc.captures) if renderdoc else 0
    return {
        "case": score.key.label,
        "previewReason": score.preview_reason,
        "aggregation": score.statistic,
        "frameScale": score.scale,
        "renderDoc": "enabled" if renderdoc else "disabled",
        "multiGpu": pair.mode if pair else "off",
        "speedUp": pair and pair.speed_up and f"{pair.speed_up:.4g}",
        "captureAtSec": f"{renderdoc.at_seconds:g}" if renderdoc and renderdoc.at_seconds is not None else None,
        "captureAttempts": captures,
        "captureExcluded": bool(captures),
        "captureCount": captures,
        "presentMode": score.window and score.window.present_mode,
        "timingMode": "gpu_timestamp_query" if score.clock == "gpu" else "synchronized_wall_clock",
        "apiImplementation": score.translated or "wgpu" * (score.api == "webgpu"),
        "limitShare": score.limit and round(score.limit.share, 3),
        **{name: round(value) for name, value in sensed.items() if value},
    }


def _bottleneck(score: ScoreRecord) -> str:
    if (has_plateau := score.details.get("memoryPlateauReached")) is not None:
        return "Memory bandwidth" if has_plateau else "Memory plateau unverified"
    if score.device_kind == "software":
        return "Software"
    if (busy := score.busy) is None:
        return "Unknown"
    if busy < 0.8 and score.window and score.window.display_paced:
        return "Display-bound"
    return "CPU-bound" if busy < 0.5 else "GPU-bound" if busy > 0.8 else "Balanced"
