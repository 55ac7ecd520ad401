"""A score as a row of pytest-benchmark, and back. Rows that other benchmarks saved are read too."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any

from ..measure.key import ScoreKey, workload_of
from ..measure.rates import rate
from ..measure.record import ScoreRecord, Setup
from ..measure.times import Times, spread_of, trace_of
from .typed import salvaged
from .values import mapping, positive, positives, text

#: Rises when a stored field changes its meaning.
FORMAT = 1
_NOT_STORED = ("times", "setup", "moment", "source", "from_results_json", "is_original")
#: A test may put its own things in `extra_info`, and would likely call them so.
_RENAMED = {"id": "score_id", "key": "score_key", "api": "device_api"}
_COMMIT_DIGITS = 7
_NO_SETUP = Setup()


def to_row(record: ScoreRecord) -> dict[str, Any]:
    """All but the `stats`, which pytest-benchmark takes from the rounds."""
    key, setup, fields = record.key, record.setup, asdict(record)
    stored = {_RENAMED.get(name, name): value for name, value in fields.items() if name not in _NOT_STORED}
    stored["score_key"] = {name: value for name, value in fields["key"].items() if value and name != "text"}
    if not record.regression:
        del stored["regression"]
    return {
        "group": setup.group or (None if key.is_test else "/".join(filter(None, (key.title, key.tier, key.label)))),
        "name": str(key).removeprefix(f"{key.title.rpartition('::')[0]}::"),
        "fullname": str(key),
        "params": dict(setup.params),
        "param": setup.param,
        "extra_info": {
            **setup.extra_info,
            "mangekyo": FORMAT,
            **stored,
            "device": key.device,
            "trace": record.times.trace,
        },
        "options": {**setup.options, "timer": record.clock},
    }


def from_row(
    row: Mapping[str, Any], moment: datetime, source: str, host: str = "", commit: str = ""
) -> ScoreRecord | None:
    """None for a row without a name, a time or a score. `host` and `commit` are the run's."""
    extra, name = mapping(row.get("extra_info")), text(row.get("fullname"))
    statistic = "mean" if extra.get("statistic") == "mean" and is_ours(row) else "median"
    if not name or not (times := _times(row, statistic)):
        return None
    known: dict[str, Any] = {"times": times, "moment": moment, "source": source, "statistic": statistic}
    if not is_ours(row):
        score, unit = rate("us_per_call", 1, times.median)
        title, _, parameters = name.partition("[")
        key = ScoreKey(text=name, title=title, workload=title, is_test=True, parameters=parameters.removesuffix("]"))
        return ScoreRecord(key=key, score=score, unit=unit, clock="wall", host=host, commit=commit, **known)
    stored = mapping(extra.get("score_key"))
    key_text = name.removesuffix(f"@{text(stored.get('host'))}") if stored.get("host") else name
    return salvaged(
        ScoreRecord,
        extra,
        id=text(extra.get("score_id")),
        key=salvaged(ScoreKey, stored, text=key_text) or _key_from_its_text(name, extra),
        api=text(extra.get("device_api")),
        device_name=text(extra.get("device_name")) or text(extra.get("device")),
        commit=text(extra.get("commit")) or commit,
        setup=_NO_SETUP,
        from_results_json=False,
        is_original=False,
        **known,
    )


def is_ours(row: Mapping[str, Any]) -> bool:
    return "mangekyo" in mapping(row.get("extra_info"))


def _group_of_its_key(row: Mapping[str, Any]) -> bool:
    contract = mapping(row.get("extra_info")).get("contract")
    return bool(is_ours(row) and contract and text(row.get("group")).startswith(f"{contract}/"))


def has_own_group(row: Mapping[str, Any]) -> bool:
    """Whether its test chose one."""
    return bool(row.get("group")) and not _group_of_its_key(row)


def named_within_group(row: dict[str, Any]) -> dict[str, Any]:
    """For a table whose heading has the start of the key already."""
    return row | {"name": row["name"].removeprefix(f"{row['group']}/")} if _group_of_its_key(row) else row


def commit_text(commit_info: Mapping[str, Any]) -> str:
    """The short hash, marked if the work tree had changes; blank outside a repository."""
    commit = text(commit_info.get("id"))
    if commit in ("", "unversioned", "unknown"):
        return ""
    return commit[:_COMMIT_DIGITS] + "-dirty" * bool(commit_info.get("dirty"))


def _times(row: Mapping[str, Any], statistic: str) -> Times | None:
    stats = mapping(row.get("stats"))
    if not (mean := positive(stats.get("mean"))):
        return None
    median, rounds = positive(stats.get("median")) or mean, int(positive(stats.get("rounds")) or 1)
    trace = positives(row["extra_info"].get("trace")) if is_ours(row) else []
    spread = spread_of(positive(stats.get("stddev")) or 0, positive(stats.get("iqr")) or 0, statistic)
    noise = spread / mean if spread or (rounds > 1 and stats.get("stddev") == 0) else None
    least = min(positive(stats.get("min")) or mean, mean, median)
    return Times(mean, median, least, rounds, noise, trace or trace_of(positives(stats.get("data")), statistic))


def _key_from_its_text(name: str, extra: Mapping[str, Any]) -> ScoreKey:
    """The first release stored only the text."""
    device, host, contract = (text(extra.get(field)) for field in ("device", "host", "contract"))
    host *= name.endswith(f"@{host}")
    name = name.removesuffix(f"@{host}") if host else name
    measure, key = without_device(name, device), partial(ScoreKey, text=name, device=device, host=host)
    if contract:
        tier, _, case = measure.removeprefix(f"{contract}/").partition("/")
        tier = "formal" if extra.get("kind") == "formal" else "quick" if tier == "quick" else "preview"
        return key(title=contract, workload=workload_of(contract), tier=tier, parameters=case)
    title = re.split(r"\[|/(?!.*::)", measure)[0]
    parameters, _, rest = measure.removeprefix(title).removeprefix("[").rpartition("]")
    return key(title=title, workload=title, is_test=True, parameters=parameters, name=rest.lstrip("/"))


def without_device(name: str, device: str) -> str:
    """A workload's key ends in its device, and a test has it among the ids in its brackets."""
    if name.endswith(f"/{device}"):
        return name.removesuffix(f"/{device}")
    for around, kept in (("[{}]", ""), ("-{}]", "]"), ("-{}-", "-"), ("[{}-", "[")):
        before, found, after = name.rpartition(around.format(device))
        if found and device:
            return before + kept + after
    return name
