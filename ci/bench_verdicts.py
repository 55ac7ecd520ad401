"""How often verdicts cry wolf, and how often they catch more work: `python ci/bench_verdicts.py --gpu hardware`.

Each comparison is between two pytest processes. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.selection import listing, select
from pytest_mangekyo.history.runs import Run
from pytest_mangekyo.history.saved import load
from pytest_mangekyo.history.verdicts import SLOWER, WORDS, Baselines, Verdict

THRESHOLD = 0.03
#: Scores of each kind in one process.
UNCHANGED, HEAVIER = 10, 5
MOST_FALSE_ALARMS, LEAST_CAUGHT = 0.01, 0.95
#: A quarter of the usual limit, which leaves the verdicts fewer rounds than a user's have.
SCORE_SECONDS = 0.25


def be_busy_at_random() -> None:
    """Spells of a second on average, so that some scores lie within one and some straddle two."""
    chance = random.Random(6)
    while True:
        time.sleep(chance.expovariate(1))
        until = time.monotonic() + chance.expovariate(1)
        while time.monotonic() < until:
            pass


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=be_busy_at_random, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()


def score(folder: Path, device: str, work: list[float], *options: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "pytest", "-q", f"--gpu={device}", "--gpu-no-results", *options]
    environment = os.environ | {"WORK": " ".join(map(str, work))}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def save(folder: Path, device: str, work: list[float], *options: str) -> None:
    if (done := score(folder, device, work, "--benchmark-autosave", *options)).returncode:
        sys.exit(done.stdout + done.stderr)


def verdicts(runs: list[Run], slots: slice, history: int) -> list[Verdict]:
    """Of each run's scores in `slots`, against the unchanged scores of the run before."""
    found = []
    for number, run in enumerate(runs[1:], 1):
        baselines = Baselines(runs[max(0, number - history) : number])
        for row, unchanged in zip(run.scores[slots], run.scores, strict=False):
            verdict = baselines.judge(replace(row, key=unchanged.key), THRESHOLD)
            assert verdict, "every run has every key"
            found.append(verdict)
    return found


def table(runs: list[Run], more: float, must_catch: bool) -> bool:
    print(f"| job | history | comparisons | {' | '.join(WORDS)} | median interval |\n{'|---' * 8}|")
    is_met = True
    for job, slots in (("unchanged", slice(UNCHANGED)), (f"{more - 1:.0%} more work", slice(UNCHANGED, None))):
        for history, length in (("one run", 1), ("all earlier runs", len(runs))):
            found = verdicts(runs, slots, length)
            counts = Counter(verdict.word for verdict in found)
            low, high = (statistics.median(verdict.change[end] for verdict in found) for end in (1, 2))
            cells = (job, history, len(found), *(counts[word] for word in WORDS), f"{low:+.1%} to {high:+.1%}")
            print(f"| {' | '.join(map(str, cells))} |")
            share = counts[SLOWER] / len(found)
            is_met &= share <= MOST_FALSE_ALARMS if job == "unchanged" else share >= LEAST_CAUGHT or not must_catch
    return is_met


def planted(folder: Path, device: str) -> bool:
    storage, is_met = "--benchmark-storage=planted", True
    save(folder, device, [1], storage)
    for name, options in (("serially", ()), ("under -n 2", ("-n2",))):
        score(folder, device, [2], storage, "--gpu-regression=3%", "--junitxml=junit.xml", *options)
        report = ElementTree.parse(folder / "junit.xml")
        failed = any(case.find("failure") is not None for case in report.iterfind(".//testcase[properties]"))
        told = [each.get("value") for each in report.iterfind(".//property[@name='verdict']")]
        print(f"twice the work, {name}: {'fails' if failed else 'DOES NOT FAIL'} in JUnit; {told}")
        is_met &= failed
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", metavar="WHICH", help="the device (default: the best)")
    parser.add_argument("--busy", action="store_true", help="keep a core busy at random meanwhile")
    parser.add_argument("--processes", type=int, default=21, help="each after the first gives 10 comparisons")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="copy the saved runs there")
    given = parser.parse_args()
    device = select(discover(), given.gpu, allow_translated=False)[0]
    print(listing([device])[0].partition("  ")[2], flush=True)
    # A software device's runs differ by more than 5%, so there it shows what becomes of a doubling.
    more = 2 if device.software else 1.05
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(Path(__file__).with_name("verdicts"), Path(temporary, "project")))
        began = time.monotonic()
        with busy_core() if given.busy else contextlib.nullcontext():
            for _ in range(max(2, given.processes)):
                save(folder, device.id, [1] * UNCHANGED + [more] * HEAVIER, f"--benchmark-max-time={SCORE_SECONDS}")
        if given.keep:
            shutil.copytree(folder / ".benchmarks", given.keep, dirs_exist_ok=True)
        is_met = table(load([folder / ".benchmarks"]).runs, more, must_catch=not device.software)
        is_met &= planted(folder, device.id)
        print(f"{'every target is met' if is_met else 'A TARGET IS MISSED'}, in {time.monotonic() - began:.0f} s")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
