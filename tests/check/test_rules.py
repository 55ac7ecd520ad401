"""What a check makes of recorded cards: their presence, their condition and their speed."""

import shutil
import sys
import threading

import pynvml
import pytest

from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.qualify import screen
from pytest_mangekyo.qualify.evidence import Ended
from pytest_mangekyo.telemetry import nvml, probe

from ..unit.test_telemetry import AMD_FILES
from .stand_in.recorded_nvml import H100, ecc_errors, process
from .support import HEALTHY, address, plug, scored, write_files

LIMIT, TWINS, REFERENCE = (f"speed against {what}" for what in ("the limit", "its twins", "the reference"))
ECC = "uncorrected ECC errors"
STRANGER = 4_999_999


def clocks(core, memory=2619):
    return {"by": {pynvml.NVML_CLOCK_SM: core, pynvml.NVML_CLOCK_MEM: memory}}


def link(generation, lanes):
    return dict(CurrPcieLinkGeneration=generation, CurrPcieLinkWidth=lanes)


def test_a_healthy_card_passes_with_its_inventory(machine):
    machine.add(later={"PcieReplayCounter": 3})
    found = machine.check("--expect=1").json
    (card,) = found["cards"]
    assert (found["verdict"], found["findings"], card["verdict"], card["findings"]) == ("pass", [], "pass", [])
    assert card["id"] == "nvidia-h100-80gb-hbm3"
    assert card["inventory"].items() >= {
        ("model", "NVIDIA H100 80GB HBM3"),
        ("serial", "1650000000001"),
        ("vbios", "96.00.74.00.01"),
        ("driver", "NVIDIA 580.1"),
        ("memory_bytes", 80 << 30),
        ("link", "PCIe 5 x16"),
    }
    assert [gap["check"] for gap in card["unchecked"]] == ["all of the memory, and a long load"]


@pytest.mark.parametrize(
    ("gpu", "verdict"),
    [*((gpu, "fail") for gpu in (None, "all", "0", "software,hardware")), (" Software ", "pass"), ("lavapipe", "pass")],
)
def test_a_software_device_passes_only_if_it_was_asked_for(machine, gpu, verdict):
    machine.add(info=dict(name="llvmpipe", kind="software", pci=None))
    shutil.rmtree(machine.root)
    machine.answers.clear()
    assert machine.check(gpu=gpu).whole.verdict == verdict


@pytest.mark.parametrize(("expected", "found"), [(8, [("fail", "presence")]), (7, []), (6, [("warn", "presence")])])
def test_seven_cards_are_not_eight_even_with_integrated_graphics(machine, expected, found):
    for _ in range(7):
        machine.add()
    machine.add(info=dict(name="Graphics", kind="integrated", pci=None, driver="Mesa"))
    assert machine.check(f"--expect={expected}").findings[0] == found


def test_integrated_graphics_do_not_quietly_stand_in_for_the_only_card(machine):
    machine.add(info=dict(name="Graphics", kind="integrated", pci=None, driver="Mesa"))
    shutil.rmtree(machine.root)
    machine.answers.clear()
    assert (machine.check().findings[0], machine.check("--expect=1").findings[0]) == ([], [("warn", "presence")])


def test_a_card_that_was_not_selected_is_named(machine):
    machine.add()
    machine.add()
    assert "nvidia-h100-80gb-hbm3-pci-1b-00 (not selected by --gpu" in machine.check(gpu="0").text


@pytest.mark.parametrize(
    ("bus", "dev", "has_file", "verdict"),
    [
        (dict(driver=""), "tmpfs", False, "fail"),
        ({}, "devtmpfs", False, "fail"),
        ({}, "tmpfs", True, "fail"),
        (dict(vendor="0x1002", driver=""), "devtmpfs", False, "warn"),
        ({}, "tmpfs", False, None),
        (dict(driver="vfio-pci"), "devtmpfs", False, None),
    ],
    ids=["no driver", "did not start", "given to this container", "another maker", "not given", "lent"],
)
def test_a_card_on_the_bus_that_no_driver_lists(machine, bus, dev, has_file, verdict):
    machine.add()
    machine.add(listed=False, bus=bus)
    write_files(machine.root / "proc/self", mounts=f"proc /proc proc rw 0 0\nudev /dev {dev} rw 0 0")
    write_files(machine.root / "dev", **{"nvidia27": ""} if has_file else {})
    checked = machine.check()
    assert checked.findings == [[], [], *([[(verdict, "presence")]] if verdict else [])]
    assert address(1) in checked.text


def test_a_card_that_only_nvml_lists_fails(machine):
    machine.add()
    machine.add()
    machine.devices.pop()
    assert machine.check().findings == [[], [], [("fail", "presence")]]


def test_what_is_no_missing_card(machine):
    machine.add(bus=dict(driver=""))
    machine.add(listed=False, bus=dict(driver=""))
    plug(machine.root, "0000:00:02.0", vendor="0x8086", driver="i915")
    plug(machine.root, "0000:03:00.0", vendor="0x1a03", driver="ast")
    checked = machine.check()
    assert checked.findings == [[], []]
    assert [gap["check"] for gap in checked.json["unchecked"]] == [f"1 card on the PCI bus ({address(1)})"]


@pytest.mark.parametrize(
    ("answers", "bus", "found", "said"),
    [
        (link(3, 4), {}, "fail", "PCIe 3 x4, 6% of the bandwidth; expected PCIe 5 x16"),
        (link(5, 8), {}, "warn", "PCIe 5 x8, 50%"),
        (link(4, 16), {}, "warn", "PCIe 4 x16, 50%"),
        (link(3, 4), dict(slot=(1, 1)), "fail", "expected PCIe 5 x16"),
        (link(3, 4) | dict(MaxPcieLinkGeneration=3, MaxPcieLinkWidth=4), dict(slot=(3, 4)), "warn", "the slot can do"),
        (link(5, 4) | dict(MaxPcieLinkWidth=4), dict(slot=(5, 4)), "warn", "expected PCIe 5 x16, as the card can do"),
        (link(4, 16) | dict(MaxPcieLinkGeneration=4), {}, None, "PCIe 4 x16"),
        (link(5, 8), dict(slot=(5, 8)), None, "PCIe 5 x8"),
        (link(1, 16) | dict(later=link(5, 16)), dict(card=(1, 16)), None, "PCIe 5 x16"),
        (dict(later=link(2, 16)), {}, "fail", "PCIe 2 x16, 13%"),
    ],
    ids=["crippled", "narrow", "slow", "made-up slot", "poor slot", "x4 slot", "old host", "x8 slot", "idle", "load"],
)
def test_the_link_is_held_against_what_card_and_slot_can_do(machine, answers, bus, found, said):
    machine.add(bus=bus, **answers)
    checked = machine.check()
    assert checked.findings[1] == [(found, "link")] * bool(found)
    assert said in checked.text


@pytest.mark.parametrize(
    ("answers", "found"),
    [
        (dict(later={"TotalEccErrors": ecc_errors(uncorrected=1)}), ("fail", ECC)),
        (dict(later={"TotalEccErrors": ecc_errors(corrected=2)}), ("warn", "corrected ECC errors")),
        (dict(TotalEccErrors=ecc_errors(uncorrected=1)), ("warn", ECC)),
        (dict(TotalEccErrors=ecc_errors(corrected=9), RemappedRows=[1, 2, 0, 0], PcieReplayCounter=900), None),
        (dict(later={"RemappedRows": [0, 1, 0, 0]}), ("warn", "remapped rows")),
        (dict(RemappedRows=[0, 1, 1, 0]), ("warn", "remapped rows")),
        (dict(RemappedRows=None, RetiredPagesPendingStatus=1), ("warn", "remapped rows")),
        (dict(RemappedRows=[0, 8, 0, 1]), ("fail", "remapped rows")),
        (dict(later={"PcieReplayCounter": 4000}), ("warn", "PCIe replays")),
        (dict(EnforcedPowerLimit=400_000), ("warn", "power limit")),
        (dict(later={"EnforcedPowerLimit": 400_000}), ("warn", "power limit")),
        (dict(later=dict.fromkeys(H100)), ("warn", "sensors")),
        (dict(later={"TotalEccErrors": None}), ("warn", "sensors")),
        (dict(later={"CurrentClocksEventReasons": 0x20}), ("warn", "throttling")),
        (dict(later={"CurrentClocksEventReasons": 0x80}), ("fail", "throttling")),
        (dict(later={"CurrentClocksEventReasons": 0x08, "ClockInfo": clocks(900)}), ("fail", "throttling")),
        (dict(later={"CurrentClocksEventReasons": 0x02, "ClockInfo": clocks(1200)}), ("warn", "throttling")),
        (dict(later={"CurrentClocksEventReasons": 0x01 | 0x02 | 0x04 | 0x08 | 0x10}), None),
        (dict(ComputeRunningProcesses=[process(STRANGER)]), ("warn", "other processes")),
        (dict(later={"ComputeRunningProcesses": [process(1), process(STRANGER)]}), ("warn", "other processes")),
        (dict(UtilizationRates={"gpu": 100}), ("warn", "other processes")),
        (dict(later={"UtilizationRates": {"gpu": 100}}), None),
    ],
)
def test_errors_power_throttling_and_company(machine, answers, found):
    machine.add(**answers)
    assert machine.check().findings[1] == [found] * bool(found)


def burnt(**sensed):
    return lambda seen, device: seen.scores.append(scored(device, "burn", 1, seconds=120, **sensed))


def test_a_burn_shows_brief_throttling_and_says_if_it_missed_the_power_limit(machine):
    machine.add()
    capped = machine.check("--level=burn", change=burnt(watts=698, core_mhz=1500, throttled={"the power cap": 1}))
    assert (capped.findings[1], "Not checked" in capped.text) == ([], False)
    assert machine.check(change=burnt(throttled={"heat": 0.1})).findings[1] == [("warn", "throttling")]
    assert "the burn drew only 345 of 700 W" in machine.check(change=burnt()).text


def test_lanes_or_sensors_that_are_lost_in_the_burn_are_found(machine):
    machine.add()
    assert machine.check(change=burnt(link="PCIe 5 x4")).findings[1] == [("fail", "link")]
    assert machine.check(change=burnt(core_mhz=None, celsius=None)).findings[1] == [("warn", "sensors")]


@pytest.mark.parametrize(
    ("speeds", "found", "said"),
    [
        ({"memory read": 0.57 * 3352.32}, [("fail", REFERENCE), ("warn", LIMIT)], "1,911 GB/s, 57%; expected at least"),
        ({"fp32": 0.71 * 66_908.16}, [("warn", LIMIT), ("warn", REFERENCE)], "71%; expected at least 80% of 66,908"),
        ({"fp32": 30_000}, [("fail", LIMIT), ("fail", REFERENCE)], "30,000 GFLOP/s"),
        ({"fp16 matrix": 590_000}, [("warn", REFERENCE)], "expected at least 93% of 655,193"),
        ({"upload": 24, "download": 25}, [("warn", LIMIT)], "download 25.00 GB/s, 39%"),
        ({"upload": 12}, [("warn", LIMIT)], "upload 12.00 GB/s, 19%"),
        ({"upload": 26}, [], "PASS"),
        ({name: 0.97 * value for name, value in HEALTHY.items()}, [], "PASS"),
    ],
)
def test_speed_is_held_against_the_limit_and_the_reference(machine, speeds, found, said):
    machine.add(speeds)
    checked = machine.check()
    assert checked.findings[1] == found
    assert said in checked.text


def test_what_another_process_took_is_not_blamed_on_the_card(machine):
    machine.add({"fp32": 25_700, "fp64": 23_700}, ComputeRunningProcesses=[process(STRANGER)])
    (card,) = machine.check().json["cards"]
    assert (card["verdict"], card["findings"][0]["measured"]) == ("warn", f"process {STRANGER} on the card")
    assert {finding["cause"] for finding in card["findings"][1:]} == {"the other program on the card"}


@pytest.mark.parametrize("count", [2, 8])
def test_only_the_slow_twin_is_blamed(machine, count):
    for number in range(count):
        machine.add({"fp64": 29_000} if number == 1 else {}, Name="NVIDIA Unknown")
    machine.add({"fp64": 1_000}, Name="NVIDIA Wholly Other")
    assert machine.check().findings[1:] == [[("warn", TWINS)] * (number == 1) for number in range(count + 1)]


GEFORCE = dict(
    Name="NVIDIA GeForce RTX 4090",
    Brand=pynvml.NVML_BRAND_GEFORCE,
    NumGpuCores=16384,
    MemoryBusWidth=384,
    MaxClockInfo=clocks(3105, 10501),
    ClockInfo=clocks(2400, 10251),
    CurrentClocksEventReasons=0x04,
    **dict.fromkeys(("Serial", "TotalEccErrors", "RemappedRows", "EccMode")),
    # A desktop's programs, one of which the driver also takes for computing.
    ComputeRunningProcesses=[process(STRANGER, None)],
    GraphicsRunningProcesses=[process(STRANGER, None), process(STRANGER - 1)],
    UtilizationRates={"gpu": 12},
)


def test_a_healthy_geforce_passes_at_its_power_cap_on_a_desktop(machine):
    machine.add({"fp32": 76_000, "memory read": 920, "memory write": 880}, **GEFORCE)
    checked = machine.check()
    assert checked.findings == [[], []]
    assert "uncorrected ECC errors, corrected ECC errors, remapped rows (the card does not report them)" in checked.text
    machine.speeds[0]["fp32"] = 55_000
    assert machine.check().findings[1] == [("warn", LIMIT)]


def test_without_nvml_the_check_warns_and_says_why(machine, monkeypatch):
    def start():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    machine.add(bus=dict(link=(5, 4)))
    monkeypatch.setattr(pynvml, "nvmlInit", start)
    checked = machine.check()
    assert checked.findings[1] == [("fail", "link"), ("warn", "sensors")]
    assert "NVML did not start: NVML Shared Library Not Found" in checked.text
    assert "errors, clocks, power and other programs (nothing here reads" in checked.text
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert "nvidia-ml-py is not installed" in machine.check().text


def test_a_card_that_answers_nothing_has_every_gap_named(machine):
    machine.add(bus=dict(card=(1, 63)))
    machine.answers[address(0)] = {}
    (card,) = machine.check().json["cards"]
    gaps = {"the link's width and speed", "other programs", ECC, "PCIe replays", "the power limit", LIMIT}
    assert gaps | {"throttling"} <= {gap["check"] for gap in card["unchecked"]}
    assert [(each["verdict"], each["check"]) for each in card["findings"]] == [("warn", "sensors")]


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (dict(CurrentClocksEventReasons=None), "throttling (the card does not report it)"),
        (dict(PcieReplayCounter=900, later={"PcieReplayCounter": 800}), "new PCIe replays (the count was reset"),
    ],
)
def test_one_sensor_that_tells_nothing_is_a_gap(machine, answers, said):
    machine.add(**answers)
    assert said in machine.check().text


def test_sensors_that_hang_are_given_up(machine, monkeypatch):
    machine.add()
    released = threading.Event()
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(nvml.Nvml, "vitals", lambda self: released.wait() and probe.SILENT)
    assert probe.vitals_of(machine.devices[0], is_idle=False) == probe.SILENT
    released.set()


def test_an_amd_card_is_judged_by_the_outer_port_of_its_switch_and_its_own_counters(machine):
    bus = dict(vendor="0x1002", driver="amdgpu", card=(4, 16), switch=True)
    folder = machine.add({"upload": 13, "download": 13}, bus=bus, info=dict(name="AMD Radeon", driver="radv"))
    machine.answers.clear()
    more = {"ras/umc_err_count": "ue: 2\nce: 0", "vbios_version": "113-D702", "gpu_busy_percent": "3"}
    for name, text in (AMD_FILES | more).items():
        write_files((folder / name).parent, **{name.rpartition("/")[2]: text})
    checked = machine.check()
    assert checked.findings[1] == [("warn", "link"), ("warn", ECC)]
    inventory = checked.json["cards"][0]["inventory"]
    assert (inventory["vbios"], inventory["link"], inventory["slot_link"]) == ("113-D702", "PCIe 4 x8", "PCIe 5 x16")


@pytest.mark.parametrize(
    ("reason", "check"),
    [
        ("GpuError: card: read.spv did not finish within 60 s (--gpu-timeout)", "hang"),
        ("GpuError: card: the driver's process gave no sign of life for 70 s", "hang"),
        ("GpuError: card: the device was lost (vkWaitForFences returned VK_ERROR_DEVICE_LOST)", "crash"),
        ("AssertionError: 1 wrong word in 5 rounds, in bits 17", "memory"),
        ("GpuError: card: an impossible score, 120% of the fp32 limit", "clock"),
        ("assert [1, 2] == near(...)", "output"),
    ],
)
def test_a_failed_case_fails_the_card_with_a_cause(machine, reason, check):
    machine.add()
    checked = machine.check(change=lambda seen, device: seen.failed.append(Ended("case", reason)))
    assert checked.findings[1] == [("fail", check)]


def test_a_card_whose_cases_did_not_end_fails(machine):
    machine.add()
    assert machine.check(change=lambda seen, device: setattr(seen, "after", None)).findings[1] == [("fail", "cases")]


def test_a_card_that_was_not_measured_does_not_pass(machine):
    machine.add()
    assert machine.check(change=lambda seen, device: seen.scores.clear()).findings[1] == [("fail", "cases")]
    assert "cases: no score for memory test;" in machine.check(change=lambda seen, device: seen.scores.pop()).text
    assert machine.check("--level=burn").findings[1] == [("warn", "cases")]


@pytest.mark.parametrize(("width", "height"), [(80, 24), (120, 40)])
def test_eight_cards_fit_on_one_screen(machine, width, height):
    for number in range(8):
        machine.add(**link(3, 4) | {"later": {"PcieReplayCounter": 4000}} if number == 5 else {})
    if width > 80:
        for number in range(8):
            machine.answers[address(number)]["ComputeRunningProcesses"] = [process(STRANGER - number)]
            machine.speeds[number]["fp32"] = 30_000 + 1000 * number
    lines = screen.lines(machine.check().whole, width, height)
    print(*lines, sep="\n")
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
    assert sum(line.startswith("nvidia-h100") for line in lines) == 8
    assert any(line.startswith("FAIL nvidia-h100-80gb-hbm3-pci-1f-00, link: PCIe 3 x4") for line in lines)


def test_no_card_at_all_is_one_finding_whatever_was_expected(machine):
    machine.add(listed=False)
    machine.problems["vulkan"] = Unsupported("there is no Vulkan driver")
    assert machine.check("--expect=8").findings[0] == [("fail", "presence")]


def test_the_last_line_says_when_the_host_failed_and_no_card_did(machine):
    machine.add()
    assert "FAIL: 1 card at level quick (1 PASS), for what was found on the host" in machine.check("--expect=2").text
