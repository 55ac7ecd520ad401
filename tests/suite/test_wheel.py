"""The product as a user gets it: from a wheel, in an empty folder."""

import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from ..manual.pages import code_blocks
from ..support import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the wheel in it, which borrows the dependencies from this one but not the checkout."""
    pytest.importorskip("hatchling")
    home = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home], cwd=ROOT, check=True)
    venv.create(home / "env", symlinks=sys.platform != "win32")
    packages = home / sysconfig.get_path("purelib", "venv", {"base": "env"})
    with zipfile.ZipFile(next(home.glob("*.whl"))) as wheel:
        wheel.extractall(packages)
        assert {name.partition("/")[0].partition("-")[0] for name in wheel.namelist()} == {"pytest_mangekyo"}
    # As good as a read-only folder, and for root too: numba must then cache elsewhere.
    (packages / "pytest_mangekyo/gates/inference/__pycache__").touch()
    # The .pth files of a folder that is added this way are not read, so an editable install stays out.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return home / ("env/Scripts/python.exe" if sys.platform == "win32" else "env/bin/python")


@pytest.fixture
def run(installed, tmp_path, devices):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "NUMBA_"))}
    # numba gets a cache of its own, and lavapipe keeps its warm one.
    environment.setdefault("MESA_SHADER_CACHE_DIR", environment.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
    environment["XDG_CACHE_HOME"] = str(installed.parents[2] / "cache")

    def start(*args, python=installed, status=0):
        command = ["-c", "import sys, pytest_mangekyo.cli as c; sys.exit(c.main())"] if args[0] == "mangekyo" else []
        command = [python, *(command or ["-m", args[0]]), *args[1:]]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment | {"COLUMNS": "250"}, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return start


@pytest.mark.parametrize(("language", "suffix"), [("glsl", "comp"), ("hlsl", "hlsl"), ("slang", "slang")])
def test_the_readmes_example(run, tmp_path, language, suffix):
    blocks = dict(reversed(code_blocks("README.md") + code_blocks("docs/sources.md")))
    assert len([line for line in blocks["python"].splitlines() if line]) == 7
    (tmp_path / "test_saxpy.py").write_text(blocks["python"].replace("saxpy.comp", f"saxpy.{suffix}"))
    (tmp_path / f"saxpy.{suffix}").write_text(blocks[language])
    output = run("pytest")
    assert "1 passed" in output
    assert "GB/s" in output


def test_mangekyo_runs_the_suite_whatever_project_the_folder_belongs_to(run, installed, tmp_path, devices):
    (tmp_path / "conftest.py").write_text("raise SystemExit('the wrong project')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    # Less the slowest gates, whose shader and modules navrepro uses too.
    selection = "not pturb and not focusprobe and (not inference or kernel:dot or gpu_rmsnorm)"
    assert re.search(r"\d+ passed", run("mangekyo", "-Werror", "-k", selection))
    assert list(installed.parents[2].glob("cache/numba/*/kernels.dot*.nbc")) or sys.platform != "linux"
    assert re.findall(r"^\d+ +(\S+)", run("mangekyo", "--list-gpus"), re.M) == [each.id for each in devices]
    assert "--list-gpus" in run("mangekyo", "--help")


@pytest.mark.parametrize("gate", ["colorprobe", "results_compat and layout"])
def test_the_shipped_goldens_cannot_be_updated(run, gate):
    assert "installed package" in run("mangekyo", "-k", gate, "--snapshot-update", status=1)


def test_runs_from_the_checkout_and_the_wheel_line_up(run, tmp_path, devices):
    selection = ("-m", "formal", "-k", "stream_v1_py1 and particles:65536", "--gpu-time=0.2")
    run("pytest", ROOT / "gates", "-pno:cacheprovider", *selection, python=sys.executable)
    run("mangekyo", *selection)
    keys = [
        [row["fullname"] for row in json.loads(saved.read_text())["benchmarks"]]
        for saved in tmp_path.glob(".benchmarks/*/*.json")
    ]
    assert keys == [[f"stream_v1_py1/preview/particles=65536/{devices[0].id}"]] * 2
    table = run("pytest_benchmark", "compare")
    assert "benchmark 'stream_v1_py1/preview/particles=65536': 2 tests" in table
