"""A sweep's curves on log-log axes, with the cache levels that it found."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from ..history.rows import Row
from ..history.values import positive
from ..units import size_text
from .charts import Axis, Band, Chart, Line, Point, log_axis, short_number, thinned

_KIB, _MIB = 1 << 10, 1 << 20
_LEVEL = re.compile(r"(?:(.+)_)?([^_]+)_fromKiB")
_CPU_CURVE = re.compile(r"(single(?:_\d+)?|all)_(.+)")
_THREADS = {"single": "one thread", "all": "all cores"}


def _placed(row: Row, name: str) -> tuple[str, str, int | None, str]:
    """A curve's family, its label there, the bytes in one step of its x if that is a size, and its unit."""
    if row.workload == "membw":
        if name.startswith(("device_local_", "host_visible_")):
            return "", name, 1, "GB/s"
        return ("l1", name, _KIB, "GB/s") if name.startswith("l1") else ("", name, _MIB, "GB/s")
    if row.workload == "cpu_membw" and (parts := _CPU_CURVE.fullmatch(name)):
        return parts[1], parts[2], _KIB, "ns" if parts[2] == "latency" else "GB/s"
    has_levels = row.workload == "gpu_cache" or any(map(_LEVEL.fullmatch, row.facts))
    return "", name, _KIB if has_levels else None, row.unit


def _levels(row: Row, family: str, last: float) -> Iterator[Band]:
    def size(key: str, factor: int) -> float:
        return factor * (positive(row.facts.get(key)) or 0)

    def rated(label: str, key: str) -> str:
        return f"{label} {short_number(round(value, 1))}" if (value := positive(row.facts.get(key))) else label

    if row.workload == "membw" and family:
        yield Band(size("l1CapacityLowKiB", _KIB), size("l1CapacityHighKiB", _KIB), "L1 ends")
    elif row.workload == "membw":
        yield Band(size("readCacheFromMiB", _MIB), size("readCacheToMiB", _MIB), rated("cache", "readCacheGBps"))
        if str(row.facts.get("memoryPlateauReached")).lower() in ("1", "true"):
            # The record gives the plateau's rate but not its start, so that is read off the curve.
            plateau = positive(row.facts.get("readMemoryGBps")) or row.score
            points = row.curves.get("read", [])
            beyond = max((x for x, y in points if not math.isclose(y, plateau, rel_tol=0.1)), default=0)
            start = min((x for x, _ in points if x > beyond), default=0)
            yield Band(_MIB * start, last, rated("memory", "readMemoryGBps"))
    for level in filter(None, map(_LEVEL.fullmatch, row.facts)):
        if (level[1] or "") == family:
            yield Band(size(level[0], _KIB), size(level[0].replace("_fromKiB", "_toKiB"), _KIB), level[2])


def _size_axis(low: float, high: float) -> Axis:
    powers = [2.0**power for power in range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)]
    ticks = [(tick, size_text(int(tick))) for tick in thinned(powers, 4) or [low]]
    return Axis(low / 1.2, high * 1.2, ticks, is_log=True)


def _title(family: str, unit: str, is_size: bool) -> str:
    what = {"GB/s": "Bandwidth", "ns": "Latency"}.get(unit if unit == "GB/s" else unit.partition("/")[0], "Curves")
    kind, _, core_class = family.partition("_")
    mode = "L1 sweep" if family == "l1" else _THREADS.get(kind, "") + f" of class {core_class}" * bool(core_class)
    return ", ".join(filter(None, (f"{what}{' by size' * is_size}", mode, unit if is_size else "")))


def curve_charts(row: Row, device: str) -> Iterator[Chart]:
    families: dict[tuple[str, str, bool], list[Line]] = defaultdict(list)
    for name, curve in row.curves.items():
        family, label, factor, unit = _placed(row, name)
        points = [
            Point(x * (factor or 1), y, f"{y:,.7g} {unit if factor else ''}", f"at {_x_text(x, factor)}")
            for x, y in curve
        ]
        if points:
            lines = families[family, unit, bool(factor)]
            lines.append(Line(label, len(lines), points))
    for (family, unit, is_size), lines in families.items():
        xs, ys = zip(*((point.x, point.y) for line in lines for point in line.points), strict=True)
        x_axis, y_axis = (_size_axis if is_size else log_axis)(min(xs), max(xs)), log_axis(min(ys), max(ys))
        bands = [band for band in _levels(row, family, max(xs)) if 0 < band.low <= band.high]
        yield Chart(f"{_title(family, unit, is_size)}: {device}", x_axis, y_axis, lines, bands=bands)


def _x_text(x: float, factor: int | None) -> str:
    return size_text(round(x * factor)) if factor else f"{x:,.9g}"
