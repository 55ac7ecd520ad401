"""Puts recorded answers behind the getters of the real NVML binding, which still checks names and arguments."""

import inspect
import os
from types import SimpleNamespace

import psutil
import pynvml

#: The ratings, the clocks and the link are as an H100 answered under load. The rest follow nvml.h.
H100 = {
    "Name": "NVIDIA H100 80GB HBM3",
    "Brand": pynvml.NVML_BRAND_NVIDIA,
    "Serial": "1650000000001",
    "VbiosVersion": "96.00.74.00.01",
    "NumGpuCores": 16896,
    "MemoryBusWidth": 5120,
    "MaxClockInfo": {"by": {pynvml.NVML_CLOCK_SM: 1980, pynvml.NVML_CLOCK_MEM: 2619}},
    "ClockInfo": {"by": {pynvml.NVML_CLOCK_SM: 1980, pynvml.NVML_CLOCK_MEM: 2619}},
    "Temperature": 47,
    "PowerUsage": 344_768,
    "EnforcedPowerLimit": 700_000,
    "PowerManagementDefaultLimit": 700_000,
    "CurrentClocksEventReasons": 0,
    "CurrPcieLinkGeneration": 5,
    "CurrPcieLinkWidth": 16,
    "MaxPcieLinkGeneration": 5,
    "GpuMaxPcieLinkGeneration": 5,
    "MaxPcieLinkWidth": 16,
    "PcieReplayCounter": 0,
    "EccMode": [1, 1],
    "TotalEccErrors": 0,
    "RemappedRows": [0, 0, 0, 0],
    "UtilizationRates": {"gpu": 0, "memory": 0},
    "ComputeRunningProcesses": [],
    "GraphicsRunningProcesses": [],
}


def ecc_errors(corrected=0, uncorrected=0):
    counts = {
        pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED: corrected,
        pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED: uncorrected,
    }
    return {"by": {kind: {"by": {pynvml.NVML_VOLATILE_ECC: count}} for kind, count in counts.items()}}


def process(pid, mib=500):
    return {"pid": pid, "usedGpuMemory": mib and mib << 20}


def _as_given(answer, arguments):
    """Under "by", an answer depends on the next argument. Any other dict is a struct."""
    if isinstance(answer, list):
        return [_as_given(each, arguments) for each in answer]
    if isinstance(answer, dict) and "by" in answer:
        return _as_given({int(key): each for key, each in answer["by"].items()}[arguments[0]], arguments[1:])
    return SimpleNamespace(**answer) if isinstance(answer, dict) else answer


def install(cards, put=setattr, *, lists_children=False):
    """`cards` has the answers of each card by its address, and may change. What is None is not supported."""

    def own(what, address, *arguments):
        if (answer := cards[address].get(what)) is None:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        if lists_children and what.endswith("RunningProcesses"):
            answer = [*answer, *(process(child.pid) for child in psutil.Process(os.getpid()).children())]
        return _as_given(answer, arguments)

    def by_address(address):
        if address not in cards:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return address

    special = {
        "Count": lambda: len(cards),
        "HandleByIndex": lambda index: list(cards)[index],
        "HandleByUUID": by_address,
        "HandleByPciBusId": by_address,
        "PciInfo": lambda address: SimpleNamespace(domain=0, bus=int(address[5:7], 16), device=0),
    }

    def getter(what, real):
        def get(*arguments):
            inspect.signature(real).bind(*arguments)
            return special[what](*arguments) if what in special else own(what, *arguments)

        return get

    for name, real in list(vars(pynvml).items()):
        if name.startswith("nvmlDeviceGet"):
            put(pynvml, name, getter(name.removeprefix("nvmlDeviceGet"), real))
        elif name.startswith("nvmlDevice"):
            put(pynvml, name, None)
    put(pynvml, "nvmlInit", lambda: None)
