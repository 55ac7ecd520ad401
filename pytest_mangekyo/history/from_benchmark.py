"""Reads a run that pytest-benchmark saved, with or without our fields."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..legacy.results.config import Curve
from ..legacy.results.decoding import row_of_entry
from ..legacy.results.entry import Entry
from ..measure.rates import rate
from . import values
from .change import trace_of
from .contracts import workload_of
from .rows import CaseOutcome, Row, Run, Share, Times
from .values import items, mapping, positive, text

_COMMIT_DIGITS = 7
_QUARTILES_IN_SIGMAS = 1.349


def commit_text(commit_info: Mapping[str, Any]) -> str:
    """The short hash, marked if the work tree had changes; blank outside a repository."""
    commit = text(commit_info.get("id"))
    if commit in ("", "unversioned", "unknown"):
        return ""
    return commit[:_COMMIT_DIGITS] + "-dirty" * bool(commit_info.get("dirty"))


def without_device(name: str, device: str) -> str:
    """A workload's key ends in its device, and a test has it among the ids in its brackets."""
    if name.endswith(f"/{device}"):
        return name.removesuffix(f"/{device}")
    for around, kept in (("[{}]", ""), ("-{}]", "]"), ("-{}-", "-"), ("[{}-", "[")):
        before, found, after = name.rpartition(around.format(device))
        if found and device:
            return before + kept + after
    return name


def run_of(saved: Mapping[str, Any], source: str) -> tuple[Run, int]:
    """With the number of rows that could not be read."""
    moment = values.moment(saved.get("datetime"), is_local=False)
    host = text(mapping(saved.get("machine_info")).get("node"))
    commit = commit_text(mapping(saved.get("commit_info")))
    rows = [row_of(mapping(row), moment, source, host, commit) for row in saved["benchmarks"]]
    cases = map(mapping, items(mapping(saved.get("mangekyo")).get("cases")))
    outcomes = [CaseOutcome._make(map(text, map(case.get, CaseOutcome._fields))) for case in cases]
    return Run(source, moment, [row for row in rows if row], [each for each in outcomes if each.test]), rows.count(None)


def row_of(saved: Mapping[str, Any], moment: datetime, source: str, host: str = "", commit: str = "") -> Row | None:
    extra = mapping(saved.get("extra_info"))
    if "fingerprint" in extra and "record" in extra:
        return _imported(mapping(extra["record"]), source)
    key, times = text(saved.get("fullname")), _times(mapping(saved.get("stats")), extra)
    if not key or not times:
        return None
    if "mangekyo" in extra:
        return _ours(key, times, extra, moment, source, commit)
    title, bracket, case = key.partition("[")
    score, unit = rate("us_per_call", 1, times.median)
    case = case.removesuffix("]") if bracket else ""
    return Row(key, key, title, title, case, "preview", score, unit, times, moment, source, host=host, commit=commit)


def _imported(record: Mapping[str, Any], source: str) -> Row | None:
    try:
        return row_of_entry(Entry._of(record), source)
    except (TypeError, ValueError, OverflowError):
        return None


def _times(stats: Mapping[str, Any], extra: Mapping[str, Any]) -> Times | None:
    if not (mean := positive(stats.get("mean"))):
        return None
    median, rounds = positive(stats.get("median")) or mean, int(positive(stats.get("rounds")) or 1)
    statistic = "mean" if extra.get("statistic") == "mean" else "median"
    trace = values.positives(extra.get("trace")) if "mangekyo" in extra else []
    # A median does not mind the stray rounds that make up most of a standard deviation.
    spread = positive(stats.get("stddev"))
    if statistic == "median" and (quartiles := positive(stats.get("iqr"))):
        spread = quartiles / _QUARTILES_IN_SIGMAS
    noise = spread / mean if spread else 0.0 if rounds > 1 and stats.get("stddev") == 0 else None
    least = min(positive(stats.get("min")) or mean, mean, median)
    return Times(mean, median, least, rounds, noise, trace or trace_of(values.positives(stats.get("data")), statistic))


def _ours(key: str, times: Times, extra: Mapping[str, Any], moment: datetime, source: str, commit: str) -> Row | None:
    if not (score := positive(extra.get("score"))):
        return None
    device, host, contract = (text(extra.get(name)) for name in ("device", "host", "contract"))
    in_fleet = bool(host) and key.endswith(f"@{host}")
    key = key.removesuffix(f"@{host}") if in_fleet else key
    measure = without_device(key, device)
    if contract:
        title, (tier, _, case) = contract, measure.removeprefix(f"{contract}/").partition("/")
    else:
        title, tier = re.split(r"\[|/(?!.*::)", measure)[0], "preview"
        case = re.sub(r"^\[(.*)\]", r"\1", measure.removeprefix(title)).lstrip("/")
    seen, limit = mapping(extra.get("telemetry")), mapping(extra.get("limit"))
    share = positive(limit.get("share"))
    return Row(
        key=key,
        measure=measure,
        workload=workload_of(title) if contract else title,
        title=title,
        case=case,
        tier="formal" if extra.get("kind") == "formal" else "quick" if tier == "quick" else "preview",
        score=score,
        unit=text(extra.get("unit")),
        times=times,
        moment=moment,
        source=source,
        statistic="mean" if extra.get("statistic") == "mean" else "median",
        work=positive(mapping(next(iter(mapping(extra.get("rates")).values()), None)).get("count")),
        scale=positive(extra.get("scale")) or 1,
        part=text(extra.get("scored_part")),
        window_seconds=positive(extra.get("wall_seconds")) or 0,
        device=device,
        device_name=text(extra.get("device_name")) or device,
        device_kind=text(extra.get("device_kind")),
        shares_cpu=extra.get("device_kind") in ("software", "cpu") or extra.get("clock") == "wall",
        others_cpu=min(1, positive(extra.get("others_cpu")) or 0),
        host=host,
        in_fleet=in_fleet,
        driver=f"{text(extra.get('driver'))} {text(extra.get('driver_version'))}".strip(),
        shader=_shader(mapping(extra.get("shaders"))),
        features=text(extra.get("features")),
        commit=text(extra.get("commit")) or commit,
        core_mhz=positive(seen.get("core_mhz")),
        memory_mhz=positive(seen.get("memory_mhz")),
        limit=Share(text(limit.get("name")), share) if share else None,
        review=[text(reason) for reason in items(extra.get("review")) if text(reason)],
        curves={text(name): _curve(points) for name, points in mapping(extra.get("curves")).items()},
        info=text(", ".join(f"{name} {value}" for name, value in mapping(extra.get("info")).items())),
        facts={**mapping(extra.get("info")), **mapping(extra.get("details"))},
        regression=text(extra.get("regression")),
    )


def _shader(hashes: Mapping[str, Any]) -> str:
    """One short hash for all passes."""
    each = sorted(map(text, hashes.values()))
    return (hashlib.sha256(" ".join(each).encode()).hexdigest() if len(each) > 1 else "".join(each))[:8]


def _curve(points: object) -> Curve:
    return sorted((pair[0], pair[1]) for pair in map(values.positives, items(points)) if len(pair) == 2)
