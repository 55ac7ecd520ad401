"""Whole pytest runs in a project of their own, each in a real process."""

import json
import subprocess
import sys
import textwrap
import time

import pytest

from ..support import SAXPY

_PRELUDE = """\
import os, pathlib, time
import numpy as np
import pytest
from pytest_mangekyo import digest, near

def saxpy(gpu, n=256):
    x = np.ones(n, np.float32)
    return gpu.job("saxpy.spv", threads=n, x=x, y=x, a=1)

def scored(gpu, score, n=256, **work):
    timed = score(saxpy(gpu, n), **work)
    assert timed.y == near(1 + timed.frames, ulp=0)
    return timed
"""


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self._started = []

    def tests(self, source, name="test_it"):
        (self.path / f"{name}.py").write_text(_PRELUDE + textwrap.dedent(source))

    def run(self, *args):
        return self.pytester.runpytest_subprocess(*args, timeout=120)

    def start(self, *args):
        """As a terminal would: in a process group that Ctrl-C can be sent to."""
        command = [sys.executable, "-m", "pytest", *args]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
        self._started.append(process)
        return process

    def wait_for(self, name):
        deadline = time.monotonic() + 60
        while not (self.path / name).exists() or not (self.path / name).read_text():
            assert time.monotonic() < deadline, f"{name} never appeared"
            time.sleep(0.02)
        return (self.path / name).read_text()

    def scores(self, name="scores.json"):
        return {row["fullname"]: row for row in json.loads((self.path / name).read_text())["benchmarks"]}

    def saved(self):
        return sorted(self.path.glob(".benchmarks/*/*.json"))

    def stop(self):
        for process in self._started:
            process.kill()
            process.communicate()


@pytest.fixture
def project(pytester, compiler, write, devices, monkeypatch):
    monkeypatch.delenv("MANGEKYO_GPU", raising=False)
    monkeypatch.setenv("COLUMNS", "200")
    (pytester.path / "saxpy.spv").write_bytes(compiler.spirv(write(SAXPY)))
    made = Project(pytester)
    yield made
    made.stop()


@pytest.fixture
def best(devices):
    return devices[0].id


@pytest.fixture
def two_devices(devices):
    if len(devices) < 2:
        pytest.skip("needs two Vulkan devices; ci/second-driver installs another")
    return [device.id for device in devices[:2]]


@pytest.fixture
def no_driver(monkeypatch, tmp_path):
    def hide():
        monkeypatch.delenv("VK_ADD_DRIVER_FILES", raising=False)
        for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
            monkeypatch.setenv(name, str(tmp_path / "absent.json"))

    return hide


@pytest.fixture
def set_speeds(project):
    """Replaces what was timed by steady rounds of $FRAME_MS, since a busy machine would leave real ones undecided.

    ci/bench_verdicts.py plants real slowdowns.
    """
    project.pytester.makeconftest(
        """
        import os
        from dataclasses import replace
        import pytest
        from pytest_mangekyo.measure.times import times_of
        from pytest_mangekyo.plugin.items import put_scores, scores_on

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(item):
            report = yield
            seconds = 1e-3 * float(os.environ.get("FRAME_MS", 1) if "changing" in item.name else 1)
            rounds = [seconds * (1 + 0.001 * (number % 3 - 1)) for number in range(30)]
            steady = []
            for record in scores_on(report):
                times, setup = times_of(rounds, record.statistic), replace(record.setup, rounds=rounds)
                steady.append(replace(record, times=times, setup=setup, score=1 / seconds, others_cpu=0))
            put_scores(report, steady)
            return report
        """
    )
