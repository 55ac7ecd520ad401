"""A fault in a real child process costs the one case that met it."""

import os
import re
import signal
import time
from xml.etree import ElementTree

import psutil
import pytest

from pytest_mangekyo.backend.settings import Settings
from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.errors import GpuError

from ..support import SEGFAULT, unix_only

SANDWICH = """
def arm(name):
    pathlib.Path(os.environ["DRIVER_FAULT_FILE"]).write_text(name)

def test_before(gpu, score):
    scored(gpu, score)

def test_fault(gpu, score):
    {}

def test_after(gpu, score):
    scored(gpu, score)
"""
# Debian's lavapipe ends any loop after 65,535 turns, so the grid has to be huge as well.
ENDLESS = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer O { uint o[]; };
void main() { uint h = o[0] + gl_GlobalInvocationID.x; for (int n = 0; n < 60000; n++) h = h * h + 7; o[1] = h; }
"""
HANG = "gpu.job('endless.comp', threads=(64 * 65535, 2000), o=[1, 2]).run()"


@pytest.fixture(autouse=True)
def endless(project, fault):
    (project.path / "endless.comp").write_text(ENDLESS)
    project.pytester.makeconftest("from pytest_mangekyo.device import connection\nconnection._GRACE_SECONDS = 2")


def only_the_faulty_case_fails(project, body, *args):
    project.tests(SANDWICH.format(body))
    result = project.run("--benchmark-json=scores.json", "--benchmark-max-time=0.02", "--junitxml=junit.xml", *args)
    result.assert_outcomes(passed=2, failed=1)
    assert sorted(row["name"].partition("[")[0] for row in project.scores().values()) == ["test_after", "test_before"]
    (failure,) = ElementTree.parse(project.path / "junit.xml").iter("failure")
    assert "pytest_mangekyo/device/" not in failure.text, "the harness's own frames are noise"
    return failure.get("message")


@pytest.mark.parametrize(
    ("body", "args", "reason"),
    [
        ("arm('crash'); scored(gpu, score)", [], f"the driver's process crashed with {SEGFAULT}"),
        ("arm('crash'); scored(gpu, score)", ["-n1"], f"the driver's process crashed with {SEGFAULT}"),
        ("arm('lost'); scored(gpu, score)", [], "the device was lost (vkWaitForFences returned VK_ERROR_DEVICE_LOST)"),
        ("arm('freeze'); scored(gpu, score)", ["--gpu-timeout=1"], "gave no sign of life for 3 s"),
        (HANG, ["--gpu-timeout=1"], "endless.comp did not finish within 1 s (--gpu-timeout)"),
        (
            "arm('no memory'); gpu.job('saxpy.spv', threads=1, x=[1], y=gpu.buffer(1 << 12, 'f4'), a=1).run()",
            [],
            "out of memory: a buffer of 16 KiB is refused by the driver",
        ),
        (
            "gpu.job('saxpy.spv', threads=1, x=[1], y=gpu.buffer(1 << 38, 'f4'), a=1).run()",
            [],
            "out of memory: a buffer of 1 TiB is too large for one allocation",
        ),
    ],
    ids=["crash", "crash-xdist", "lost", "freeze", "hang", "refused", "huge"],
)
def test_fault(project, body, args, reason):
    assert reason in only_the_faulty_case_fails(project, body, *args)


@pytest.fixture
def layer():
    try:
        discover(Settings(validate=True))
    except GpuError as absence:
        pytest.skip(str(absence))


def test_a_validation_error_fails_the_case_that_caused_it(project, layer):
    # Bindings that reach past the end of their buffers.
    body = "import dataclasses as d; job = saxpy(gpu); step = job._passes[0]; piece = step.steps[0]; " + (
        "bad = d.replace(piece, bindings=tuple(d.replace(b, size=b.size + 4) for b in piece.bindings)); "
        "type(job)(job._executor, (d.replace(step, steps=(bad,)),)).run()"
    )
    assert "VUID-VkDescriptorBufferInfo-range-00342" in only_the_faulty_case_fails(project, body, "--gpu-validate")


def test_validation_includes_synchronization(project, layer):
    body = """a, b = gpu.buffer(64, 'f4'), gpu.buffer(64, 'f4')
    there, back = (gpu.job('saxpy.spv', threads=64, x=x, y=y, a=1) for x, y in ((a, b), (b, a)))
    arm('no barriers')
    try: there.then(back).run(frames=2)
    finally: arm('')"""
    assert re.search("(READ|WRITE).AFTER.(READ|WRITE)", only_the_faulty_case_fails(project, body, "--gpu-validate"))


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def hanging_run(project, *args):
    """A run with one finished score, now stuck in a dispatch, and the pids of its children."""
    project.tests(
        SANDWICH.format(
            f"job = {HANG.removesuffix('.run()')}\n"
            "    (compiler,) = gpu._compiler._children.values()\n"
            "    pathlib.Path('pids').write_text(f'{gpu._executor.connection.child.pid} {compiler.pid}')\n"
            "    job.run()"
        )
    )
    run = project.start("--benchmark-autosave", "--benchmark-max-time=0.02", *args)
    pids = project.wait_for("pids").split()
    time.sleep(0.5)
    assert all(map(is_alive, pids))
    return run, pids


@pytest.mark.parametrize("workers", [(), ("-n1",)], ids=str)
@unix_only
def test_ctrl_c_stops_within_2_s_keeps_finished_scores_and_leaves_no_process(project, workers):
    run, pids = hanging_run(project, *workers)
    os.killpg(run.pid, signal.SIGINT)
    output, _ = run.communicate(timeout=2)
    assert run.returncode == pytest.ExitCode.INTERRUPTED, output
    assert not any(map(is_alive, pids))
    (saved,) = project.saved()
    assert [row["name"].partition("[")[0] for row in project.scores(saved).values()] == ["test_before"]


def test_a_killed_pytest_takes_its_children_and_its_lock_with_it(project):
    run, pids = hanging_run(project)
    run.kill()
    project.run("-k", "after").assert_outcomes(passed=1, deselected=2)
    assert not any(map(is_alive, pids))


def test_a_wrong_argument_is_blamed_on_the_tests_own_line(project):
    project.tests("def test_it(gpu):\n    gpu.job('saxpy.spv', threads=1, z=1)")
    result = project.run("--tb=short")
    result.stdout.fnmatch_lines(["test_it.py:*: in test_it", "*gpu.job(*", "E *nothing is called z*"], consecutive=True)
    assert "contextlib" not in result.stdout.str()
