"""Holds --gpu-count to its targets: `python ci/bench_counts.py --gpu all --busy`.

The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import json
import multiprocessing
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bench_verdicts import save, score

from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.selection import listing, select
from pytest_mangekyo.history.saved import load
from pytest_mangekyo.history.verdicts import SAME, SLOWER, WORDS, Baselines

THRESHOLD, MORE, MOST_COST = 0.01, 1.02, 5
#: Scores of each kind in one process.
UNCHANGED, HEAVIER = 10, 5
SCRAMBLE = ("test_scramble.py", "--gpu-count")


def be_busy() -> None:
    while True:
        pass


def gate(folder: Path, device: str, processes: int) -> bool:
    for _ in range(processes):
        save(folder, device, [1] * UNCHANGED + [MORE] * HEAVIER, *SCRAMBLE)
    unchanged: Counter[str] = Counter()
    heavier: Counter[str] = Counter()
    for before, after in pairwise(load([folder / ".benchmarks"]).runs):
        for words, rows in ((unchanged, after.scores[:UNCHANGED]), (heavier, after.scores[UNCHANGED:])):
            for row, baseline in zip(rows, before.scores, strict=False):
                verdict = Baselines([before]).judge(replace(row, key=baseline.key), THRESHOLD)
                words[verdict.word if verdict else "no baseline"] += 1
    print(f"| job | comparisons | {' | '.join(WORDS)} |\n{'|---' * 6}|")
    for job, words in (("unchanged", unchanged), (f"{MORE - 1:.0%} more work", heavier)):
        print(f"| {job} | {words.total()} | {' | '.join(str(words[word]) for word in WORDS)} |")
    statuses = [score(folder, device, [work], *SCRAMBLE, "--gpu-regression=1%").returncode for work in (1, MORE)]
    print(f"the gate's exit status, unchanged and with more work: {statuses}")
    return set(unchanged) == {SAME} and set(heavier) == {SLOWER} and statuses == [0, 1]


def kernels(folder: Path, devices: str) -> bool:
    done = score(folder, devices, [1], "kernels.py", "--gpu-count", "--benchmark-json=kernels.json")
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    rows = [row["extra_info"] for row in json.loads((folder / "kernels.json").read_text())["benchmarks"]]
    print(f"| kernel | device | instructions | `run()`, ms | counted, ms | ratio |\n{'|---' * 6}|")
    counts, ratios = set(), []
    for row in rows:
        name, plain, counted = row["score_key"]["parameters"], row["details"]["plain"], row["details"]["counted"]
        counts.add((name, json.dumps(row["counts"])))
        ratios.append(counted / plain)
        figures = f"{row['score']:,.0f} | {1e3 * plain:.1f} | {1e3 * counted:.1f} | {ratios[-1]:.1f}"
        print(f"| {name} | {row['device']} | {figures} |")
    are_equal = len(counts) == len(dict(counts))
    print(f"every count of every line is {'equal' if are_equal else 'NOT EQUAL'} on these devices")
    return are_equal and max(ratios) <= MOST_COST


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", metavar="WHICH", help="the devices; the gate runs on the first (default: the best)")
    parser.add_argument("--busy", action="store_true", help="keep a core busy during the gate's runs")
    parser.add_argument("--processes", type=int, default=21, help="each after the first gives 10 comparisons")
    given = parser.parse_args()
    devices = select(discover(), given.gpu, allow_translated=False)
    print(*listing(devices), sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as load_on_a_core:
        folder = Path(shutil.copytree(Path(__file__).with_name("verdicts"), Path(temporary, "project")))
        is_met = kernels(folder, ",".join(device.id for device in devices))
        if given.busy:
            (process := multiprocessing.get_context("spawn").Process(target=be_busy, daemon=True)).start()
            load_on_a_core.callback(process.kill)
        if given.processes > 1:
            is_met &= gate(folder, devices[0].id, given.processes)
    print("every target is met" if is_met else "A TARGET IS MISSED")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
