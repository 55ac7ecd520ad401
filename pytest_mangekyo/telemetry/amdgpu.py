"""AMD cards on Linux, through the amdgpu driver's files in sysfs."""

import re
from pathlib import Path

from ..info import DeviceInfo
from .pci import read
from .sample import LANE_RATES, PcieLink, Ratings, Sample
from .vitals import CORRECTED, REPLAYS, UNCORRECTED, Vitals, is_lowered

PCI_DEVICES = Path("/sys/bus/pci/devices")
#: These files name no throttle reasons, so a figure this near its cap is taken for one.
_NEAR_CAP = 0.98
_LEVEL = re.compile(r"(\d+)\s*mhz", re.IGNORECASE)
_CURRENT_LINK = re.compile(r"(\d+(?:\.\d+)?)GT/s, x(\d+).*\*")


def find(device: DeviceInfo) -> "Amdgpu | None":
    if not device.pci:
        return None
    card = PCI_DEVICES / device.pci
    monitors = (folder for folder in card.glob("hwmon/hwmon*") if read(folder / "name").strip() == "amdgpu")
    return next((Amdgpu(card, monitor, "Radeon" in device.name) for monitor in monitors), None)


class Amdgpu:
    source = "amdgpu"

    def __init__(self, card: Path, monitor: Path, is_desktop: bool) -> None:
        self._card, self._monitor = card, monitor
        # sysfs has neither the core count nor the bus width.
        self.ratings = Ratings(
            core_mhz=self._top_level("pp_dpm_sclk"),
            memory_mhz=self._top_level("pp_dpm_mclk"),
            boosts_freely=is_desktop and not is_lowered(*self._power_limits()),
        )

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

    def vitals(self) -> Vitals:
        errors = dict(re.findall(r"(ce|ue): (\d{1,20})", read(self._card / "ras/umc_err_count")))
        replays = self._figure("pcie_replay_count", 1, self._card)
        counters = {CORRECTED: errors.get("ce"), UNCORRECTED: errors.get("ue"), REPLAYS: replays}
        limit, default = self._power_limits()
        return Vitals(
            source=self.source,
            serial=read(self._card / "serial_number").strip() or read(self._card / "unique_id").strip() or None,
            vbios=read(self._card / "vbios_version").strip() or None,
            top_mhz=self.ratings.core_mhz,
            boosts_freely=self.ratings.boosts_freely,
            power_limit=limit,
            default_power_limit=default,
            busy=self._figure("gpu_busy_percent", 100, self._card),
            counters={name: int(count) for name, count in counters.items() if count is not None},
            link=self._link(),
        )

    def _power_limits(self) -> tuple[float | None, float | None]:
        return self._figure("power1_cap", 1e6), self._figure("power1_cap_default", 1e6)

    def _figure(self, name: str, divisor: float, folder: Path | None = None) -> float | None:
        text = read((folder or self._monitor) / name).strip()
        return int(text) / divisor if re.fullmatch(r"-?\d{1,20}", text) else None

    def _top_level(self, name: str) -> float | None:
        return max(map(float, _LEVEL.findall(read(self._card / name))), default=None)

    def _link(self) -> PcieLink | None:
        # Not current_link_speed, which on these cards is the link to their own internal bridge.
        found = _CURRENT_LINK.search(read(self._card / "pp_dpm_pcie"))
        if not found or float(found[1]) not in LANE_RATES or not int(found[2]):
            return None
        return PcieLink(LANE_RATES.index(float(found[1])) + 1, int(found[2]))
