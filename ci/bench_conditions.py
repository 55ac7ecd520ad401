"""What a capture and a window do to a score, beside the spread of plain runs. Other arguments go to pytest.

python ci/bench_conditions.py -m formal -k "gpu_burn_compute and steps:64" --gpu-time 4
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

GATES = Path(__file__).parents[1] / "gates/render"


def scores(arguments: list[str]) -> Iterator[tuple[str, float, float]]:
    """Each one's name, its value, and its frames a second by the wall clock."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "run.json")
        own = [f"--benchmark-json={saved}", f"--benchmark-storage={folder}", f"--gpu-artifacts={folder}"]
        command = [sys.executable, "-m", "pytest", str(GATES), "-q", "--gpu-no-results", *own, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode or not saved.stat().st_size:
            print(done.stdout + done.stderr, file=sys.stderr)
            return
        for row in json.loads(saved.read_text())["benchmarks"]:
            extra = row["extra_info"]
            name = f"{row['group']} on {extra['device']}, in {extra['unit']}"
            yield name, extra["score"], extra["frames"] / extra["wall_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--runs", type=int, default=5)
    given, rest = parser.parse_known_args()
    ways = {"plain": [], "capture": ["--gpu-capture=5"]} | (
        {"window": ["--gpu-window"]} if os.getenv("DISPLAY") else {}
    )
    found: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    # In turn, so that a drift falls on all alike.
    for way, options in list(ways.items()) * given.runs:
        for name, score, fps in scores([*rest, *options]):
            found[name][way].append((score, fps))
            print(f"{way}: {score:.5g}, {fps:,.1f} FPS, {name}", file=sys.stderr, flush=True)
    for name, by_way in found.items():
        print(name)
        plain = statistics.median(score for score, _ in by_way["plain"])
        for way, runs in by_way.items():
            values, rates = zip(*runs, strict=True)
            middle = statistics.median(values)
            spread = f"{min(values):.4g} to {max(values):.4g}"
            print(
                f"  {way:8} {middle:.4g} ({spread}), {middle / plain:.3f}x plain, {statistics.median(rates):,.1f} FPS"
            )


if __name__ == "__main__":
    main()
