"""`mangekyo check` and formal runs as real processes. The longer ones are in slow_runs.py."""

import re
from xml.etree import ElementTree

import pytest

from ..support import SEGFAULT
from .stand_in.recorded_nvml import process

SMOKE = ("-k", "smoke")


def tables(done):
    return len(re.findall(r"(?m)^(card|device) +verdict", done.stdout))


def test_a_machine_with_only_a_software_device_fails(check, devices):
    if not all(device.software for device in devices):
        pytest.skip("this machine has a real card")
    done = check()
    assert (done.returncode, done.json["verdict"], done.json["cards"]) == (1, "fail", [])
    assert "no hardware GPU" in done.stdout


def test_of_two_software_drivers_the_one_that_crashes_fails_alone(check, project, software, fault):
    if len(software) < 2:
        pytest.skip("needs two software devices; ci/second-driver installs another")
    fault.write_text("crash")
    done = check("--gpu=software", "-k", "smoke or vulkanprobe", "--junitxml=junit.xml")
    assert (done.returncode, tables(done)) == (1, 1)
    assert done.findings == {software[0]: [("fail", "crash")]} | {other: [] for other in software[1:]}
    assert SEGFAULT in done.stdout
    assert not re.search("(?m)^(===|---)", done.stdout), "no plugin's summary may push the table off the screen"
    assert "the remaining cases (the card had stopped working)" in " ".join(done.stdout.split())
    cases = ElementTree.parse(project.path / "junit.xml").iter("testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert failed == [f"test_smoke[{software[0]}]", f"card[{software[0]}]"]


def test_cards_run_in_workers_of_their_own_and_each_is_judged_by_its_own_sensors(check, stand_ins):
    narrow, shared = stand_ins(
        {"CurrPcieLinkGeneration": 3, "CurrPcieLinkWidth": 4}, {"ComputeRunningProcesses": [process(4_999_999)]}
    )
    done = check("-v", "--expect=2", "-k", "link", "--gpu-set=copy_mib=4", "--gpu-set=seconds=0.03")
    assert (done.returncode, tables(done)) == (1, 1)
    # How fast a CPU copies is no part of this test.
    findings = {card: [each for each in found if "speed" not in each[1]] for card, found in done.findings.items()}
    assert findings == {narrow: [("fail", "link")], shared: [("warn", "other processes")]}
    assert "process 4999999 on the card" in done.stdout
    workers = re.findall(r"\[(gw\d)\].*PASSED .*test_link.*-(nvidia\S+)\]", done.stdout)
    assert (sorted(dict(workers)), sorted(dict(workers).values())) == (["gw0", "gw1"], [narrow, shared])
    assert [sorted(card["scores"]) for card in done.json["cards"]] == [["download", "upload"]] * 2


def test_a_fleet_gives_one_table(check, host, software):
    workers = [f"{host()}//id=rack{number}" for number in (1, 2)]
    done = check(f"--gpu={software[0]}", "--expect=1", "--dist=each", *workers, *SMOKE)
    assert (done.returncode, tables(done), done.json["verdict"]) == (0, 1, "pass")
    assert done.findings == {f"{software[0]}@rack1": [], f"{software[0]}@rack2": []}


def test_an_ordinary_formal_run_reviews_a_shared_card_and_ends_with_its_line(project, stand_ins):
    (card,) = stand_ins({"ComputeRunningProcesses": [process(4_999_999)]})
    # The folder has no tests, so these are the shipped ones.
    result = project.run("--gpu=hardware", "-mformal", "-k", f"{card} and (smoke or launch:dispatch)", "--gpu-time=0.1")
    assert result.parseoutcomes()["review"] == 1
    result.stdout.fnmatch_lines(
        [
            "REVIEW Launch - another program used the card meanwhile: process 4999999",
            f"{card} *discrete *NVML *1 passed, 1 review",
        ]
    )
    assert "No hardware GPU" not in result.stdout.str()


def test_a_formal_run_keeps_to_a_folders_own_tests_and_says_that_no_card_was_tested(project, software):
    project.tests("""
        @pytest.mark.formal
        def test_own(gpu): assert saxpy(gpu).run().y == near(2, ulp=0)
    """)
    result = project.run(f"--gpu={software[0]}", "-mformal")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([f"{software[0]} *software *1 passed", "No hardware GPU was tested: only a software*"])
