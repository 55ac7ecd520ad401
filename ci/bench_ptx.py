"""Times `mangekyo ptx` twice on each spec with no compiler cache, and sets its latencies beside plain CUDA's.

Usage: ci/bench_ptx.py [SPEC...]. The built-in spec always runs. The peer needs nvcc.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-P", "-c", "import sys, pytest_mangekyo.cli as cli; sys.exit(cli.main())", "ptx"]
Rows = dict[str, dict[str, Any]]


def run(spec: list[str], saved: Path) -> tuple[float, Rows]:
    started = time.perf_counter()
    subprocess.run([*COMMAND, *spec, f"--json={saved}"], env=os.environ | {"CUDA_CACHE_DISABLE": "1"}, check=False)
    return time.perf_counter() - started, {row["name"]: row for row in json.loads(saved.read_text())["variants"]}


def twice(spec: list[str], folder: Path) -> Rows:
    title = Path(spec[0]).stem if spec else "built-in"
    (seconds, first), (again, second) = (run(spec, folder / f"{title}-{number}.json") for number in (1, 2))
    timed = [name for name, row in first.items() if row["latency"] and second[name]["latency"]]
    gap, worst = max((abs(first[name]["latency"] - second[name]["latency"]), name) for name in timed)
    checks = Counter(row["check"] for row in first.values())
    print(f"{title}: {len(timed)} of {len(first)} timed in {seconds:.1f} s and {again:.1f} s; checks {dict(checks)}")
    print(f"  the runs differ by at most {gap:.3f} cycles, in {worst}\n", flush=True)
    return first


def peer(folder: Path) -> dict[str, float]:
    if not shutil.which("nvcc"):
        print("There is no nvcc, and so no peer.")
        return {}
    source = Path(__file__).with_name("ptx_chains.cu")
    subprocess.run(["nvcc", "-arch=native", "-o", folder / "peer", source], check=True)
    lines = subprocess.run([folder / "peer"], check=True, capture_output=True, text=True).stdout.splitlines()
    return {name: float(cycles) for name, cycles in map(str.split, lines)}


def markdown(rows: Rows) -> Iterator[str]:
    """Variants whose figures are alike share a line."""
    lines: dict[str, dict[tuple[Any, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, row in rows.items():
        rate = row["throughput"] or 0
        figures = round(row["latency"] or 0, 1), round(rate, 1 if rate < 10 else 0)
        lines[row["class"]][(*figures, row["closer"] or "", row["status"])].append(name)
    for title, alike in lines.items():
        yield from (f"## {title}", "", "| cycles | per cycle | closed by | variants |", "|--:|--:|---|---|")
        for (latency, rate, closer, status), names in sorted(alike.items()):
            figures_text = f"{latency:g} | {rate:g}" if latency else f"{status} | "
            yield f"| {figures_text} | {closer} | {' '.join(f'`{name}`' for name in names)} |"
        yield ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", metavar="SPEC", nargs="*")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="leave each run's JSON here, and the docs' tables")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        ours = twice([], folder)
        (folder / "tables.md").write_text("\n".join(markdown(ours)))
        for spec in given.specs:
            twice([spec], folder)
        for name, cycles in peer(Path(scratch)).items():
            print(f"{name:16} ours {ours[name]['latency']:6.2f}   plain CUDA {cycles:6.2f}")


if __name__ == "__main__":
    main()
