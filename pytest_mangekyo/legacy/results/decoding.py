"""Reads a record of results.json as a row."""

import re

from ...history import values
from ...history.rows import Row, Share, Times
from ...history.values import positive, text
from ...measure.conditions import APART
from . import review
from .config import curves, parse
from .entry import Entry
from .groups import group_of
from .importing import timed_seconds

#: The keys of `workloadConfig` under which a run's features, commit and fleet host are stored.
STAMPS = {"features": "featureTags", "commit": "sourceCommit", "host": "fleetHost"}
#: The endings of our `workloadVersion`, last first, with the part of a history key that each stands for.
_ENDINGS = {"_sync_timing": "wall-clock", "_validated": "validated", "_preview": ""}


def row_of_entry(entry: Entry, source: str) -> Row | None:
    """None for a record with neither a score nor a frame rate."""
    settings, group = parse(entry["workloadConfig"]), group_of(entry)
    score, unit = positive(entry["score"]), entry["scoreUnit"]
    if not (score and unit):
        score, unit = positive(entry["avgFps"]), "FPS"
    if not score:
        return None
    is_preview = "preview" in group.version.lower() or settings.get("scoreContract", "formal") != "formal"
    tier = "quick" if settings.get("previewReason") == "quick tier" else "preview" if is_preview else "formal"
    device, api = entry["deviceName"].strip(), entry["graphicsApi"]
    if entry["appVersion"].startswith("pytest-mangekyo"):
        version = settings.get("contract", group.version) if api == "CPU" else group.version
        title, case = _as_in_a_history(version.removesuffix(_translator(settings)), group.case)
    else:
        title = f"{group.workload} (legacy)" if group.version == "legacy" else group.version
        mode = "" if group.mode == "headless" else group.mode
        case = ", ".join(filter(None, (group.size, entry["precision"], mode, "frame rate" * (unit == "FPS"))))
        device = f"{device}, {api}" if api and api != "CPU" else device
    measure = text("/".join(filter(None, (title, tier, case))))
    _, rounds, (least, mean, _) = timed_seconds(entry) or ("", 1, [1 / score] * 3)
    mean = positive(mean) or 1 / score
    variance, share = positive(entry["stableVariancePct"]), positive(settings.get("limitShare"))
    return Row(
        key=f"{measure}/{text(device)}",
        measure=measure,
        workload=text("cpu_mixed" if settings.get("contract", "").startswith("cpu_mixed_") else group.workload),
        title=text(title),
        case=text(case),
        tier=tier,
        score=score,
        unit=text(unit),
        times=Times(mean, mean, min(mean, positive(least) or mean), rounds, variance and variance / 100),
        moment=values.moment(entry["timestamp"], is_local=True),
        source=source,
        statistic="mean",
        is_record=True,
        device=text(device),
        device_name=text(device),
        device_kind="cpu" if api == "CPU" else "software" if entry["isSoftware"] else "",
        shares_cpu=entry["isSoftware"] or api == "CPU",
        host=text(settings.get(STAMPS["host"]) or entry["deviceModel"]),
        in_fleet=bool(settings.get(STAMPS["host"])),
        driver=text(entry["driverVersion"]),
        features=text(settings.get(STAMPS["features"])),
        commit=text(settings.get(STAMPS["commit"])),
        core_mhz=positive(settings.get("coreMHz")),
        memory_mhz=positive(settings.get("memoryMHz")),
        limit=Share("", share) if share else None,
        review=[text(reason) for reason in review.reasons(entry)],
        curves={
            text(name): [(x, y) for x, y in points if positive(x) and positive(y)]
            for name, points in curves(settings).items()
        },
        facts=settings,
    )


def _translator(settings: dict[str, str]) -> str:
    return f"_{settings['apiImplementation']}".lower() if "apiImplementation" in settings else ""


def _as_in_a_history(version: str, case: str) -> tuple[str, str]:
    apart: list[str] = []
    for ending, part in _ENDINGS.items():
        if version.endswith(ending):
            version, apart = version.removesuffix(ending), [part, *apart]
    while condition := re.search(f"_({APART})$", version):
        version, apart = version[: condition.start()], [condition[1], *apart]
    return version, "/".join(filter(None, (case, *apart)))
