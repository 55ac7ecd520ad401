"""NVIDIA cards, through nvidia-ml-py."""

import contextlib
import math
import time
import uuid
from typing import Any

from ..info import DeviceInfo
from .rivals import rivals
from .sample import LANE_RATES, PcieLink, Ratings, Sample
from .vitals import CORRECTED, REMAPPED, REPLAYS, UNCORRECTED, Vitals, is_lowered

_CORE_CLOCK, _MEMORY_CLOCK, _CORE_TEMPERATURE = 1, 2, 0
_CORRECTED, _UNCORRECTED, _SINCE_LOADING = 0, 1, 0
#: nvmlBrandType: Quadro, GeForce and Titan, and their RTX kinds.
_DESKTOP_BRANDS = (1, 5, 6, 12, 13, 15, 16)
#: Listing the processes takes a lock in the driver, which a submission may then have to wait for.
_RIVALS_SECONDS = 0.5
_BUSY_PERCENT = 10
#: A program that only lists the cards appears on each of them, with a few MiB.
_LEAST_DRAWING_BYTES = 16 << 20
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
    searches = [(pynvml.nvmlDeviceGetHandleByUUID, f"GPU-{uuid.UUID(device.uuid)}")] if device.uuid else []
    searches += [(pynvml.nvmlDeviceGetHandleByPciBusId, device.pci)] if device.pci else []
    for search, key in searches:
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            return Nvml(pynvml, search(key))
    return None


def problem() -> str:
    """Why `find` has found nothing for one of NVIDIA's cards."""
    try:
        import pynvml
    except ImportError:
        return "nvidia-ml-py is not installed"
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return f"NVML did not start: {error}"
    return "NVML does not list the card"


def addresses() -> list[str]:
    """Of the cards that the driver lets this process see."""
    try:
        import pynvml
    except ImportError:
        return []
    found = []
    with contextlib.suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with contextlib.suppress(pynvml.NVMLError):
                place = pynvml.nvmlDeviceGetPciInfo(pynvml.nvmlDeviceGetHandleByIndex(index))
                found.append(f"{place.domain:04x}:{place.bus:02x}:{place.device:02x}.0")
    return found


class Nvml:
    source = "NVML"

    def __init__(self, library: Any, card: Any) -> None:
        self._library, self._card = library, card
        self._is_desktop = self._get("Brand") in _DESKTOP_BRANDS or "GeForce" in (self._get("Name") or "")
        self._listed_at = -math.inf
        self._listed: tuple[str, ...] = ()
        self.ratings = Ratings(
            cores=self._get("NumGpuCores"),
            bus_bits=self._get("MemoryBusWidth"),
            core_mhz=self._get("MaxClockInfo", _CORE_CLOCK),
            memory_mhz=self._get("MaxClockInfo", _MEMORY_CLOCK),
            boosts_freely=self._is_desktop and not is_lowered(*self._power_limits()),
        )
        # Beside a Grace CPU, system memory comes over a link that is far faster than the PCIe one reported.
        self._uses_pcie = not getattr(self._get("C2cModeInfoV1"), "isC2cEnabled", False)

    def read(self) -> Sample:
        milliwatts, millijoules = self._get("PowerUsage"), self._get("TotalEnergyConsumption")
        if time.monotonic() - self._listed_at >= _RIVALS_SECONDS:
            self._listed_at, self._listed = time.monotonic(), tuple(self._rivals(is_open=True) or ())
        reasons = self._reasons() or 0
        return Sample(
            core_mhz=self._get("ClockInfo", _CORE_CLOCK),
            memory_mhz=self._get("ClockInfo", _MEMORY_CLOCK),
            celsius=self._get("Temperature", _CORE_TEMPERATURE),
            watts=milliwatts and milliwatts / 1e3,
            joules=millijoules and millijoules / 1e3,
            link=self._link("CurrPcieLinkGeneration", "CurrPcieLinkWidth"),
            throttles=frozenset(cause for bit, cause in _THROTTLES.items() if reasons & bit),
            rivals=self._listed,
        )

    def vitals(self) -> Vitals:
        rows, load, ecc = self._get("RemappedRows"), self._get("UtilizationRates"), self._get("EccMode")
        counters = {
            CORRECTED: self._get("TotalEccErrors", _CORRECTED, _SINCE_LOADING),
            UNCORRECTED: self._get("TotalEccErrors", _UNCORRECTED, _SINCE_LOADING),
            REMAPPED: rows and rows[0] + rows[1],
            REPLAYS: self._get("PcieReplayCounter") if self._uses_pcie else None,
        }
        limit, default = self._power_limits()
        shared_link = self._link("MaxPcieLinkGeneration", "MaxPcieLinkWidth")
        return Vitals(
            source=self.source,
            serial=self._get("Serial") or None,
            vbios=self._get("VbiosVersion") or None,
            top_mhz=self.ratings.core_mhz,
            boosts_freely=self.ratings.boosts_freely,
            tells_throttling=self._reasons() is not None,
            power_limit=limit,
            default_power_limit=default,
            busy=load and load.gpu / 100,
            rivals=self._rivals(is_open=False),
            counters={name: count for name, count in counters.items() if count is not None},
            # Cards before Ampere retire whole pages instead.
            remap_pending=bool(rows[2] if rows else self._get("RetiredPagesPendingStatus")),
            remap_failed=bool(rows and rows[3]),
            ecc_off=bool(ecc) and not ecc[0],
            link=self._link("CurrPcieLinkGeneration", "CurrPcieLinkWidth"),
            # NVML has no width for the card alone.
            card_link=self._link("GpuMaxPcieLinkGeneration", "MaxPcieLinkWidth") or shared_link,
            shared_link=shared_link,
            uses_pcie=self._uses_pcie,
        )

    def _reasons(self) -> int | None:
        """Older drivers have only the second name."""
        reasons = self._get("CurrentClocksEventReasons")
        return self._get("CurrentClocksThrottleReasons") if reasons is None else reasons

    def _link(self, generation_query: str, lanes_query: str) -> PcieLink | None:
        generation, lanes = self._get(generation_query), self._get(lanes_query)
        is_known = self._uses_pcie and lanes and generation in range(1, len(LANE_RATES) + 1)
        return PcieLink(generation, lanes) if is_known else None

    def _power_limits(self) -> tuple[float | None, float | None]:
        limit, default = self._get("EnforcedPowerLimit"), self._get("PowerManagementDefaultLimit")
        return limit and limit / 1e3, default and default / 1e3

    def _rivals(self, *, is_open: bool) -> list[str] | None:
        if (computing := self._get("ComputeRunningProcesses")) is None:
            return None
        drawing = self._get("GraphicsRunningProcesses") or []
        if is_open and len(computing) <= 1 and [each.pid for each in drawing] == [each.pid for each in computing]:
            return []
        loads = self._get("ProcessUtilization", int(1e6 * (time.time() - 1))) if drawing else None
        busy = {load.pid for load in loads or () if load.smUtil >= _BUSY_PERCENT}
        # Windows does not tell how much memory a process has.
        sized = (each for each in drawing if each.usedGpuMemory is not None)
        onlookers = {each.pid for each in sized if each.usedGpuMemory < _LEAST_DRAWING_BYTES} - busy
        return rivals(
            (each.pid for each in computing if each.pid not in onlookers),
            (each.pid for each in drawing),
            busy,
            is_desktop=self._is_desktop,
            is_open=is_open,
        )

    def _get(self, what: str, *args: int) -> Any:
        """None where the card, the driver or this version of the library has no answer."""
        try:
            answer = getattr(self._library, f"nvmlDeviceGet{what}")(self._card, *args)
        except (self._library.NVMLError, AttributeError):
            return None
        # The older `pynvml` package installs a module of the same name, which gives bytes.
        return answer.decode(errors="replace") if isinstance(answer, bytes) else answer
