"""Scores one card on each of its APIs in one run, and holds each to its share of the Vulkan score.

It reports; it is not a test. A missed target is printed as missed. Other arguments go to pytest.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_mangekyo.backend import APIS, GRAPHICS_APIS, USUAL_API
from pytest_mangekyo.history.saved import load
from pytest_mangekyo.measure.record import ScoreRecord
from pytest_mangekyo.text import table

GATES = Path(__file__).parents[1] / "gates/compute"
#: By a part of the case's id. The small stream has no target: it shows what each API spends between two frames.
TARGETS: dict[str, dict[str, float]] = {
    "synthpeak_v1_py2-formal-precision:fp32": {"opengl": 0.98, "webgpu": 0.98},
    "stream_v1_py1-formal-particles:16777216": {"opengl": 0.87, "webgpu": 0.93},
    "stream_v1_py1-formal-particles:65536": {},
}
LEAST_BUSY = 0.97
HEADS = ("case", "API", "score", "of Vulkan", "target", "us a frame", "busy", "clock")


def held(value: float, least: float | None, text: str) -> str:
    return "" if least is None else text + ", MISSED" * (value < least)


def rows(scores: Sequence[ScoreRecord]) -> Iterator[tuple[str, ...]]:
    for case, targets in TARGETS.items():
        contract, _, parameter = case.partition("-formal-")
        own = [one for one in scores if one.key.title == contract and parameter.replace(":", "=") in one.key.label]
        base = next((one.score for one in own if one.api == USUAL_API), None)
        title = f"{contract.partition('_')[0]} {parameter.partition(':')[2]}"
        yield from (
            (title, APIS[api], "no score", *[""] * 5) for api in GRAPHICS_APIS if all(one.api != api for one in own)
        )
        for score in own:
            ratio, target, busy = score.score / base if base else 0.0, targets.get(score.api), score.busy or 0.0
            yield (
                title,
                APIS[score.api],
                score.score_text,
                f"{ratio:.3f}x" * bool(base),
                held(ratio, target, f"{target}x"),
                f"{1e6 * score.wall_seconds / score.frames:,.1f}",
                held(busy, LEAST_BUSY if targets else 0, f"{busy:.1%}"),
                score.clock_note or score.clock,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--gpu", default="0")
    parser.add_argument("--gpu-api", default="all")
    given, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "run.json")
        chosen = [f"--gpu={given.gpu}", f"--gpu-api={given.gpu_api}", "-mformal", "-k", " or ".join(TARGETS)]
        unsaved = [f"--benchmark-json={saved}", f"--benchmark-storage={scratch}", "--gpu-no-results"]
        command = [sys.executable, "-m", "pytest", str(GATES), "--benchmark-quiet", "--tb=short"]
        status = subprocess.run([*command, *chosen, *unsaved, *others], check=False).returncode
        scores = load([saved]).scores()
    print("", *table(HEADS, list(rows(scores)), right=HEADS[2:-1]), sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
