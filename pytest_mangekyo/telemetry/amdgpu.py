"""AMD cards on Linux, through the amdgpu driver's files in sysfs."""

import re
from pathlib import Path

from ..info import DeviceInfo
from .sample import LANE_RATES, PcieLink, Ratings, Sample

PCI_DEVICES = Path("/sys/bus/pci/devices")
#: These files name no throttle reasons, so a figure this near its cap is taken for one.
_NEAR_CAP = 0.98
_LEVEL = re.compile(r"(\d+)\s*mhz", re.IGNORECASE)
_CURRENT_LINK = re.compile(r"(\d+(?:\.\d+)?)GT/s, x(\d+).*\*")


def find(device: DeviceInfo) -> "Amdgpu | None":
    if not device.pci:
        return None
    card = PCI_DEVICES / device.pci
    monitors = (folder for folder in card.glob("hwmon/hwmon*") if _text(folder / "name").strip() == "amdgpu")
    return next((Amdgpu(card, monitor) for monitor in monitors), None)


def _text(path: Path) -> str:
    """A file may be absent, or refuse to be read while the card sleeps."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


class Amdgpu:
    source = "amdgpu"

    def __init__(self, card: Path, monitor: Path) -> None:
        self._card, self._monitor = card, monitor
        # sysfs has neither the core count nor the bus width.
        self.ratings = Ratings(core_mhz=self._top_level("pp_dpm_sclk"), memory_mhz=self._top_level("pp_dpm_mclk"))

    def read(self) -> Sample:
        watts = self._figure("power1_average", 1e6) or self._figure("power1_input", 1e6)
        # The first sensor is at the chip's edge, and the second, where there is one, at its hottest point.
        sensor = "temp2" if self._figure("temp2_input", 1e3) else "temp1"
        celsius = self._figure(f"{sensor}_input", 1e3)
        caps = {
            "the power cap": (watts, self._figure("power1_cap", 1e6)),
            "heat": (celsius, self._figure(f"{sensor}_crit", 1e3)),
        }
        return Sample(
            core_mhz=self._figure("freq1_input", 1e6),
            memory_mhz=self._figure("freq2_input", 1e6),
            celsius=celsius,
            watts=watts,
            link=self._link(),
            throttles=frozenset(cause for cause, (now, cap) in caps.items() if now and cap and now >= _NEAR_CAP * cap),
        )

    def _figure(self, name: str, divisor: float) -> float | None:
        text = _text(self._monitor / name).strip()
        return int(text) / divisor if re.fullmatch(r"-?\d{1,20}", text) else None

    def _top_level(self, name: str) -> float | None:
        return max(map(float, _LEVEL.findall(_text(self._card / name))), default=None)

    def _link(self) -> PcieLink | None:
        # Not current_link_speed, which on these cards is the link to their own internal bridge.
        found = _CURRENT_LINK.search(_text(self._card / "pp_dpm_pcie"))
        if not found or float(found[1]) not in LANE_RATES or not int(found[2]):
            return None
        return PcieLink(LANE_RATES.index(float(found[1])) + 1, int(found[2]))
