"""A record as a score, whether we or Mangekyo wrote it."""

import re
from urllib.parse import parse_qs

from ...history import values
from ...history.typed import salvaged
from ...history.values import positive, text
from ...measure.key import ScoreKey
from ...measure.rates import TIME_UNITS
from ...measure.record import LimitShare, ScoreRecord, Sensed
from ...measure.times import Times
from . import review
from .config import curves, parse
from .entry import Entry
from .groups import group_of

#: The endings of our `workloadVersion`, last first, with the part of a history key that each stands for.
_ENDINGS = {"_sync_timing": "wall-clock", "_validated": "validated", "_preview": ""}
_CONDITION = re.compile(r"_(windowed|vsync|disturbed|renderdoc|flights\d+)$")
_SCORED_PASS = dict.fromkeys(("gpu_burn", "gpu_stress", "stress", "render3d", "volumetric"), "Render") | {
    "cinematic_liquid": "TotalGpu"
}
NO_TIME = "1 / score"


def from_entry(entry: Entry, source: str) -> ScoreRecord | None:
    """None for a record with neither a score nor a frame rate."""
    settings, api = parse(entry["workloadConfig"]), entry["graphicsApi"]
    score, unit = positive(entry["score"]), entry["scoreUnit"]
    if not (score and unit):
        score, unit = positive(entry["avgFps"]), "FPS"
    if not score:
        return None
    host, stored = text(settings.get("fleetHost")), _stored_key(settings)
    key = stored or _key_from_members(entry, settings, unit)
    timed, rounds, (least, mean, _) = timed_seconds(entry) or (NO_TIME, 1, [1 / score] * 3)
    mean = positive(mean) or 1 / score
    variance, share = positive(entry["stableVariancePct"]), positive(settings.get("limitShare"))
    least, noise = min(mean, positive(least) or mean), variance and variance / 100
    return ScoreRecord(
        id=text(settings.get("scoreId")) if stored else "",
        key=key,
        api="webgpu" if settings.get("apiImplementation") == "wgpu" else text(api.lower()),
        times=Times(mean, mean, least, rounds, noise, are_measured=timed != NO_TIME),
        moment=values.moment(entry["timestamp"], is_local=True),
        source=source,
        from_results_json=True,
        is_original=not (stored or entry["appVersion"].startswith("pytest-mangekyo")),
        score=score,
        unit=text(unit),
        statistic="mean",
        device_name=text(entry["deviceName"]) if stored else key.device,
        device_kind="cpu" if api == "CPU" else "software" if entry["isSoftware"] else "",
        driver_version=text(entry["driverVersion"]),
        host=host or text(entry["deviceModel"]),
        telemetry=Sensed(core_mhz=positive(settings.get("coreMHz")), memory_mhz=positive(settings.get("memoryMHz"))),
        limit=LimitShare(share=share) if share else None,
        proof=text(settings.get("scoreProof")),
        review=[text(reason) for reason in review.reasons(entry)],
        image=None if entry["headless"] or not entry["resWidth"] else (entry["resWidth"], entry["resHeight"]),
        details=settings,
        curves={
            text(name): [(x, y) for x, y in points if positive(x) and positive(y)]
            for name, points in curves(settings).items()
        },
        features=text(settings.get("featureTags")),
        commit=text(settings.get("sourceCommit")),
    )


def timed_seconds(entry: Entry) -> tuple[str, int, list[float]] | None:
    """What was timed, how many times, and the least, mean and greatest seconds."""
    part = _SCORED_PASS.get(entry["workload"], "Compute")
    if entry["timingSamples"] and entry[f"avg{part}Ms"] > 0:
        # A frame of ours may hold the contract's work several times over.
        scale = positive(entry.config.get("frameScale")) or 1
        seconds = [entry[f"{which}{part}Ms"] / 1e3 / scale for which in ("min", "avg", "max")]
        return f"{part.lower().replace('totalgpu', 'GPU')} time", entry["timingSamples"], seconds
    if (score := entry["score"]) > 0:
        if in_a_second := TIME_UNITS.get(entry["scoreUnit"].partition("/")[0]):
            return "the score", 1, [score / in_a_second] * 3
        return NO_TIME, 1, [1 / score] * 3
    if entry["avgFrameTimeMs"] > 0:
        return "frame time", 1, [entry["avgFrameTimeMs"] / 1e3] * 3
    return None


def _stored_key(settings: dict[str, str]) -> ScoreKey | None:
    if "scoreKey" not in settings:
        return None
    given = parse_qs(settings["scoreKey"])
    fields = {name: each if name == "apart" else each[0] for name, each in given.items()}
    return salvaged(ScoreKey, fields, is_test="is_test" in given, host=text(settings.get("fleetHost")))


def _key_from_members(entry: Entry, settings: dict[str, str], unit: str) -> ScoreKey:
    """For Mangekyo's records and those of our first release. The device's name stands in for its id."""
    group, device, api = group_of(entry), entry["deviceName"].strip(), entry["graphicsApi"]
    is_preview = "preview" in group.version.lower() or settings.get("scoreContract", "formal") != "formal"
    tier = "quick" if settings.get("previewReason") == "quick tier" else "preview" if is_preview else "formal"
    if entry["appVersion"].startswith("pytest-mangekyo"):
        version = settings.get("contract", group.version) if api == "CPU" else group.version
        title, case = _as_in_a_history(version.removesuffix(_translator(settings)), group.case)
    else:
        title = f"{group.workload} (legacy)" if group.version == "legacy" else group.version
        mode = "" if group.mode == "headless" else group.mode
        case = ", ".join(filter(None, (group.size, entry["precision"], mode, "frame rate" * (unit == "FPS"))))
        device = f"{device}, {api}" if api and api != "CPU" else device
    return ScoreKey(
        text=text("/".join(filter(None, (title, tier, case, device)))),
        title=text(title),
        workload=text("cpu_mixed" if settings.get("contract", "").startswith("cpu_mixed_") else group.workload),
        tier=tier,
        parameters=text(case),
        device=text(device),
        host=text(settings.get("fleetHost")),
    )


def _translator(settings: dict[str, str]) -> str:
    return f"_{settings['apiImplementation']}".lower() if "apiImplementation" in settings else ""


def _as_in_a_history(version: str, case: str) -> tuple[str, str]:
    apart: list[str] = []
    for ending, part in _ENDINGS.items():
        if version.endswith(ending):
            version, apart = version.removesuffix(ending), [part, *apart]
    while condition := _CONDITION.search(version):
        version, apart = version[: condition.start()], [condition[1], *apart]
    return version, "/".join(filter(None, (case, *apart)))
