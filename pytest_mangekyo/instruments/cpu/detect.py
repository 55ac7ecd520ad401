"""This machine's topology, and the device that its scores are filed under."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import find_spec

import psutil

from ... import host
from ...info import DeviceInfo, Limits
from . import sysfs
from .topology import Cache, Core, Topology


def topology() -> Topology:
    if hasattr(os, "sched_setaffinity"):
        return sysfs.read(os.sched_getaffinity(0))
    logical = psutil.cpu_count() or 1
    return unpinned(logical, psutil.cpu_count(logical=False) or logical, _sysctl() if sys.platform == "darwin" else {})


def _sysctl() -> dict[str, int]:
    with contextlib.suppress(OSError):
        told = subprocess.run(["/usr/sbin/sysctl", "hw"], capture_output=True, text=True).stdout
        return {name: int(value) for name, value in re.findall(r"^(\S+): (\d+)$", told, re.MULTILINE)}
    return {}


def unpinned(logical: int, physical: int, sysctl: Mapping[str, int]) -> Topology:
    """Where threads cannot be placed there is one class, and a busy thread is taken to get the fastest core."""
    fastest = "hw.perflevel0" if "hw.perflevel0.l1dcachesize" in sysctl else "hw"
    cores = []
    for number in range(physical):
        own = tuple(range(number, logical, physical))
        caches = []
        for level, name in enumerate(("l1d", "l2", "l3"), 1):
            if size := sysctl.get(f"{fastest}.{name}cachesize"):
                sharing = sysctl.get(f"{fastest}.cpusper{name}", logical if level == 3 else 1)
                width = max(1, sharing * physical // logical)
                first = number - number % width
                caches.append(Cache(level, size, frozenset(range(first, first + width)).union(own)))
        cores.append(Core(own, tuple(caches)))
    return Topology(tuple(cores), "Sysctl" if sysctl else "ProcessorCounts", False, logical, physical)


def device(found: Topology) -> DeviceInfo:
    """The id holds the count of processors, because virtual machines of every size share one name."""
    machine = host.machine()
    name = machine.cpu or f"{machine.model} {machine.architecture} CPU".strip()
    model = re.findall(r"[a-z0-9]+", re.sub(r"\([^()]*\)|@.*|\d+-core|\b(cpu|processor)\b", " ", name.lower()))
    device_id = "-".join([*model, f"{len(found.processors)}cpu", *[found.affinity] * (not found.pins)])
    return DeviceInfo(
        api="cpu",
        name=name,
        kind="cpu",
        driver="llvmlite",
        driver_version=version("llvmlite") if find_spec("llvmlite") else "",
        api_version=(0, 0, 0),
        uuid="",
        pci=None,
        translated=None,
        memory_bytes=machine.memory_bytes,
        subgroup_size=0,
        features=frozenset(),
        limits=Limits((0, 0, 0), (0, 0, 0), *[0] * 10),
        id=device_id,
    )
