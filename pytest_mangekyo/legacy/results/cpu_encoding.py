"""The members of a CPU's record that Mangekyo fills in its own way. `encoding.py` adds the rest."""

from collections.abc import Mapping
from typing import Any

from ...measure.record import ScoreRecord

_OF_MIXED = {
    "affinityCapability",
    "kernel",
    "logicalProcessors",
    "totalMeasureSeconds",
    "warmupSeconds",
    "rounds",
    "sequence",
}
_OF_SWEEP = {"vectorBytes", "measuredRuns", "vector"}


def members(score: ScoreRecord) -> dict[str, Any]:
    # The details of a Python function are its test's own, whatever they are called.
    name, details = score.key.title, score.details if score.driver == "llvmlite" else {}
    is_managed = details.get("affinity") == "scheduler_managed"
    common = {
        "workloadVersion": name + "_scheduler_managed" * is_managed + "_preview" * (score.kind != "formal"),
        "difficulty": score.kind.capitalize(),
        "headless": True,
        "framesInFlight": 0,
        "stableVariancePct": -1,
    }
    if details.keys() >= _OF_MIXED and name.startswith(f"{details['kernel']}_"):
        return common | _mixed(name, score.kind, details)
    if details.keys() >= _OF_SWEEP:
        return common | {
            "difficulty": "Sweep",
            "timingSamples": details["measuredRuns"] * sum(map(len, score.curves.values())),
            "precision": details["vector"],
            "bottleneck": "Memory bandwidth",
        }
    return common | {"bottleneck": "Storage" if details.get("storageMeasured") else ""}


def _mixed(contract: str, kind: str, details: Mapping[str, Any]) -> dict[str, Any]:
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
