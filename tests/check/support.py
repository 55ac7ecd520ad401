"""A written PCI bus, and a check of recorded cards that needs no device."""

from dataclasses import replace

from pytest_mangekyo.measure.key import ScoreKey
from pytest_mangekyo.measure.record import LimitShare, ScoreRecord, Sensed
from pytest_mangekyo.measure.times import times_of
from pytest_mangekyo.qualify.measures import MEASURES
from pytest_mangekyo.telemetry.limits import limit_of
from pytest_mangekyo.telemetry.recorder import sensors_of
from pytest_mangekyo.telemetry.sample import LANE_RATES
from pytest_mangekyo.telemetry.summary import summed_up

MODEL = "NVIDIA H100 80GB HBM3"
#: As that model scored.
HEALTHY_ON_CUDA = {"fp16": 133_467, "fp16 matrix": 885_370}
HEALTHY = {
    "fp32": 66_495,
    "fp64": 33_468,
    "fp16 matrix": 655_193,
    "memory read": 3_226,
    "memory write": 3_122,
    "upload": 41.69,
    "download": 52.12,
}
_LIMITS = {"fp32": "fp32", "memory read": "memory", "memory write": "memory"}


def address(number):
    return f"0000:{0x1A + number:02x}:00.0"


def write_files(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")


def _link_files(which, link):
    speed = f"{LANE_RATES[link[0] - 1]} GT/s PCIe"
    return {f"{which}_link_speed": speed, f"{which}_link_width": link[1]}


def plug(root, place, *, vendor="0x10de", driver="nvidia", card=(5, 16), slot=(5, 16), link=None, switch=False):
    """As Linux shows a card. One with a `switch` of its own has two more ports, whose inner link is always full."""
    folder = root / f"sys/devices/pci0000:00/0000:00:{place[5:7]}.1"
    write_files(folder, vendor="0x1022", **_link_files("max", slot))
    trained = link or tuple(map(min, card, slot))
    for name in ("0000:f0:00.0", "0000:f1:00.0") * switch + (place,):
        folder /= name
        write_files(folder, vendor=vendor, **_link_files("max", card), **_link_files("current", trained))
        trained = card
    write_files(folder, **{"class": "0x030200"})
    if driver:
        (folder / "driver").symlink_to(f"../../bus/pci/drivers/{driver}")
    write_files(root / "sys/bus/pci/devices")
    (root / "sys/bus/pci/devices" / place).symlink_to(folder)
    write_files(root / "proc/driver/nvidia/gpus" / place, information=f"Device Minor: \t {int(place[5:7], 16)}")
    return folder


def scored(device, name, value, *, seconds=0.3, **sensed):
    """With what the device's sensors say at this moment, but for `sensed`."""
    telemetry = limit = None
    if sensors := sensors_of(device):
        seen = summed_up(sensors, [(0, sensors.read()), (seconds, sensors.read())])
        figures = (seen.core_mhz, seen.memory_mhz, seen.celsius, seen.watts, seen.throttled)
        telemetry = Sensed(seen.source, *figures, seen.link and str(seen.link), rivals=seen.rivals)
        telemetry = replace(telemetry, **sensed)
        if most := limit_of(_LIMITS.get(name, ""), seen):
            limit = LimitShare(name=most.name, value=most.value, share=value / most.value)
    return ScoreRecord(
        key=ScoreKey(text=name, title="check_any_v1", workload="check_any", name=name, device=device.id),
        times=times_of([1, 1], "median"),
        score=value,
        api=device.api,
        unit=MEASURES.get(name, "GFLOP/s"),
        telemetry=telemetry,
        limit=limit,
    )
