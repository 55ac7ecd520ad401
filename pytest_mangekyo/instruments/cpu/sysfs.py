"""The topology as Linux tells it. What is missing or garbled counts as not told."""

import contextlib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from .topology import Cache, Core, Topology

_CPUS = "sys/devices/system/cpu"
#: Favoured cores of one kind differ by about 5%, and two kinds by 12% or more.
_CLASS_WITHIN = 1.10
_MOST_PROCESSORS = 1 << 16
_SIZE_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text("utf-8-sig", errors="replace").strip().lower()
    return ""


def _number(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0


def processor_list(text: str) -> frozenset[int]:
    """From the likes of "0-3,8"."""
    found: set[int] = set()
    for part in re.sub(r"\s", "", text).split(","):
        if not (span := re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)):
            return frozenset()
        found.update(range(int(span[1]), min(int(span[2] or span[1]) + 1, _MOST_PROCESSORS)))
    return frozenset(found)


def _caches(folder: Path, siblings: frozenset[int]) -> tuple[Cache, ...]:
    found = {}
    for index in sorted(folder.glob("cache/index*")):
        size = re.fullmatch(r"([0-9]{1,12})\s*([kmg]?)(?:i?b)?", _text(index / "size"))
        level = _number(_text(index / "level"))
        if level and size and int(size[1]) and _text(index / "type") != "instruction":
            shared = processor_list(_text(index / "shared_cpu_list")) | siblings
            found[level] = Cache(level, int(size[1]) * _SIZE_UNITS[size[2]], shared)
    return tuple(found[level] for level in sorted(found))


def _ranked(cores: list[Core], root: Path) -> tuple[Core, ...]:
    """By Intel's own word on which cores are small, and then by capacity or else top frequency."""
    small = processor_list(_text(root / "sys/devices/cpu_atom/cpus"))
    speeds = [1] * len(cores)
    for name in ("cpu_capacity", "cpufreq/cpuinfo_max_freq"):
        told = [_number(_text(root / _CPUS / f"cpu{core.processors[0]}" / name)) for core in cores]
        # x86 kernels give every core the same capacity unless they schedule by it.
        if all(told) and len(set(told)) > 1:
            speeds = told
            break
    kinds = [(core.processors[0] in small, -speed) for core, speed in zip(cores, speeds, strict=True)]
    leaders: list[tuple[bool, int]] = []
    ranks = {}
    for is_small, slowness in sorted(set(kinds)):
        if not leaders or is_small != leaders[-1][0] or leaders[-1][1] / slowness > _CLASS_WITHIN:
            leaders.append((is_small, slowness))
        ranks[is_small, slowness] = len(leaders) - 1
    return tuple(replace(core, rank=ranks[kind]) for core, kind in zip(cores, kinds, strict=True))


def _quotas(root: Path) -> Iterator[float]:
    """Of this process's group and each above it, under cgroup versions 2 and 1."""
    groups = {PurePosixPath("/")}
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8-sig", errors="replace").splitlines():
            controllers, _, path = line.strip().partition(":")[2].partition(":")
            if path.startswith("/") and (not controllers or "cpu" in controllers.split(",")):
                groups |= {PurePosixPath(path), *PurePosixPath(path).parents}
    for group in groups:
        new, old = (root / "sys/fs/cgroup" / mount / str(group).lstrip("/") for mount in ("", "cpu"))
        for told in (_text(new / "cpu.max").split(), [_text(old / f"cpu.cfs_{x}_us") for x in ("quota", "period")]):
            if len(told) == 2 and all(map(_number, told)):
                yield int(told[0]) / int(told[1])


def read(allowed: Collection[int], root: Path = Path("/")) -> Topology:
    present = processor_list(_text(root / _CPUS / "present")) | set(allowed)
    # A virtual machine lists as present the processors that could be plugged in.
    online = processor_list(_text(root / _CPUS / "online")) or present
    cores, system_cores = [], 0
    waiting = set(online) | set(allowed)
    system_processors = len(waiting)
    while waiting:
        folder = root / _CPUS / f"cpu{min(waiting)}"
        siblings = processor_list(_text(folder / "topology/thread_siblings_list")) & waiting | {min(waiting)}
        waiting -= siblings
        system_cores += 1
        if ours := sorted(siblings.intersection(allowed)):
            cores.append(Core(tuple(ours), _caches(folder, siblings)))
    quota = min(_quotas(root), default=None)
    return Topology(_ranked(cores, root), "LinuxAllowedCpuSet+Sysfs", True, system_processors, system_cores, quota)
