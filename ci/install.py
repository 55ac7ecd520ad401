"""Installs into the running environment what a run of pytest with these arguments needs, unless it is there.

`ci/pytest` and `ci/pytest.cmd` call it. With `--dev` it installs the linters and the browser's driver too.
"""

import hashlib
import itertools
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def requirements(arguments: list[str]) -> list[str]:
    """Alternatives, the fullest first: a marker cannot tell that a Linux is too old for Slang's wheel."""
    if "--dev" in arguments:
        return [".[dev]"]
    is_formal = "-mformal" in arguments or ("-m", "formal") in itertools.pairwise(arguments)
    if is_formal and not any(argument.startswith(("--gpu-api", "--gpu-window")) for argument in arguments):
        # The shipped shaders are compiled already, so CUDA needs only its driver. Collecting tests/ imports the last.
        return [".[cpu,inference] " + "cuda-bindings " * (sys.platform != "darwin") + "markdown-it-py"]
    return [".[test,shaders]", ".[test]"]


def install(alternatives: list[str], stamp: Path) -> bool:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    done = stamp.read_text().splitlines() if stamp.exists() else []
    if any(f"{digest} {wanted}" in done for wanted in (*alternatives, ".[dev]")):
        return True
    for wanted in alternatives:
        print(f"Installing {wanted} into {sys.prefix}", file=sys.stderr, flush=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable"]
        if not subprocess.run([*pip, *wanted.split()], cwd=ROOT, stdout=sys.stderr).returncode:
            stamp.write_text("\n".join([*done, f"{digest} {wanted}"]))
            return True
    return False


if __name__ == "__main__":
    sys.exit(not install(requirements(sys.argv[1:]), Path(sys.prefix, "requirements-met")))
