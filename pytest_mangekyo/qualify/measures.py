"""The speeds that a check judges, and which scores are of them."""

import re
from collections.abc import Iterable

from ..measure.record import ScoreRecord

TRANSFERS = ("upload", "download")
#: The name of the burn's score, which is judged only by what the sensors said meanwhile.
BURN = "burn"
#: With their units.
MEASURES = {
    **dict.fromkeys(("fp32", "fp16", "fp64", "fp16 matrix", "bf16 matrix"), "GFLOP/s"),
    **dict.fromkeys(("int32", "int8 matrix"), "GIOP/s"),
    **dict.fromkeys(("memory read", "memory write", *TRANSFERS), "GB/s"),
}
#: CUDA reaches far more of these than Vulkan can, so its figures are held only against CUDA's.
ON_CUDA = {name: f"{name} on cuda" for name in MEASURES if name == "fp16" or "matrix" in name}
MEASURES |= {own: MEASURES[name] for name, own in ON_CUDA.items()}
_SWEEP = {"": "memory read", "write": "memory write", "to_device": "upload", "from_device": "download"}


def speeds_of(scores: Iterable[ScoreRecord]) -> dict[str, ScoreRecord]:
    """Each from the API that shows the card best."""
    named = ((measure_of(score), score) for score in sorted(scores, key=lambda score: score.score))
    best = {name: score for name, score in named if MEASURES.get(name) == score.unit}
    return {name: best[name] for name in MEASURES if name in best}


def on_api(measure: str, api: str) -> str:
    return ON_CUDA.get(measure, measure) if api == "cuda" else measure


def measure_of(score: ScoreRecord) -> str:
    """A check's own score, or one of the formal suite that the same kernel gave. Else blank."""
    return on_api(_measure_of(score), score.api)


def _measure_of(score: ScoreRecord) -> str:
    key = score.key
    if key.title.startswith("check_"):
        return key.name
    if key.tier == "quick" or score.preview_reason not in (None, "--gpu-time"):
        return ""
    precision = "".join(re.findall(r"\bprecision=(\w+)", key.parameters))
    if key.title.startswith("synthpeak_v1"):
        return precision
    # A check gives a software device one tiling, and a data set that its caches may hold.
    if score.device_kind == "software":
        return ""
    if key.title.startswith("matrix_v1"):
        return "" if "accumulator=fp16" in key.parameters else f"{precision} matrix"
    return _SWEEP.get(key.name, "") if key.title.startswith("membw_v3") else ""


def model_key(model: str) -> str:
    return " ".join(model.casefold().split())
