"""gpu_benchmark's tab-separated records. A field that is not measured is left out, and the rest keep their order."""

import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..cpu import detect
from ..history.scores import listed_name
from ..info import DeviceInfo
from ..measure.record import Record
from ..text import printable
from .catalogue import CPU_MEMBW, CPU_MIXED, CPU_STORAGE, MEMBW

_KIB, _MIB = 1 << 10, 1 << 20
_CPU_KERNELS = ("read", "write", "copy", "write_nt", "copy_nt", "zero")


def field(value: object) -> str:
    """Text that can forge neither a field nor a line."""
    return printable(re.sub(r"[\t\r\n]", " ", str(value)))


def line(tag: str, **fields: object) -> str:
    """A flag is 0 or 1, a float has 3 decimals, and None is left out."""

    def text(value: object) -> str:
        return field(f"{value:.3f}" if isinstance(value, float) else int(value) if isinstance(value, bool) else value)

    return "\t".join([tag, *(f"{key}={text(value)}" for key, value in fields.items() if value is not None)])


def of_devices(devices: Sequence[DeviceInfo]) -> Iterator[str]:
    for index, device in enumerate(devices):
        vram = 0 if device.kind in ("software", "integrated") else device.memory_bytes >> 20
        # After Vulkan: DX12, DX11, OpenGL, DX11's level and compute, DX12's nodes. After software: Metal, GL compute.
        columns = ("GPU", index, listed_name(device), 1, *[0] * 6, int(device.software), 0, 0, vram)
        yield "\t".join(map(field, columns))


def of_scores(scores: Sequence[Record]) -> Iterator[str]:
    # A workload's lesser scores have no entry.
    main = [score for score in scores if score["results_entry"]]
    for contract, write in _WRITERS.items():
        if own := [score for score in main if score["extra_info"]["contract"] == contract]:
            yield from write(own, {score["extra_info"]["contract"]: score["extra_info"] for score in main})


def cpu_error(reason: str) -> str:
    return line("CPU_ERROR", message=re.sub(r"^[\w.]+Error: ", "", reason))


def _bytes(count: float | None, unit: int) -> int | None:
    return None if count is None else round(count * unit)


def _name(extra: dict[str, Any]) -> str:
    return re.sub(r"[\t\r\n=]", "_", extra["device_name"])


def _membw(scores: Sequence[Record], _: dict[str, Any]) -> Iterator[str]:
    for extra in (score["extra_info"] for score in scores):
        found = extra["details"]
        for kernel, curve in extra["curves"].items():
            unit = _KIB if kernel.startswith("l1") else _MIB
            for size, rate in curve:
                yield line("MEMBW_POINT", kernel=kernel, dataset_bytes=_bytes(size, unit), median_gbps=float(rate))
        yield line(
            "MEMBW_DEVICE",
            name=extra["device_name"],
            memory=found["memoryKind"],
            timing="gpu_timestamp_query" if extra["clock"] == "gpu" else "synchronized_wall_clock",
            data_verified=found["dataVerified"],
            write_copy_checks=found["writeCopyChecks"],
            max_dataset_bytes=found["maxDatasetMiB"] * _MIB,
        )
        for kernel in ("read", "write", "copy"):
            yield line(
                "MEMBW_SUMMARY",
                kernel=kernel,
                memory_gbps=float(extra["score"] if kernel == "read" else found[f"{kernel}MemoryGBps"]),
                cache_gbps=float(found[f"{kernel}CacheGBps"]),
                cache_from_bytes=_bytes(found.get(f"{kernel}CacheFromMiB"), _MIB),
                cache_to_bytes=_bytes(found.get(f"{kernel}CacheToMiB"), _MIB),
                cache_knee_bytes=_bytes(found.get(f"{kernel}CacheKneeMiB"), _MIB),
                memory_plateau_reached=found["memoryPlateauReached" if kernel == "read" else f"{kernel}PlateauReached"],
            )
        yield line(
            "MEMBW_L1",
            full_load_gbps=float(found["l1FullLoadGBps"]),
            full_load_block_bytes=_bytes(found["l1FullLoadBlockKiB"], _KIB),
            single_group_gbps=float(found["l1SingleGroupGBps"]),
            capacity_low_bytes=_bytes(found["l1CapacityLowKiB"], _KIB),
            capacity_high_bytes=_bytes(found["l1CapacityHighKiB"], _KIB),
        )
        yield line(
            "MEMBW_HOST",
            measured=found["hostMeasured"],
            read_gbps=float(found["hostReadGBps"]),
            write_gbps=float(found["hostWriteGBps"]),
            copy_to_device_gbps=float(found["hostCopyToDeviceGBps"]),
            copy_to_host_gbps=float(found["hostCopyToHostGBps"]),
            copy_bytes=found["hostCopyMiB"] * _MIB,
        )


def _whole_machine(details: dict[str, Any]) -> dict[str, Any]:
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


def _mixed(scores: Sequence[Record], _: dict[str, Any]) -> Iterator[str]:
    first, places = scores[0]["extra_info"], dict(sorted(_places().items()))
    yield line(
        "CPU_META",
        workload_version=first["contract"],
        name=_name(first),
        logical_count=first["details"]["logicalProcessors"],
        physical_count=first["details"]["physicalCores"],
        topology_source=first["details"]["topologySource"],
        affinity_capability=first["details"]["affinityCapability"],
        **_whole_machine(first["details"]),
    )
    yield from (line("CPU_TOPOLOGY", core_index=index, **place) for index, place in enumerate(places.values()))
    for score in scores:
        yield from _mixed_results(score["extra_info"], (score["results_entry"] or {})["workloadVersion"], places)


def _mixed_results(extra: dict[str, Any], version: str, places: dict[int, dict[str, Any]]) -> Iterator[str]:
    details, score = extra["details"], f"{extra['score']:.6f}"
    contract = {"workload_version": version, "score_contract": extra["kind"], "aggregation": "median"}
    count = details["logicalProcessors"]
    schedule = {"requested_seconds": float(details["totalMeasureSeconds"]), "round_count": details["rounds"]}
    ending = {"unit": extra["unit"], **schedule, "checksum_role": details["checksumRole"]}
    if "perCore" not in details:
        threads = {"core_count": count, "thread_count": details["threads"], "pinned_threads": details["pinnedThreads"]}
        result = {"affinity": details["affinityMode"], "valid": True, "score": score}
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
        average_score=score,
        min_score=min(cores.values(), key=float),
        max_score=max(cores.values(), key=float),
        **ending | {"requested_seconds": None},
    )


def _cpu_membw(scores: Sequence[Record], by_contract: dict[str, Any]) -> Iterator[str]:
    for extra in (score["extra_info"] for score in scores):
        found, curves = extra["details"], extra["curves"]
        yield line(
            "CPUMEM_META",
            name=_name(extra),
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
            for kernel in _CPU_KERNELS:
                for kib, rate in curves.get(f"{mode}_{kernel}", ()):
                    point = {"block_bytes": _bytes(kib, _KIB), "threads": threads, "median_gbps": float(rate)}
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
        yield _storage(by_contract.get(CPU_STORAGE.contract))
        yield line(
            "CPUMEM_DONE",
            affinity=found["affinity"],
            remeasured_points=found["remeasuredPoints"],
            duration_sec=extra["wall_seconds"],
        )


def _class(rank: int, mode: str, found: dict[str, Any]) -> Iterator[str]:
    own = {key.removeprefix(f"class{rank}"): value for key, value in found.items()}
    yield line(
        "CPUMEM_CLASS", rank=rank, mode=mode, name=own["Name"], cores=own["Cores"], cache_source=own["CacheSource"]
    )
    for key, kib in own.items():
        if cache := re.fullmatch(r"CacheL(\d)KiB", key):
            sizes = {"level": cache[1], "size_bytes": kib * _KIB, "shared_cores": own[f"CacheL{cache[1]}SharedCores"]}
            yield line("CPUMEM_CACHE", **{"class": rank}, **sizes)


def _level(mode: str, name: str, found: dict[str, Any], curves: dict[str, Any]) -> str:
    own = {key.removeprefix(f"{mode}_{name}_"): value for key, value in found.items()}
    rates = {
        kernel: [rate for kib, rate in curves[f"{mode}_{kernel}"] if own["fromKiB"] <= kib <= own["toKiB"]]
        for kernel in _CPU_KERNELS
    }
    from_curve, rank = "capacityLowKiB" in own, mode.partition("_")[2] or 0
    return line(
        "CPUMEM_LEVEL",
        mode=mode,
        level=name,
        cache_bytes=0 if from_curve else found.get(f"class{rank}Cache{name}KiB", 0) * _KIB,
        from_bytes=_bytes(own["fromKiB"], _KIB),
        to_bytes=_bytes(own["toKiB"], _KIB),
        **{f"{kernel}_gbps": float(statistics.median(each or [0])) for kernel, each in rates.items()},
        read_low_gbps=float(min(rates["read"])),
        read_high_gbps=float(max(rates["read"])),
        from_curve=from_curve,
        capacity_low_bytes=_bytes(own.get("capacityLowKiB", 0), _KIB),
        capacity_high_bytes=_bytes(own.get("capacityHighKiB", 0), _KIB),
        measured=True,
        settled=own.get("settled"),
    )


def _storage(extra: dict[str, Any] | None) -> str:
    if not extra:
        return line("CPUMEM_STORAGE", measured=False)
    found = extra["details"]
    ways = {
        f"{way}_{kernel}".lower(): f"storage{way}{kernel}" for way in ("Seq", "Rand") for kernel in ("Read", "Write")
    }
    return line(
        "CPUMEM_STORAGE",
        measured=True,
        backing=found["storageBacking"],
        directory=extra["info"]["in"],
        on_paging_drive=found["storageOnPagingDrive"],
        direct_io=found["storageDirectIo"],
        file_bytes=found["storageFileMiB"] * _MIB,
        **{f"{way}_mbps": float(found[f"{key}MBps"]) for way, key in ways.items()},
        **{f"{way}_iops": found.get(f"{key}Iops") for way, key in ways.items()},
    )


_WRITERS: dict[str, Callable[[Sequence[Record], dict[str, Any]], Iterable[str]]] = {
    MEMBW.contract: _membw,
    CPU_MIXED.contract: _mixed,
    CPU_MEMBW.contract: _cpu_membw,
}
