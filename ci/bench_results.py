"""Times listing and appending to a results.json of each given size: `python ci/bench_results.py 10000 100000`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.legacy.results import store

REPEATS = 3
LATER_APPENDS = 20
MANGEKYO = Path(sys.executable).with_name("mangekyo")


def record(number: int) -> dict[str, object]:
    particles = 1 << (16 + 2 * (number % 5))
    times = {f"{which}{part}Ms": number / 7e3 for which in ("avg", "min", "max") for part in ("Compute", "TotalGpu")}
    return times | {
        "workloadVersion": "stream_v1_py1",
        "workloadConfig": f"particles={particles};case=particles={particles};timingMode=gpu_timestamp_query",
        "graphicsApi": "Vulkan",
        "deviceName": f"Example GPU {number % 20}",
        "particleCount": particles,
        "avgFrameTimeMs": number / 7e3,
        "score": 100 + number / 3,
        "scoreUnit": "GB/s",
        "stableScore": 100 + number / 3,
    }


def best_seconds(path: Path, content: bytes, action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        path.write_bytes(content)
        # As a new process would, it knows nothing of the file.
        store._tails.clear()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(path: Path, count: int) -> None:
    file = ResultsFile(path)
    file.append(*map(record, range(count)))
    newest = path.read_bytes()
    command = [str(MANGEKYO), f"--gpu-results={path}"]
    actions: list[Callable[[], object]] = [
        *(
            partial(subprocess.run, [*command, flag], stdout=subprocess.DEVNULL, check=True)
            for flag in ("--results", "--compare")
        ),
        partial(file.append, record(0)),
    ]
    for layout, content in (("newest", newest), ("re-indented", json.dumps(json.loads(newest), indent=2).encode())):
        cells = " | ".join(f"{best_seconds(path, content, action):.2f} s" for action in actions)
        start = time.perf_counter()
        for number in range(LATER_APPENDS):
            file.append(record(number))
        cells += f" | {1e3 * (time.perf_counter() - start) / LATER_APPENDS:.1f} ms"
        print(f"| {count:,} | {layout}, {len(content) / 1e6:.0f} MB | {cells} |", flush=True)


if __name__ == "__main__":
    print("| records | file | `--results` | `--compare` | first append | each later one |\n|---|---|---|---|---|---|")
    for size in sys.argv[1:] or ["10000", "100000"]:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder, "results.json"), int(size))
