"""The CPU_* and CPUMEM_* records."""

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...instruments.cpu import detect
from ...measure.record import ScoreRecord
from ..results.encoding import to_entry
from .lines import KIB, MIB, in_bytes, line

_KERNELS = ("read", "write", "copy", "write_nt", "copy_nt", "zero")


def of_error(reason: str) -> str:
    return line("CPU_ERROR", message=re.sub(r"^[\w.]+Error: ", "", reason))


def _name(record: ScoreRecord) -> str:
    return re.sub(r"[\t\r\n=]", "_", record.device_name)


def _whole_machine(details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "system_logical_count": details.get("systemLogicalProcessors"),
        "system_physical_count": details.get("systemPhysicalCores"),
    }


def _places() -> dict[int, dict[str, Any]]:
    """Where each processor lies."""
    topology = detect.topology()
    classes = {core: name for name, cores in topology.classes.items() for core in cores}
    return {
        processor: {
            "logical_index": processor,
            "physical_core": number,
            "smt_index": thread,
            "smt_width": len(core.processors),
            "core_class": classes[core],
        }
        for number, core in enumerate(topology.cores)
        for thread, processor in enumerate(core.processors)
    }


def of_mixed(scores: Sequence[ScoreRecord]) -> Iterator[str]:
    first, places = scores[0], dict(sorted(_places().items()))
    yield line(
        "CPU_META",
        workload_version=first.contract,
        name=_name(first),
        logical_count=first.details["logicalProcessors"],
        physical_count=first.details["physicalCores"],
        topology_source=first.details["topologySource"],
        affinity_capability=first.details["affinityCapability"],
        **_whole_machine(first.details),
    )
    yield from (line("CPU_TOPOLOGY", core_index=index, **place) for index, place in enumerate(places.values()))
    for score in scores:
        yield from _mixed_results(score, to_entry(score)["workloadVersion"], places)


def _mixed_results(record: ScoreRecord, version: str, places: dict[int, dict[str, Any]]) -> Iterator[str]:
    details = record.details
    contract = {"workload_version": version, "score_contract": record.kind, "aggregation": "median"}
    count = details["logicalProcessors"]
    schedule = {"requested_seconds": float(details["totalMeasureSeconds"]), "round_count": details["rounds"]}
    ending = {"unit": record.unit, **schedule, "checksum_role": details["checksumRole"]}
    if "perCore" not in details:
        threads = {"core_count": count, "thread_count": details["threads"], "pinned_threads": details["pinnedThreads"]}
        result = {"affinity": details["affinityMode"], "valid": True, "score": f"{record.score:.6f}"}
        yield line("CPU_RESULT", kind="multi", mode="multi", **contract, **threads, **result, **ending)
        for worker, rate in enumerate(details["workerScores"].split(",")):
            yield line("CPU_MULTI_WORKER", worker=worker, score=rate)
        return
    cores = dict(pair.split(":") for pair in details["perCore"].split(","))
    for index, (processor, rate) in enumerate(cores.items()):
        where = {"core_index": index, "core_count": count, **places[int(processor)]}
        result = {"affinity": details["affinityModes"], "valid": True, "score": rate}
        yield line("CPU_RESULT", kind="core", mode="per-core", **contract, **where, **result, **ending)
    yield line(
        "CPU_RESULT",
        kind="summary",
        mode="per-core",
        **contract | {"aggregation": details["aggregation"]},
        core_count=count,
        completed=len(cores),
        # A processor that cannot be held fails the case, which then has no score.
        invalid_count=0,
        valid=True,
        average_score=f"{record.score:.6f}",
        min_score=min(cores.values(), key=float),
        max_score=max(cores.values(), key=float),
        **ending | {"requested_seconds": None},
    )


def of_sweep(record: ScoreRecord, storage: ScoreRecord | None) -> Iterator[str]:
    found, curves = record.details, record.curves
    yield line(
        "CPUMEM_META",
        name=_name(record),
        vector=found["vector"],
        vector_bytes=found["vectorBytes"],
        physical_count=found["physicalCores"],
        logical_count=found["logicalProcessors"],
        all_threads=found["allCoreThreads"],
        class_count=found["coreClasses"],
        cache_source=found["cacheSource"],
        **_whole_machine(found),
    )
    modes = [f"single_{rank}" if rank else "single" for rank in range(found["coreClasses"])]
    for rank, mode in enumerate(modes):
        yield from _class(rank, mode, found)
    for mode in (*modes, "all"):
        threads = found["allCoreThreads"] if mode == "all" else 1
        for kernel in _KERNELS:
            for kib, rate in curves.get(f"{mode}_{kernel}", ()):
                point = {"block_bytes": in_bytes(kib, KIB), "threads": threads, "median_gbps": float(rate)}
                yield line("CPUMEM_POINT", mode=mode, kernel=kernel, **point)
    for key in found:
        if level := re.fullmatch(r"(all|single(?:_\d+)?)_(\w+)_fromKiB", key):
            yield _level(level[1], level[2], found, curves)
    yield line(
        "CPUMEM_PAGEFAULT",
        measured=found["pageFaultMeasured"],
        page_bytes=found["pageBytes"],
        gbps=float(found["pageFaultGBps"]),
        ns_per_page=found["pageFaultNsPerPage"],
        transparent_huge_pages=found["transparentHugePages"],
    )
    yield _storage(storage)
    yield line(
        "CPUMEM_DONE",
        affinity=found["affinity"],
        remeasured_points=found["remeasuredPoints"],
        duration_sec=record.wall_seconds,
    )


def _class(rank: int, mode: str, found: Mapping[str, Any]) -> Iterator[str]:
    own = {key.removeprefix(f"class{rank}"): value for key, value in found.items()}
    yield line(
        "CPUMEM_CLASS", rank=rank, mode=mode, name=own["Name"], cores=own["Cores"], cache_source=own["CacheSource"]
    )
    for key, kib in own.items():
        if cache := re.fullmatch(r"CacheL(\d)KiB", key):
            sizes = {"level": cache[1], "size_bytes": kib * KIB, "shared_cores": own[f"CacheL{cache[1]}SharedCores"]}
            yield line("CPUMEM_CACHE", **{"class": rank}, **sizes)


def _level(mode: str, name: str, found: Mapping[str, Any], curves: Mapping[str, Any]) -> str:
    own = {key.removeprefix(f"{mode}_{name}_"): value for key, value in found.items()}
    rates = {
        kernel: [rate for kib, rate in curves[f"{mode}_{kernel}"] if own["fromKiB"] <= kib <= own["toKiB"]]
        for kernel in _KERNELS
    }
    from_curve, rank = "capacityLowKiB" in own, mode.partition("_")[2] or 0
    return line(
        "CPUMEM_LEVEL",
        mode=mode,
        level=name,
        cache_bytes=0 if from_curve else found.get(f"class{rank}Cache{name}KiB", 0) * KIB,
        from_bytes=in_bytes(own["fromKiB"], KIB),
        to_bytes=in_bytes(own["toKiB"], KIB),
        **{f"{kernel}_gbps": float(statistics.median(each or [0])) for kernel, each in rates.items()},
        read_low_gbps=float(min(rates["read"])),
        read_high_gbps=float(max(rates["read"])),
        from_curve=from_curve,
        capacity_low_bytes=in_bytes(own.get("capacityLowKiB", 0), KIB),
        capacity_high_bytes=in_bytes(own.get("capacityHighKiB", 0), KIB),
        measured=True,
        settled=own.get("settled"),
    )


def _storage(record: ScoreRecord | None) -> str:
    if not record:
        return line("CPUMEM_STORAGE", measured=False)
    found = record.details
    ways = {
        f"{way}_{kernel}".lower(): f"storage{way}{kernel}" for way in ("Seq", "Rand") for kernel in ("Read", "Write")
    }
    return line(
        "CPUMEM_STORAGE",
        measured=True,
        backing=found["storageBacking"],
        directory=record.info["in"],
        on_paging_drive=found["storageOnPagingDrive"],
        direct_io=found["storageDirectIo"],
        file_bytes=found["storageFileMiB"] * MIB,
        **{f"{way}_mbps": float(found[f"{key}MBps"]) for way, key in ways.items()},
        **{f"{way}_iops": found.get(f"{key}Iops") for way, key in ways.items()},
    )
