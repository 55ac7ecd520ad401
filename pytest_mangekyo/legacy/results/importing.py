"""Turns records into pytest-benchmark's saved runs.

A record holds a mean, a least and a greatest time, and no samples. So the runs have no `data`, and the
statistics that need samples are NaN.
"""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import atomic
from ...errors import ResultsError
from ...text import printable
from .decoding import timed_seconds
from .entry import Entry
from .groups import group_of

#: Apart from this machine's own runs, so that a bare --benchmark-compare never takes an import for the newest.
FOLDER = "results-json"
#: pytest-benchmark sees only files whose names start with four digits.
_MOST_RUNS = 9999
_MACHINE = ("cpuName", "deviceModel", "osVersion", "platform", "osArchitecture", "systemMemoryMB")
_NEED_SAMPLES = ("stddev", "median", "iqr", "q1", "q3", "ld15iqr", "hd15iqr", "iqr_outliers", "stddev_outliers")


@dataclass(frozen=True)
class Imported:
    runs: list[Path]
    records: int
    already_there: int
    without_figures: int


def _row(entry: Entry, fingerprint: str) -> dict[str, Any] | None:
    times = timed_seconds(entry)
    if times is None or not 0 < times[2][1] < math.inf:
        return None
    timed, rounds, (least, mean, greatest) = times
    group, name = printable(f"{group_of(entry)} / {timed}"), printable(f"{entry['deviceName']} {entry['graphicsApi']}")
    known = {"min": least, "mean": mean, "max": greatest, "ops": 1 / mean, "total": mean * rounds, "rounds": rounds}
    return {
        "group": group,
        "name": name,
        "fullname": f"{group} / {name}",
        "params": None,
        "param": None,
        "extra_info": {"fingerprint": fingerprint, "record": dict(entry), "review": entry.review},
        "options": {},
        "stats": dict.fromkeys(_NEED_SAMPLES, math.nan) | known | {"iterations": 1, "outliers": "n/a"},
    }


def _fingerprints(saved: Iterable[Path]) -> set[str]:
    found = set()
    for path in saved:
        try:
            found |= {row["extra_info"]["fingerprint"] for row in json.loads(path.read_bytes())["benchmarks"]}
        except (ValueError, LookupError, TypeError):
            raise ResultsError(f"{path} is not a run that was imported; move it away") from None
    return found


def _run(rows: list[dict[str, Any]]) -> dict[str, Any]:
    record = rows[0]["extra_info"]["record"]
    return {
        "machine_info": {
            "system": record["platform"],
            "release": record["osVersion"],
            "machine": record["osArchitecture"],
            "node": record["deviceModel"],
            "cpu": {"brand_raw": record["cpuName"].strip()},
        },
        "commit_info": {},
        "benchmarks": rows,
        "datetime": record["timestamp"].replace(" ", "T"),
        "version": record["appVersion"],
    }


def save(entries: Iterable[Entry], storage: Path) -> Imported:
    """A run is one machine's records of one day, up to the first that repeats a measurement."""
    folder = storage / FOLDER
    earlier = sorted(folder.glob("[0-9][0-9][0-9][0-9]_*.json"))
    known = _fingerprints(earlier)
    runs: list[dict[str, dict[str, Any]]] = []
    open_runs: dict[tuple[Any, ...], dict[str, dict[str, Any]]] = {}
    repeated = blank = 0
    for entry in sorted(entries, key=lambda entry: entry["timestamp"]):
        # Not the id, which need not be unique.
        fingerprint = hashlib.sha256(json.dumps(dict(entry)).encode()).hexdigest()[:16]
        if fingerprint in known:
            repeated += 1
        elif (row := _row(entry, fingerprint)) is None:
            blank += 1
        else:
            known.add(fingerprint)
            sitting = (entry["timestamp"][:10], *(entry[name] for name in _MACHINE))
            if sitting not in open_runs or row["fullname"] in open_runs[sitting]:
                open_runs[sitting] = {}
                runs.append(open_runs[sitting])
            open_runs[sitting][row["fullname"]] = row
    last = int(earlier[-1].name[:4]) if earlier else 0
    if last + len(runs) > _MOST_RUNS:
        raise ResultsError(f"that makes {last + len(runs):,} runs, and pytest-benchmark numbers only {_MOST_RUNS:,}")
    paths = []
    for number, rows in enumerate(runs, last + 1):
        run = _run(list(rows.values()))
        day = "".join(filter(str.isdecimal, run["datetime"][:10]))
        folder.mkdir(parents=True, exist_ok=True)
        # pytest-benchmark shows twelve characters of the name.
        paths.append(folder / f"{number:04}_{day[2:] or 'undated'}.json")
        atomic.replace(paths[-1], [json.dumps(run, indent=4).encode()])
    return Imported(paths, sum(map(len, runs)), repeated, blank)
