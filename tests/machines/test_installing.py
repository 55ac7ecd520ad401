"""What gets installed where. ci/check_wheels.py asks the index whether there are wheels."""

import runpy
import tomllib

import pytest
from packaging.requirements import Requirement

from ..support import ROOT


@pytest.mark.parametrize(
    ("system", "machine", "version", "has_wheel"),
    [
        ("linux", "x86_64", "#1 SMP", True),
        ("linux", "aarch64", "#1 SMP", True),
        ("linux", "ppc64le", "#1 SMP", False),
        ("win32", "AMD64", "10.0.26100", True),
        ("win32", "ARM64", "10.0.26100", False),
        ("darwin", "arm64", "Darwin Kernel Version 25.0.0: Mon", True),
        ("darwin", "arm64", "Darwin Kernel Version 24.6.0: Mon", False),
        ("darwin", "x86_64", "Darwin Kernel Version 25.0.0: Mon", False),
    ],
)
def test_slangpy_is_asked_for_only_where_it_has_a_wheel(system, machine, version, has_wheel):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    place = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    markers = [Requirement(line).marker for line in extras["shaders"]]
    assert sum(not marker or marker.evaluate(place) for marker in markers) == has_wheel


@pytest.mark.parametrize(
    ("arguments", "extras"),
    [
        ("--gpu all -m formal", "[cpu,inference]"),
        ("-mformal --gpu-api=all", "[test,shaders]"),
        ("-n 2 -k formal", "[test,shaders]"),
        ("--dev", "[dev]"),
    ],
)
def test_a_run_installs_what_it_needs(arguments, extras):
    requirements = runpy.run_path(str(ROOT / "ci/install.py"))["requirements"]
    assert extras in requirements(arguments.split())[0]
