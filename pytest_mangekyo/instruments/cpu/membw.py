"""cpu_membw: the whole sweep, summed up in Mangekyo's keys."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from ...measure.schedule import Progress
from ...process.system import available_system_bytes
from . import levels, paging, plan
from .levels import MEMORY, Curve, Level
from .native import NativeProgram
from .outcome import CpuOutcome, Notify, pooled, restriction_keys, throttled
from .sweep import LATENCY, SAMPLES, WARMUP_SAMPLES, Swept, sweep
from .threads import PinnedThreads
from .topology import Core, Topology, reference_core, sharers

_KERNELS = ("read", "write", "copy")
_STREAMING = {"write_nt": "writeStream", "copy_nt": "copyStream", "zero": "zeroFill"}
_NO_STORAGE = {"storageMeasured": 0, "storageBacking": ""} | {
    f"storage{name}": 0
    for name in ("OnPagingDrive", "DirectIo", "FileMiB", "SeqReadMBps", "SeqWriteMBps", "RandReadMBps", "RandWriteMBps")
}


def measure(
    program: NativeProgram, topology: Topology, ceiling: int, sample_seconds: float, by_curve: bool, notify: Notify
) -> CpuOutcome:
    modes = plan.modes(topology, ceiling, available_system_bytes())
    swept: list[Swept] = []
    unpinned: dict[int, str] = {}
    for mode in modes:
        with PinnedThreads(program, mode.processors, topology.pins) as team:
            swept.append(sweep(team, mode, sample_seconds, notify))
            if mode is modes[0]:
                notify(Progress("mapping pages"))
                pages = paging.measure(team, min(paging.REGION_BYTES, mode.sizes[-1]))
        unpinned |= team.unpinned
    curves = {each.mode.name: _curves(each) for each in swept}
    found = {}
    for mode in modes:
        capacities = {} if by_curve else mode.capacities
        found[mode.name] = levels.find(
            curves[mode.name]["read"], capacities, len(mode.processors), program.target.is_arm
        )
    last = modes[-1]
    memory = next((level for level in found[last.name] if level.name == MEMORY), None)
    scored = [size for size in last.sizes if memory.holds(size >> 10)] if memory else last.sizes[-1:]
    who = "all_core" if len(last.processors) > 1 else "single_thread"
    details = {
        "score": f"{who}_{MEMORY if memory else 'largest'}_read",
        "vector": program.target.vector_name,
        "vectorBytes": program.target.vector_bits // 8,
        **_topology_keys(topology, bool(unpinned), by_curve),
        **{key: value for name in found for key, value in _level_keys(name, found[name], curves[name]).items()},
        **pages,
        **_NO_STORAGE,
        "maxDatasetMiB": modes[0].sizes[-1] >> 20,
        "warmupRuns": WARMUP_SAMPLES,
        "measuredRuns": SAMPLES,
        "sampleMs": f"{sample_seconds * 1e3:g}",
        "remeasuredPoints": sum(each.remeasured for each in swept),
        "aggregation": "median",
        "timing": "wall_clock",
    }
    doubts = [
        *(f"a thread could not be held to processor {processor}: {why}" for processor, why in unpinned.items()),
        throttled(topology, len(last.processors)),
        "free memory lowered the largest data set" * any(mode.is_lowered for mode in modes),
        "levels read off the curve" * by_curve,
        "the memory plateau has not settled" * (not memory or not memory.settled),
    ]
    return CpuOutcome(
        rates=pooled((swept[-1].points["read"][size] for size in scored), statistics.median),
        details=details,
        programs={"memory": program.digest},
        info={"vector": program.target.vector_name} | _one_thread(found["single"], curves["single"]),
        curves={f"{name}_{kernel}": curve for name in curves for kernel, curve in curves[name].items()},
        preview=next(filter(None, doubts), None),
    )


def _curves(swept: Swept) -> dict[str, list[tuple[int, float]]]:
    """GB/s, or nanoseconds a load, over KiB. Mangekyo's curves are there even when they were not measured."""
    curves: dict[str, list[tuple[int, float]]] = {kernel: [] for kernel in (*_KERNELS, *_STREAMING)}
    for kernel, points in swept.points.items():
        medians = {size >> 10: statistics.median(samples) / 1e9 for size, samples in points.items()}
        curves[kernel] = [(size, 1 / rate if kernel == LATENCY else rate) for size, rate in medians.items()]
    return curves


def _topology_keys(topology: Topology, has_failed_pin: bool, by_curve: bool) -> dict[str, Any]:
    def cache_keys(members: Sequence[Core]) -> dict[str, Any]:
        caches = reference_core(members).caches
        keys: dict[str, Any] = {"Source": "curve" if by_curve or not caches else topology.source.split("+")[-1].lower()}
        for cache in caches:
            keys[f"L{cache.level}KiB"] = cache.bytes >> 10
            keys[f"L{cache.level}SharedCores"] = sharers(cache, topology.cores)
        return keys

    classes = topology.classes
    keys = {
        "physicalCores": len(topology.cores),
        "logicalProcessors": len(topology.processors),
        **restriction_keys(topology),
        "allCoreThreads": len(topology.cores),
        "affinity": "failed" if has_failed_pin else "strict" if topology.pins else topology.affinity,
        **{f"cache{key}": value for key, value in cache_keys(next(iter(classes.values()))).items()},
        "coreClasses": len(classes),
    }
    for rank, (name, members) in enumerate(classes.items()):
        keys |= {f"class{rank}Name": name, f"class{rank}Cores": len(members)}
        keys |= {f"class{rank}Cache{key}": value for key, value in cache_keys(members).items()}
    return keys


def _level_keys(mode: str, found: Sequence[Level], curves: Mapping[str, Curve]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for level in found:
        own: dict[str, Any] = dict(zip(("capacityLowKiB", "capacityHighKiB"), level.capacity or (), strict=False))
        own |= {kernel: round(level.median(curves[kernel]) or 0.0, 1) for kernel in _KERNELS}
        own |= {"fromKiB": level.first, "toKiB": level.last}
        if level.name == MEMORY:
            own |= {key: round(level.median(curves[kernel]) or 0.0, 1) for kernel, key in _STREAMING.items()}
            own["settled"] = int(level.settled)
        if nanoseconds := level.median(curves.get(LATENCY, ())):
            own["latencyNs"] = round(nanoseconds, 2)
        keys |= {f"{mode}_{level.name}_{key}": value for key, value in own.items()}
    return keys


def _one_thread(found: Sequence[Level], curves: Mapping[str, Curve]) -> dict[str, str]:
    return {
        level.name + "*" * bool(level.capacity): (
            f"{level.median(curves['read']):.1f} GB/s {level.median(curves[LATENCY]):.1f} ns"
        )
        for level in found
    }
