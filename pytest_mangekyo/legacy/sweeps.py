"""How the curves of gpu_benchmark's sweeps are laid out. They store neither their units nor their levels as such."""

import math
import re
from collections.abc import Iterator

from ..history.values import positive
from ..measure.record import ScoreRecord
from ..report.charts import Band, short_number
from ..report.curves import KIB, CurveLayout, CurvePlace

_MIB = 1 << 20
_CPU_CURVE = re.compile(r"(single(?:_\d+)?|all)_(.+)")
_THREADS = {"single": "one thread", "all": "all cores"}


def _is(workload: str, score: ScoreRecord, telltale: str) -> bool:
    """A user's workload may have the same name."""
    return score.key.workload == workload and (score.from_results_json or telltale in score.details)


class SweepLayout(CurveLayout):
    def place(self, score: ScoreRecord, name: str) -> CurvePlace:
        if _is("membw", score, "readCacheFromMiB"):
            if name.startswith("l1"):
                return CurvePlace("l1", "L1 sweep", name, KIB, "GB/s")
            return CurvePlace("", "", name, 1 if name.startswith(("device_local_", "host_visible_")) else _MIB, "GB/s")
        if _is("cpu_membw", score, "vectorBytes") and (parts := _CPU_CURVE.fullmatch(name)):
            mode, kernel = parts.groups()
            threads, _, core_class = mode.partition("_")
            title = _THREADS[threads] + f" of class {core_class}" * bool(core_class)
            return CurvePlace(mode, title, kernel, KIB, "ns" if kernel == "latency" else "GB/s")
        usual = super().place(score, name)
        return usual._replace(x_bytes=KIB) if score.key.workload == "gpu_cache" else usual

    def levels(self, score: ScoreRecord, family: str, last: float) -> Iterator[Band]:
        facts = score.facts

        def size(key: str, factor: int) -> float:
            return factor * (positive(facts.get(key)) or 0)

        def rated(label: str, key: str) -> str:
            return f"{label} {short_number(round(value, 1))}" if (value := positive(facts.get(key))) else label

        if not _is("membw", score, "readCacheFromMiB"):
            yield from super().levels(score, family, last)
        elif family:
            yield Band(size("l1CapacityLowKiB", KIB), size("l1CapacityHighKiB", KIB), "L1 ends")
        else:
            yield Band(size("readCacheFromMiB", _MIB), size("readCacheToMiB", _MIB), rated("cache", "readCacheGBps"))
            if str(facts.get("memoryPlateauReached")).lower() in ("1", "true"):
                # The record gives the plateau's rate but not its start, so that is read off the curve.
                plateau = positive(facts.get("readMemoryGBps")) or score.score
                points = score.curves.get("read", [])
                beyond = max((x for x, y in points if not math.isclose(y, plateau, rel_tol=0.1)), default=0)
                start = min((x for x, _ in points if x > beyond), default=0)
                yield Band(_MIB * start, last, rated("memory", "readMemoryGBps"))
