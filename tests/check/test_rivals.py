"""Other programs on a card, a GeForce's habits and turns on the link, as any run sees them."""

import os
import sys
import tempfile
from contextlib import nullcontext

import numpy as np
import psutil
import pytest

from pytest_mangekyo.device.lock import DeviceLock
from pytest_mangekyo.process.child import Child
from pytest_mangekyo.telemetry.recorder import sensors_of
from pytest_mangekyo.telemetry.rivals import UNNAMED

from ..support import SAXPY
from ..unit.test_telemetry import judged
from .stand_in.recorded_nvml import process
from .test_rules import GEFORCE, STRANGER

#: As a container's driver may list our own child: by an id that means nothing inside.
HIDDEN = STRANGER - 5


@pytest.fixture
def child():
    started = []

    def start():
        started.append(Child("builtins:repr"))
        started[-1].call("upper", patience=60)
        return started[-1].pid

    yield start
    for each in started:
        each.kill()


def rivals(machine, computing, drawing, busy=(), **answers):
    machine.add(
        **answers
        | dict(
            ComputeRunningProcesses=[each if isinstance(each, dict) else process(each) for each in computing],
            GraphicsRunningProcesses=[each if isinstance(each, dict) else process(each) for each in drawing],
            ProcessUtilization=[{"pid": pid, "smUtil": 60} for pid in busy],
        )
    )
    return sensors_of(machine.devices[-1]).read().rivals


def test_our_own_child_is_no_rival_but_one_that_takes_other_locks_is(machine, child, monkeypatch):
    own, parent = child(), os.getppid()
    with monkeypatch.context() as other:
        other.setenv("TMPDIR", tempfile.mkdtemp(dir=os.environ["TMPDIR"]))
        foreign = child()
    assert rivals(machine, [own, os.getpid()], [own], [own]) == ()
    assert rivals(machine, [own, parent], [own], [own]) == (f"{psutil.Process(parent).name()} (process {parent})",)
    is_told = sys.platform == "linux"
    assert len(rivals(machine, [own, foreign], [own, foreign], [own])) == is_told


@pytest.mark.parametrize("desktop", [{}, GEFORCE], ids=["server", "desktop"])
@pytest.mark.parametrize(
    ("computing", "drawing", "busy", "count"),
    [
        ([HIDDEN], [HIDDEN], [HIDDEN], 0),
        ([], [HIDDEN], [HIDDEN], 0),
        ([HIDDEN], [], [], 0),
        ([HIDDEN, STRANGER], [HIDDEN], [HIDDEN], 1),
        ([STRANGER], [HIDDEN], [], 1),
        ([HIDDEN], [HIDDEN, STRANGER], [HIDDEN, STRANGER], 1),
        ([HIDDEN], [HIDDEN, STRANGER], [HIDDEN], 0),
        ([HIDDEN, process(STRANGER, 4)], [HIDDEN, process(STRANGER, 4)], [HIDDEN], 0),
        ([1, 1], [1], [1], 1),
    ],
    ids=["alone", "draws", "computes", "CUDA", "CUDA, no load", "a game", "idle window", "onlooker", "one id"],
)
def test_in_a_container_one_process_is_taken_for_ours(machine, desktop, computing, drawing, busy, count):
    assert rivals(machine, computing, drawing, busy, **desktop) == (UNNAMED,) * count


def test_a_healthy_geforce_gets_no_review_unless_its_limit_was_lowered(machine):
    machine.add(**GEFORCE)
    machine.add(**GEFORCE, EnforcedPowerLimit=300_000)
    sound, lowered = (
        judged(68_000, "fp32", sensors.read(), ratings=sensors.ratings).review
        for sensors in map(sensors_of, machine.devices)
    )
    assert sound == []
    assert [reason.split(" ")[0] for reason in lowered] == ["throttled", "only"]


def test_a_card_takes_a_turn_on_the_link_only_for_work_that_crosses_it(variant, write, monkeypatch):
    card, turns = variant(info={"kind": "discrete"}), []
    monkeypatch.setattr(DeviceLock, "held", lambda lock, on_progress: turns.append(lock) or nullcontext())
    for is_on_host in (False, True):
        x = card.buffer(64, np.float32, host=is_on_host)
        card.job(write(SAXPY), threads=64, x=x, y=np.ones(64, np.float32), a=1).time(0)
        assert len(turns) == is_on_host
