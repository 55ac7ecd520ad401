"""Saved runs with chosen contents, in the layout that tests/runs/ shows real runs to have."""

import json
import statistics
from datetime import UTC, datetime, timedelta

from pytest_mangekyo.history.saved import run_of
from pytest_mangekyo.measure.times import trace_of

START = datetime(2026, 3, 1, 12, tzinfo=UTC)


def stock(name, rounds):
    quartiles = statistics.quantiles(rounds)
    stats = {
        "min": min(rounds),
        "mean": statistics.fmean(rounds),
        "median": quartiles[1],
        "iqr": quartiles[2] - quartiles[0],
        "stddev": statistics.stdev(rounds),
        "rounds": len(rounds),
    }
    return {"fullname": name, "extra_info": {}, "stats": stats}


def steady(seconds):
    return [seconds * (1 + 0.001 * (number % 3 - 1)) for number in range(60)]


def score(seconds=1e-3, *, rounds=None, contract="copy_v1", tier="formal", device="card", fleet=None, **extra):
    rounds, work = rounds or steady(seconds), extra.pop("work", 1e9)
    row = stock(f"{contract}/{tier}/{extra.pop('case', 'n=8')}/{device}" + f"@{fleet}" * bool(fleet), rounds)
    statistic = extra.get("statistic", "mean")
    row["extra_info"] = {
        "mangekyo": 1,
        "score": work / row["stats"][statistic] / 1e9,
        "unit": "GB/s",
        "statistic": statistic,
        "rates": {"bytes": {"count": work}},
        "kind": "formal" if tier == "formal" else "preview",
        "contract": contract,
        "device": device,
        "device_name": "Example Card",
        "device_kind": "discrete",
        "driver": "Example",
        "driver_version": "1.0",
        "host": fleet or "bench",
        "wall_seconds": 13,
        "trace": trace_of(rounds, statistic),
    } | extra
    return row


def record(timestamp, value=1000):
    """What results.json holds of a `score()`. Without an `appVersion` of ours, it is the original's."""
    names = {"workload": "copy", "workloadVersion": "copy_v1", "workloadConfig": "case=n=8"}
    figures = {"score": value, "scoreUnit": "GB/s", "timingSamples": 60, "avgComputeMs": 1, "stableVariancePct": 0.1}
    return names | figures | {"timestamp": timestamp, "deviceName": "Example Card", "deviceModel": "Example PC"}


def case(test, outcome="passed", device="card", **more):
    return {"test": test, "device": device, "outcome": outcome, **more}


def document(day, *rows, cases=(), host=None, listed=None):
    when, machine = (START + timedelta(days=day)).isoformat(), {"node": host} if host else {}
    ours = {"cases": list(cases)} | ({"listed": listed} if listed else {})
    return {"machine_info": machine, "benchmarks": list(rows), "datetime": when, "mangekyo": ours}


def run(day, *rows, **more):
    return run_of(document(day, *rows, **more), f"day{day}.json")[0]


def save(folder, day, *rows, cases=(), host=None):
    path = folder / f".benchmarks/{host or 'Machine'}/{day:04}_day{day}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document(day, *rows, cases=cases, host=host), indent=4))
    return path
