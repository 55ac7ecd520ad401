"""A score of the CPU as the members of a record, in the shape that Mangekyo gives its own. `scores` adds the rest."""

from typing import Any

from ...info import DeviceInfo
from ...measure.record import Record
from . import config, review


def members(name: str, record: Record, device: DeviceInfo) -> dict[str, Any]:
    extra = record["extra_info"]
    details = extra["details"]
    ours = {
        "scoreContract": extra["kind"],
        "contract": extra["contract"],
        "case": record["case"],
        "previewReason": extra["preview_reason"],
        "reviewReasons": review.SEPARATOR.join(extra["review"]),
    }
    curves = {f"curve_{curve}": points for curve, points in extra["curves"].items()}
    is_managed = details.get("affinity") == "scheduler_managed"
    common = {
        "workloadVersion": name + "_scheduler_managed" * is_managed + "_preview" * (extra["kind"] != "formal"),
        "workloadConfig": config.compose(details | {key: value for key, value in ours.items() if value} | curves),
        "graphicsApi": "CPU",
        "deviceName": device.name,
        "difficulty": extra["kind"].capitalize(),
        "headless": True,
        "framesInFlight": 0,
        "stableVariancePct": -1,
    }
    if "affinityCapability" in details and name.startswith(f"{details.get('kernel')}_"):
        return common | _mixed(name, extra["kind"], details)
    if "vectorBytes" in details:
        return common | {
            "difficulty": "Sweep",
            "timingSamples": details["measuredRuns"] * sum(map(len, curves.values())),
            "precision": details["vector"],
            "bottleneck": "Memory bandwidth",
        }
    return common | {"bottleneck": "Storage" if details.get("storageMeasured") else ""}


def _mixed(contract: str, kind: str, details: dict[str, Any]) -> dict[str, Any]:
    is_single = "perCore" in details
    runs = details["logicalProcessors"] if is_single else 1
    seconds, warmup = float(details["totalMeasureSeconds"]), float(details["warmupSeconds"])
    schedule = f"r{details['rounds']}_t{seconds * 1e3:.0f}ms_w{warmup * 1e3:.0f}ms_sequence_{details['sequence']}"
    kernel = details["kernel"]
    return {
        "workload": "cpu_single_core" if is_single else "cpu_multi_core",
        "workloadVersion": f"{kernel}_{details['affinityCapability']}_{kind}_{schedule}{contract.removeprefix(kernel)}",
        "difficulty": "Per-core" if is_single else "Multi-core",
        "durationSec": runs * seconds,
        "warmupSec": runs * warmup,
        "timingSamples": runs * details["rounds"],
        "precision": "Mixed",
        "bottleneck": "Native mixed CPU kernel",
    }
