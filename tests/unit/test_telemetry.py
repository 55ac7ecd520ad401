"""The two sources of telemetry, on stand-ins, and what is made of their figures."""

import sys
import threading
import time
import types
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo import GpuError
from pytest_mangekyo.measure.health import health
from pytest_mangekyo.measure.record import Rate
from pytest_mangekyo.telemetry import amdgpu, recorder
from pytest_mangekyo.telemetry.limits import limit_of
from pytest_mangekyo.telemetry.recorder import Recorder, sensors_of
from pytest_mangekyo.telemetry.sample import PcieLink, Ratings, Sample
from pytest_mangekyo.telemetry.summary import summed_up

from ..support import described_device

UUID = "GPU-abababab-abab-abab-abab-abababababab"
#: As an H100 answered under load.
ANSWERS = {
    "NumGpuCores": 16896,
    "MemoryBusWidth": 5120,
    "MaxClockInfo": {1: 1980, 2: 2619},
    "ClockInfo": {1: 1980, 2: 2619},
    "Temperature": {0: 47},
    "PowerUsage": 344768,
    "TotalEnergyConsumption": 3219015,
    "CurrPcieLinkGeneration": 5,
    "CurrPcieLinkWidth": 16,
    "CurrentClocksEventReasons": 1,
}
H100 = Ratings(cores=16896, bus_bits=5120, core_mhz=1980, memory_mhz=2619)


@pytest.fixture
def nvml(monkeypatch):
    """The real library, with a card behind its getters that answers what is in the returned dict."""
    library = pytest.importorskip("pynvml")
    answers = ANSWERS | {"HandleByUUID": UUID}

    def getter(what):
        def get(card, *which):
            if what not in answers or (what.startswith("Handle") and card != answers[what]):
                raise library.NVMLError(library.NVML_ERROR_NOT_SUPPORTED)
            return answers[what][which[0]] if which else answers[what]

        return get

    for name in [name for name in vars(library) if name.startswith("nvmlDevice")]:
        stand_in = getter(name.removeprefix("nvmlDeviceGet")) if "Get" in name else lambda *_: pytest.fail("a write")
        monkeypatch.setattr(library, name, stand_in)
    monkeypatch.setattr(library, "nvmlInit", lambda: None)
    return answers


def test_nvml_is_read_in_plain_units(nvml):
    sensors = sensors_of(described_device())
    assert sensors.ratings == H100
    assert sensors.read() == Sample(1980, 2619, 47, 344.768, 3219.015, PcieLink(5, 16), frozenset())
    nvml["CurrentClocksEventReasons"] = 0x1 | 0x4 | 0x40 | 0x100
    assert sensors.read().throttles == {"the power cap", "heat"}


def test_nvml_finds_the_card_by_uuid_or_else_by_address(nvml):
    other = described_device(uuid="cd" * 16, pci="0000:3b:00.0")
    assert sensors_of(other) is None
    nvml["HandleByPciBusId"] = "0000:3b:00.0"
    assert sensors_of(other).source == "NVML"


def test_a_card_that_answers_nothing_gives_no_figures(nvml):
    for what in ANSWERS:
        del nvml[what]
    sensors = sensors_of(described_device())
    assert (sensors.ratings, sensors.read()) == (Ratings(), Sample())
    assert judged(1e9, "fp32", sensors.read(), ratings=sensors.ratings).limit is None


def test_beside_a_grace_cpu_there_is_no_pcie_limit(nvml):
    nvml["C2cModeInfoV1"] = types.SimpleNamespace(isC2cEnabled=1)
    assert sensors_of(described_device()).read().link is None


def test_without_the_driver_or_the_extra_there_is_no_telemetry(monkeypatch):
    assert sensors_of(described_device()) is None
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert sensors_of(described_device()) is None


AMD_FILES = {
    "pp_dpm_sclk": "0: 500Mhz\n1: 2100Mhz *\n2: 2526Mhz\n",
    "pp_dpm_mclk": "0: 96Mhz\n1: 1249Mhz *\n",
    "pp_dpm_pcie": "0: 2.5GT/s, x1 81Mhz\n1: 16.0GT/s, x8 619Mhz *\n",
    "hwmon/hwmon3/name": "amdgpu\n",
    "hwmon/hwmon3/freq1_input": "2100000000\n",
    "hwmon/hwmon3/freq2_input": "1249000000\n",
    "hwmon/hwmon3/temp1_input": "61000\n",
    "hwmon/hwmon3/temp2_input": "84000\n",
    "hwmon/hwmon3/temp2_crit": "110000\n",
    "hwmon/hwmon3/power1_average": "302000000\n",
    "hwmon/hwmon3/power1_cap": "303000000\n",
}


def amd_card(folder, files):
    for name, text in files.items():
        path = folder / "0000:03:00.0" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, errors="replace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(amdgpu, "PCI_DEVICES", folder)
        return sensors_of(described_device(pci="0000:03:00.0"))


def test_amdgpu_is_read_from_sysfs(tmp_path):
    sensors = amd_card(tmp_path, AMD_FILES)
    assert sensors.ratings == Ratings(core_mhz=2526, memory_mhz=1249)
    assert sensors.read() == Sample(2100, 1249, 84, 302, None, PcieLink(4, 8), frozenset({"the power cap"}))


def test_another_drivers_monitor_is_not_taken_for_amdgpu(tmp_path):
    assert amd_card(tmp_path, AMD_FILES | {"hwmon/hwmon3/name": "nouveau\n"}) is None


@given(st.sampled_from(sorted(AMD_FILES.keys() - {"hwmon/hwmon3/name"})), st.text(max_size=40))
def test_a_garbled_sysfs_file_costs_only_its_own_figure(tmp_path_factory, name, text):
    sample = amd_card(tmp_path_factory.getbasetemp() / "sysfs", AMD_FILES | {name: text}).read()
    assert sample.core_mhz == 2100 or name.endswith("freq1_input")
    assert sample.link == PcieLink(4, 8) or name == "pp_dpm_pcie"


def seen(*samples, ratings=H100):
    return summed_up(types.SimpleNamespace(source="test", ratings=ratings), list(enumerate(samples)))


def test_a_window_has_mean_clocks_the_peak_temperature_and_power_from_energy():
    window = seen(
        Sample(1900, 2619, 50, watts=1, joules=1000, link=PcieLink(1, 16)),
        Sample(2100, 2619, 55, watts=1, joules=1300, link=PcieLink(4, 16), throttles=frozenset({"heat"})),
    )
    assert (window.core_mhz, window.celsius, window.watts, window.link) == (2000, 55, 300, PcieLink(4, 16))
    assert (window.ratings.core_mhz, window.throttled) == (2100, {"heat": 0.5})
    assert seen(Sample(watts=100), Sample(watts=200)).watts == 150
    assert seen(Sample(watts=100)).watts is None


@pytest.mark.parametrize(
    ("name", "ratings", "link", "data_sheet"),
    [
        ("fp32", H100, None, 66_908),
        ("memory", H100, None, 3_352),
        ("memory", Ratings(bus_bits=6016, memory_mhz=3201), None, 4_814),
        ("link", H100, PcieLink(5, 16), 63.0),
        ("link", H100, PcieLink(3, 4), 3.94),
        ("link", H100, PcieLink(2, 1), 0.5),
    ],
)
def test_the_limits_are_the_known_ones(name, ratings, link, data_sheet):
    assert limit_of(name, seen(Sample(link=link), ratings=ratings)).value == pytest.approx(data_sheet, rel=1e-3)


def judged(value, limit, *samples, busy=1.0, ratings=H100):
    rates = {"work": Rate(1e9, value, "GFLOP/s" if limit == "fp32" else "GB/s")}
    timing, telemetry = SimpleNamespace(frames=50, wall_seconds=10), seen(*samples, ratings=ratings)
    measurement = SimpleNamespace(device=described_device(), timing=timing, telemetry=telemetry)
    found = health(measurement, SimpleNamespace(scale=2, limit=limit), rates, busy)
    return SimpleNamespace(**dict(zip(("telemetry", "limit", "review"), found, strict=True)))


def test_a_sound_score_gets_its_share_and_its_energy():
    found = judged(66_280, "fp32", *[Sample(1980, 2619, watts=400)] * 2)
    assert (found.review, found.limit.share) == ([], pytest.approx(0.9906, abs=1e-4))
    assert found.telemetry.joules_per_unit == pytest.approx(400 * 10 / 1e11)


def test_a_score_above_the_limit_fails():
    with pytest.raises(GpuError, match=r"impossible score, 110% of the memory limit of 3,352 GB/s \(5,120 bits at"):
        judged(3_700, "memory", Sample(1980, 2619))


@pytest.mark.parametrize(
    ("limit", "value", "sample", "busy", "cause"),
    [
        ("fp32", 30_000, Sample(900, 2619), 1, "the core clock ran at 900 of 1,980 MHz"),
        ("memory", 900, Sample(1980, 810), 1, "the memory clock ran at 810 of 2,619 MHz"),
        ("fp32", 30_000, Sample(1980, 2619), 0.5, "the device waited for work 50% of the time"),
        ("fp32", 30_000, Sample(1980, 2619), 1, "another program on the device"),
        ("link", 12, Sample(1980, link=PcieLink(5, 16)), None, "a slower link on the way"),
    ],
)
def test_a_score_far_below_the_limit_names_the_likely_cause(limit, value, sample, busy, cause):
    (reason,) = judged(value, limit, sample, busy=busy).review
    assert reason.startswith("only ")
    assert cause in reason


def test_throttling_is_reviewed_unless_it_was_brief():
    capped, free = Sample(1500, throttles=frozenset({"the power cap"})), Sample(1980)
    assert judged(1, None, capped, free).review == [
        "throttled by the power cap for 50% of the time, at 1,740 of 1,980 MHz"
    ]
    assert judged(1, None, capped, *[free] * 4).review == []


class Counting:
    source, ratings = "test", Ratings()

    def __init__(self, stuck_from=None):
        self.reads, self.stuck_from, self.released = 0, stuck_from, threading.Event()

    def read(self):
        self.reads += 1
        if self.reads == self.stuck_from:
            self.released.wait()
        return Sample(core_mhz=self.reads)


def record(sensors, reads, monkeypatch):
    for name, value in (("_PERIOD_SECONDS", 1e-5), ("_MOST_SAMPLES", 16), ("_PATIENCE_SECONDS", 0.05)):
        monkeypatch.setattr(recorder, name, value)
    with Recorder(sensors) as recording:
        while sensors.reads < reads:
            time.sleep(0.001)
    return recording


def test_a_long_recording_stays_small_and_leaves_the_warm_up_out(monkeypatch):
    recording = record(Counting(), 60, monkeypatch)
    assert len(recording._samples) <= 16
    assert recording.last(0).core_mhz > 55 > recording.last(1000).core_mhz


def test_a_sensor_that_hangs_holds_nothing_up(monkeypatch):
    sensors = Counting(stuck_from=4)
    assert record(sensors, 4, monkeypatch).last(1000).core_mhz == 2
    sensors.released.set()
