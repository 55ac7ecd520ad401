"""--dist each, with workers that are real servers on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_mangekyo import cli

FLEET = ("--gpu=all", "--dist=each", "--gpu-frames=5", "--benchmark-autosave")


@pytest.fixture
def host(project, tmp_path):
    """Starts a worker with its own copy of the project and its own environment, and returns its --tx."""
    servers = []

    def start(**changes):
        home = tmp_path / f"host{len(servers)}"
        shutil.copytree(project.path, home / "pyexecnetcache", ignore=shutil.ignore_patterns(".*", "runpytest*"))
        environment = {name: value for name, value in (os.environ | changes).items() if value is not None}
        command = [sys.executable, "-um", "execnet.script.socketserver", "127.0.0.1:0"]
        servers.append(subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True))
        return f"--tx=socket=127.0.0.1:{re.search(r', ([0-9]+)', servers[-1].stdout.readline())[1]}"

    yield start
    for server in servers:
        server.kill()
        server.wait()
        server.stdout.close()


#: Stands for a host of another system, on which the controller's null device is no file.
OTHER_NULL_DEVICE = """
import os, pathlib
os.devnull, exists = "/dev/zero", pathlib.Path.exists
pathlib.Path.exists = lambda path, **how: str(path) != "/dev/null" and exists(path, **how)
"""


def test_the_command_runs_each_hosts_own_drivers_into_one_history(project, host, tmp_path):
    if not (second := os.environ.get("VK_ADD_DRIVER_FILES")):
        pytest.skip("needs a second driver in VK_ADD_DRIVER_FILES; ci/second-driver installs one")
    (tmp_path / "sitecustomize.py").write_text(OTHER_NULL_DEVICE)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    workers = [host(VK_ADD_DRIVER_FILES=None, PYTHONPATH=path), host(VK_ADD_DRIVER_FILES=None, VK_DRIVER_FILES=second)]
    command = [Path(sys.executable).with_name("mangekyo"), *FLEET, *workers, "-k", "stream_v1_py1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    (saved,) = project.saved()
    rows = project.scores(saved)
    drivers = {}
    for name, row in rows.items():
        extra = row["extra_info"]
        assert name == f"stream_v1_py1/quick/particles=4096/{extra['device']}@{extra['host']}"
        assert f"{extra['host']}: gpu " in done.stdout
        drivers.setdefault(extra["host"], set()).add((extra["driver"], extra["driver_version"]))
    assert sorted(drivers) == [f"{socket.gethostname()}-gw{number}" for number in (0, 1)]
    assert not set.intersection(*drivers.values())


def test_a_slow_twin_is_flagged_and_lost_hosts_cost_only_their_own_cases(project, set_speeds, host, best):
    project.tests(
        """
        if os.environ.get("DIES") == "at once": os._exit(1)
        def test_changing(gpu, score): scored(gpu, score)
        def test_fatal(gpu):
            if os.environ.get("DIES"): os._exit(1)
            assert saxpy(gpu).run().y == near(2, ulp=0)
        def test_last(gpu, score): scored(gpu, score)
        """
    )
    workers = [
        f"{host()}//id=sound",
        f"{host(FRAME_MS='2', DIES='later')}//id=sick",
        f"{host(DIES='at once')}//id=dead",
    ]
    result = project.run("--gpu=0", *FLEET[1:], *workers, "--junitxml=junit.xml")
    result.assert_outcomes(passed=4, failed=2, skipped=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(
        [
            "*sick was lost: 1 case not run*",
            "NOT RUN test_it.py::test_last*",
            f"SLOW CARD {best}@sick in test_it.py::test_changing takes 100.0% longer than its twins*{best}@sound*",
        ]
    )
    cases = ElementTree.parse(project.path / "junit.xml").iter("testcase")
    assert {
        (case.find(".//property[@name='host']").get("value"), case.get("name").partition("[")[0], ending.tag)
        for case in cases
        for ending in case
        if ending.tag != "properties"
    } == {("sick", "test_fatal", "failure"), ("sick", "test_last", "skipped"), ("dead", "worker_started", "failure")}
    (saved,) = project.saved()
    assert len(json.loads(saved.read_text())["benchmarks"]) == 3
    assert cli.main(["report", "--md=report.md"]) == 0
    told = r"^\| (?:FAIL|WARN) \|[^|]*(sick|dead) \|[^|]*(failed|did not run|than its twins) \|"
    findings = re.findall(told, Path("report.md").read_text("utf-8"), re.M)
    assert sorted(findings) == [
        ("dead", "failed"),
        ("sick", "did not run"),
        ("sick", "failed"),
        ("sick", "than its twins"),
    ]


def test_a_host_that_does_not_answer_is_named(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        spec = f"socket=127.0.0.1:{closed.getsockname()[1]}"
        result = project.run(*FLEET, f"--tx={spec}")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*--tx {spec}: cannot start the worker: *refused*"])
