"""Times the README's example from the prompt, beside a test that does nothing. Other arguments go to pytest."""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
REPEATS = 5


def block(language: str) -> str:
    return re.findall(rf"(?s)```{language}\n(.*?)```", README)[0]


def seconds(folder: Path, *arguments: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "pytest", *arguments, *sys.argv[1:]]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    laps: dict[str, list[float]] = {"an empty test": [], "cold": [], "warm": [], "warm, without the score": []}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "saxpy.comp").write_text(block("glsl"))
        (folder / "test_saxpy.py").write_text(block("python"))
        (folder / "test_empty.py").write_text("def test_empty(): pass")
        runs = (["test_empty.py"], ["test_saxpy.py"], ["test_saxpy.py"], ["test_saxpy.py", "--benchmark-disable"])
        for _ in range(REPEATS):
            shutil.rmtree(folder / ".pytest_cache", ignore_errors=True)
            for own, arguments in zip(laps.values(), runs, strict=True):
                own.append(seconds(folder, *arguments))
    for what, own in laps.items():
        print(f"{what:24} {statistics.median(own):.2f} s")


if __name__ == "__main__":
    main()
