"""Whole checks, too long for the test command. .ci/run names this file."""

import json
import re
import socket
from pathlib import Path

import pytest

from pytest_mangekyo.qualify.yardsticks import own_references

from .test_runs import SMOKE, tables

SMALL = [f"--gpu-set={size}" for size in ("set_mib=8", "copy_mib=4", "max_mib=9", "rest_seconds=0")]


def without_speeds(done):
    return {card: [each for each in found if "speed" not in each[1]] for card, found in done.findings.items()}


def test_a_whole_check_then_its_reference_and_a_baseline_that_it_misses(check, software):
    done = check("--gpu", software[0], "--save-reference", "--gpu-strict", "--gpu-validate")
    assert (done.returncode, done.findings) == (0, {software[0]: []})
    (entry,) = json.loads(own_references().read_text())["references"]
    assert {"fp32", "memory read"} <= entry["scores"].keys()
    own_references().unlink()
    done.json["cards"][0]["scores"]["fp32"]["value"] *= 1000
    Path("fast.json").write_text(json.dumps(done.json))
    slow = check("--gpu", software[0], "--baseline=fast.json", "-k", "precision:fp32")
    assert (slow.returncode, slow.findings) == (1, {software[0]: [("fail", "speed against the baseline")]})


def test_the_standard_level_takes_a_cards_every_path(check, stand_ins):
    first, second = stand_ins({}, {"EnforcedPowerLimit": 300_000})
    # Other tests cover the gates, and the other precisions would only be compiled for longer.
    cases = "(speeds or burn) and not precision:fp16 and not precision:fp64 and not precision:int32"
    done = check("--level=standard", "--gpu-time=3", "-k", cases, *SMALL, "--gpu-set=seconds=0.1")
    assert without_speeds(done) == {first: [], second: [("warn", "power limit")]}
    assert all(card["tested_bytes"] == 9 << 20 and card["watts"] for card in done.json["cards"])


def test_a_warning_fails_only_a_strict_check(check, stand_ins):
    stand_ins({"EnforcedPowerLimit": 300_000})
    usual, strict = check(*SMOKE), check(*SMOKE, "--gpu-strict")
    assert [(done.returncode, done.json["verdict"]) for done in (usual, strict)] == [(0, "warn"), (1, "warn")]


@pytest.mark.parametrize(("name", "found"), [("freeze", "hang"), ("crash", "crash"), ("lost", "crash")])
def test_of_two_cards_at_once_the_sick_one_fails_alone(check, stand_ins, fault, name, found):
    stand_ins({}, {})
    fault.write_text(name)
    done = check("-k", "smoke or vulkanprobe", "--gpu-timeout=5")
    assert (done.returncode, sorted(done.findings.values())) == (1, [[], [("fail", found)]])


DYING = """
import os
def pytest_runtest_call(item):
    if "pci-1b" in item.name:
        os._exit(1)
"""


def test_a_worker_that_dies_costs_only_its_card(check, stand_ins, project, monkeypatch):
    sound, sick = stand_ins({}, {})
    (project.path / "dying.py").write_text(DYING)
    monkeypatch.setenv("PYTHONPATH", str(project.path), prepend=":")
    done = check("-k", "smoke or vulkanprobe", "-pdying")
    assert (done.findings, done.json["findings"]) == ({sound: [], sick: [("fail", "crash")]}, [])


HOST_DYING = """
import os, psutil
def pytest_runtest_call(item):
    if os.environ.get("IS_SICK"):
        psutil.Process().parent().kill()
        os._exit(1)
"""


def test_a_host_that_dies_costs_only_its_cards(check, software, project, monkeypatch):
    (project.path / "dying.py").write_text(HOST_DYING)
    monkeypatch.setenv("PYTHONPATH", str(project.path), prepend=":")
    hosts = ("--tx=popen//id=sound", "--tx=popen//id=sick//env:IS_SICK=1")
    done = check(f"--gpu={software[0]}", "--dist=each", *hosts, "-pdying", *SMOKE)
    assert (done.returncode, tables(done), "Traceback" in done.stderr) == (1, 1, False)
    assert done.findings == {f"{software[0]}@sound": [], f"{software[0]}@sick": [("fail", "crash")]}


def test_a_fleet_goes_on_without_a_host_that_is_down_or_has_no_card(check, stand_ins, host, tmp_path):
    bare = f"{host()}//id=bare"
    cards = stand_ins({}, {})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"--tx=socket=127.0.0.1:{closed.getsockname()[1]}//id=down"
        done = check("--dist=each", f"{host()}//id=full", bare, down, "--expect=2", *SMOKE)
    assert (done.returncode, tables(done), done.findings) == (1, 1, {f"{card}@full": [] for card in cards})
    assert {(each["host"], each["check"]) for each in done.json["findings"]} == {("bare", "presence"), ("down", "host")}


def test_without_any_driver_the_check_fails(check, no_driver):
    no_driver()
    done = check("--gpu=all")
    assert (done.returncode, done.json["findings"][0]["measured"]) == (1, "no device at all")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--gpu=absent"], "no device matches 'absent'"),
        (["--no-such-option"], "--no-such-option"),
        (["."], "takes no argument '.'"),
        (["--tx=popen"], "give --dist each"),
        (["--dist=each", "--tx=popen//id=a", "--tx=popen//id=a"], "another host has that id"),
        (["--gpu=software", "--dist=each", "--tx=popen", "-n2"], "give --tx or -n"),
        (["--gpu=software", "--gpu-set=absent=1"], "--gpu-set absent"),
    ],
)
def test_what_pytest_refuses_is_a_bad_argument(check, arguments, said):
    done = check(*arguments)
    assert (done.returncode, done.json) == (2, None)
    assert said in done.stderr


SIDE_BY_SIDE = """
@pytest.mark.workload("meet_v1")
def test_meet(gpu, score):
    pathlib.Path(f"{gpu.info.id}.began").touch()
    deadline = time.monotonic() + 60
    while len(list(pathlib.Path().glob("*.began"))) < 2:
        assert time.monotonic() < deadline, "the other card did not start"
        time.sleep(0.05)
    scored(gpu, score)
    pathlib.Path(f"{gpu.info.id}.ended").touch()

@pytest.mark.formal
def test_the_host_has_its_turn_afterwards():
    assert len(list(pathlib.Path().glob("*.ended"))) == 2
"""


def test_a_formal_run_has_its_cards_side_by_side_and_the_rest_after_them(project, stand_ins):
    cards = stand_ins({}, {})
    project.tests(SIDE_BY_SIDE)
    result = project.run("--gpu=hardware", "-mformal", "--gpu-time=0.2")
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines([f"{card} *discrete *NVML *1 passed" for card in cards])
    (saved,) = project.saved()
    assert sorted(re.search("nvidia[^]/]*", name)[0] for name in project.scores(saved)) == cards
