"""Fails unless the core and every extra resolve to wheels on each system and Python that we name. It needs uv."""

import itertools
import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
#: With the extras that have no wheel there, as docs/machines.md says.
SYSTEMS = {
    "x86_64-pc-windows-msvc": (),
    "aarch64-apple-darwin": (),
    "x86_64-manylinux_2_34": (),
    "aarch64-manylinux_2_34": ("opengl",),
    "x86_64-manylinux_2_28": ("shaders", "dev"),
}


def problem(system: str, python: str) -> str:
    extras = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"]
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", str(PROJECT)]
    command += ["--only-binary=:all:", f"--python-platform={system}", f"--python-version={python}"]
    command += [f"--extra={extra}" for extra in extras if extra not in SYSTEMS[system]]
    done = subprocess.run(command, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14"}, capture_output=True, text=True)
    return f"{system}, Python {python}: {done.stderr}" if done.returncode else ""


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        sys.exit("".join(pool.map(lambda pair: problem(*pair), itertools.product(SYSTEMS, PYTHONS))) or 0)
