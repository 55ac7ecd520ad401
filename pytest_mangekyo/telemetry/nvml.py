"""NVIDIA cards, through nvidia-ml-py."""

import contextlib
import uuid
from typing import Any

from ..info import DeviceInfo
from .sample import LANE_RATES, PcieLink, Ratings, Sample

_CORE_CLOCK, _MEMORY_CLOCK, _CORE_TEMPERATURE = 1, 2, 0
#: nvmlClocksEventReasons. Idling and the display's needs are left out, since neither holds work back.
_THROTTLES = {
    0x02: "a clock setting",
    0x04: "the power cap",
    0x08: "a hardware slowdown",
    0x10: "sync boost",
    0x20: "heat",
    0x40: "heat",
    0x80: "the power brake",
}


def find(device: DeviceInfo) -> "Nvml | None":
    try:
        import pynvml
    except ImportError:
        return None
    searches = [(pynvml.nvmlDeviceGetHandleByUUID, f"GPU-{uuid.UUID(device.uuid)}")]
    searches += [(pynvml.nvmlDeviceGetHandleByPciBusId, device.pci)] if device.pci else []
    for search, key in searches:
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            return Nvml(pynvml, search(key))
    return None


class Nvml:
    source = "NVML"

    def __init__(self, library: Any, card: Any) -> None:
        self._library, self._card = library, card
        self.ratings = Ratings(
            cores=self._get("NumGpuCores"),
            bus_bits=self._get("MemoryBusWidth"),
            core_mhz=self._get("MaxClockInfo", _CORE_CLOCK),
            memory_mhz=self._get("MaxClockInfo", _MEMORY_CLOCK),
        )
        # Beside a Grace CPU, system memory comes over a link that is far faster than the PCIe one reported.
        self._uses_pcie = not getattr(self._get("C2cModeInfoV1"), "isC2cEnabled", False)

    def read(self) -> Sample:
        milliwatts, millijoules = self._get("PowerUsage"), self._get("TotalEnergyConsumption")
        generation, lanes = self._get("CurrPcieLinkGeneration"), self._get("CurrPcieLinkWidth")
        has_link = self._uses_pcie and lanes and generation in range(1, len(LANE_RATES) + 1)
        reasons = self._get("CurrentClocksEventReasons") or self._get("CurrentClocksThrottleReasons") or 0
        return Sample(
            core_mhz=self._get("ClockInfo", _CORE_CLOCK),
            memory_mhz=self._get("ClockInfo", _MEMORY_CLOCK),
            celsius=self._get("Temperature", _CORE_TEMPERATURE),
            watts=milliwatts and milliwatts / 1e3,
            joules=millijoules and millijoules / 1e3,
            link=PcieLink(generation, lanes) if has_link else None,
            throttles=frozenset(cause for bit, cause in _THROTTLES.items() if reasons & bit),
        )

    def _get(self, what: str, *args: int) -> Any:
        """None where the card, the driver or this version of the library has no answer."""
        try:
            return getattr(self._library, f"nvmlDeviceGet{what}")(self._card, *args)
        except (self._library.NVMLError, AttributeError):
            return None
