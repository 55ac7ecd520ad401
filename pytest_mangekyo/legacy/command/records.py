"""The records of a run's scores: MEMBW_* here, and the CPU's beside it."""

from collections.abc import Iterator, Sequence

from ...measure.record import ScoreRecord
from ..results.encoding import has_entry
from . import cpu_records
from .catalogue import CPU_MEMBW, CPU_MIXED, CPU_STORAGE, MEMBW
from .lines import KIB, MIB, in_bytes, line


def of_scores(scores: Sequence[ScoreRecord]) -> Iterator[str]:
    def of(contract: str) -> list[ScoreRecord]:
        # A workload's lesser scores have no entry.
        return [score for score in scores if has_entry(score) and score.contract == contract]

    for score in of(MEMBW.contract):
        yield from _membw(score)
    if mixed := of(CPU_MIXED.contract):
        yield from cpu_records.of_mixed(mixed)
    storage = next(iter(of(CPU_STORAGE.contract)), None)
    for score in of(CPU_MEMBW.contract):
        yield from cpu_records.of_sweep(score, storage)


def _membw(record: ScoreRecord) -> Iterator[str]:
    found = record.details
    for kernel, curve in record.curves.items():
        unit = KIB if kernel.startswith("l1") else MIB
        for size, rate in curve:
            yield line("MEMBW_POINT", kernel=kernel, dataset_bytes=in_bytes(size, unit), median_gbps=float(rate))
    yield line(
        "MEMBW_DEVICE",
        name=record.device_name,
        memory=found["memoryKind"],
        timing="gpu_timestamp_query" if record.clock == "gpu" else "synchronized_wall_clock",
        data_verified=found["dataVerified"],
        write_copy_checks=found["writeCopyChecks"],
        max_dataset_bytes=found["maxDatasetMiB"] * MIB,
    )
    for kernel in ("read", "write", "copy"):
        yield line(
            "MEMBW_SUMMARY",
            kernel=kernel,
            memory_gbps=float(record.score if kernel == "read" else found[f"{kernel}MemoryGBps"]),
            cache_gbps=float(found[f"{kernel}CacheGBps"]),
            cache_from_bytes=in_bytes(found[f"{kernel}CacheFromMiB"], MIB),
            cache_to_bytes=in_bytes(found[f"{kernel}CacheToMiB"], MIB),
            cache_knee_bytes=in_bytes(found[f"{kernel}CacheKneeMiB"], MIB),
            memory_plateau_reached=found["memoryPlateauReached" if kernel == "read" else f"{kernel}PlateauReached"],
        )
    yield line(
        "MEMBW_L1",
        full_load_gbps=float(found["l1FullLoadGBps"]),
        full_load_block_bytes=in_bytes(found["l1FullLoadBlockKiB"], KIB),
        single_group_gbps=float(found["l1SingleGroupGBps"]),
        capacity_low_bytes=in_bytes(found["l1CapacityLowKiB"], KIB),
        capacity_high_bytes=in_bytes(found["l1CapacityHighKiB"], KIB),
    )
    yield line(
        "MEMBW_HOST",
        measured=found["hostMeasured"],
        read_gbps=float(found["hostReadGBps"]),
        write_gbps=float(found["hostWriteGBps"]),
        copy_to_device_gbps=float(found["hostCopyToDeviceGBps"]),
        copy_to_host_gbps=float(found["hostCopyToHostGBps"]),
        copy_bytes=found["hostCopyMiB"] * MIB,
    )
