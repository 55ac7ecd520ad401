"""The speeds that a check judges, and which scores are of them."""

import re
from collections.abc import Iterable

from ..measure.record import ScoreRecord

TRANSFERS = ("upload", "download")
#: With their units.
MEASURES = {
    **dict.fromkeys(("fp32", "fp16", "fp64", "fp16 matrix", "bf16 matrix"), "GFLOP/s"),
    **dict.fromkeys(("int32", "int8 matrix"), "GIOP/s"),
    **dict.fromkeys(("memory read", "memory write", *TRANSFERS), "GB/s"),
}
_SWEEP = {"": "memory read", "write": "memory write", "to_device": "upload", "from_device": "download"}


def speeds_of(scores: Iterable[ScoreRecord]) -> dict[str, ScoreRecord]:
    named = ((measure_of(score), score) for score in scores)
    return {name: score for name, score in named if MEASURES.get(name) == score.unit}


def measure_of(score: ScoreRecord) -> str:
    """A check's own score, or one of the formal suite that the same kernel gave. Else blank."""
    key = score.key
    if key.title.startswith("check_"):
        return key.name
    if key.tier == "quick" or score.preview_reason not in (None, "--gpu-time"):
        return ""
    precision = "".join(re.findall(r"\bprecision=(\w+)", key.parameters))
    if key.title.startswith("synthpeak_v1"):
        return precision
    if key.title.startswith("matrix_v1") and score.info.get("tiles") == "2x2":
        return "" if "accumulator=fp16" in key.parameters else f"{precision} matrix"
    # A check gives a software device a data set that its caches may hold.
    return _SWEEP.get(key.name, "") if key.title.startswith("membw_v3") and score.device_kind != "software" else ""


def model_key(model: str) -> str:
    return " ".join(model.casefold().split())
