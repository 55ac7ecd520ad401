"""Times `mangekyo report` over many runs: `python ci/bench_report.py [RUNS]`.

The runs are copies of one real run of the quick tier on every device, each with other scores, date and commit.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

MANGEKYO = str(Path(sys.executable).with_name("mangekyo"))
OUTPUTS = {"--html": "report.html", "--md": "report.md", "--csv": "series.csv"}


def multiply(original: Path, count: int) -> None:
    run, chance = json.loads(original.read_text()), random.Random(6)
    scores = [row["extra_info"]["score"] for row in run["benchmarks"]]
    for number in range(2, count + 1):
        run["datetime"] = (datetime.now(UTC) - timedelta(hours=8 * (count + 1 - number))).isoformat()
        stamps = {"commit": f"{chance.getrandbits(28):07x}", "driver_version": f"1.{number // 200}"}
        for row, score in zip(run["benchmarks"], scores, strict=True):
            row["extra_info"] |= stamps | {"score": score * chance.gauss(1, 0.02), "features": f"f{number // 300}"}
            row["extra_info"]["score_id"] = f"{chance.getrandbits(128):032x}"
        original.with_name(f"{number:04}_copy.json").write_text(json.dumps(run, indent=4))
    megabytes = count * original.stat().st_size / 1e6
    print(f"{count:,} runs of {len(scores)} scores and {len(run['mangekyo']['cases'])} cases, {megabytes:.0f} MB")


def measure(folder: Path, count: int) -> None:
    saving = [MANGEKYO, "--gpu=all", "--gpu-no-results", "--benchmark-autosave", "-k", "not results_compat"]
    subprocess.run(saving, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    multiply(next(folder.glob(".benchmarks/*/*.json")), count)
    print("| output | time | size |\n|---|---|---|")
    for option, name in OUTPUTS.items():
        out = folder / option.lstrip("-")
        began = time.perf_counter()
        command = [MANGEKYO, "report", ".benchmarks", option, str(out / name)]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - began
        size = sum(path.stat().st_size for path in out.rglob("*.*"))
        print(f"| `{option}` | {seconds:.1f} s | {size / 1e6:.1f} MB |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 1000)
