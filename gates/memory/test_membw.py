"""membw: bandwidth from the nearest cache out to system memory, over data sets that are checked at every size."""

import pytest

from pytest_mangekyo import Gpu, Score

from . import findings
from .pattern import CHUNK_BYTES, ELEMENT_BYTES, MIB
from .sweep import SHAPES, Sweep, ceiling_or_skip
from .traffic import ROUNDS, Point

#: From this size on no cache serves enough of a data set to lift it over the memory's limit.
BEYOND_CACHES = 512 * MIB
#: Too little to reach memory, so no plateau is expected of it.
_QUICK_MIB = 1
_NO_PLATEAU = "the sweep reached no memory plateau"
_MIB_CURVES = ("read", "write", "copy", "host_read", "host_write")
_KIB_CURVES = ("l1", "l1_single")


def middle_of_tail(points: list[Point]) -> Point:
    """The median of the three largest data sets, or the slower if there are only two."""
    tail = sorted(points[-3:], key=lambda point: point.rate)
    return tail[(len(tail) - 1) // 2]


def method(gpu: Gpu, sweep: Sweep, max_mib: int) -> dict[str, object]:
    copies = {
        key: round(sweep.transfers[direction][1].rate, 1) if sweep.transfers else 0.0
        for key, direction in (("hostCopyToDeviceGBps", "to_device"), ("hostCopyToHostGBps", "from_device"))
    }
    return {
        **copies,
        "hostCopyMiB": sweep.transfers["to_device"][1].size // MIB if sweep.transfers else 0,
        "memoryKind": "device_local" if gpu.info.kind == "discrete" else "unified",
        "chunkKiB": CHUNK_BYTES >> 10,
        "elementBytes": ELEMENT_BYTES,
        "maxDatasetMiB": sweep.ceiling // MIB,
        "datasetLimitedByDevice": int(sweep.ceiling < max_mib * MIB),
        "measuredRuns": ROUNDS,
        # A sweep with a wrong byte or an anomalous timestamp fails, and leaves no record.
        "timestampAnomalies": 0,
        "dataVerified": 1,
        "writeCopyChecks": sweep.traffic.checks,
        "largeDatasetTraversal": "ordered_full_dataset_passes",
        "streamingMinMiB": sweep.streaming_start // MIB,
        **{f"{kernel}Shape": each for kernel, each in sweep.streaming_shapes.items()},
        **{f"{kernel}CacheShape": each for kernel, each in sweep.cache_shapes.items()},
    }


@pytest.mark.workload(
    "membw_v3_streaming_py1",
    quick=dict(max_mib=_QUICK_MIB, point_ms=1, shape="16"),
    formal=dict(max_mib=2048, point_ms=40, shape="best"),
    allowed=dict(max_mib=range(1, 65537), point_ms=range(1, 10_001), shape=("best", *map(str, SHAPES))),
)
def test_membw(gpu: Gpu, score: Score, max_mib: int, point_ms: int, shape: str) -> None:
    ceiling = ceiling_or_skip(gpu, max_mib)
    sweep = Sweep(gpu, ceiling, point_ms / 1e3, SHAPES if shape == "best" else [int(shape)])
    sweep.device_memory()
    sweep.first_level()
    if gpu.info.kind == "discrete":
        sweep.system_memory(max_mib * MIB)

    curves = {name: [(point.size / MIB, point.rate) for point in sweep.curves[name]] for name in _MIB_CURVES}
    curves |= {name: [(point.size >> 10, point.rate) for point in sweep.curves[name]] for name in _KIB_CURVES}
    found = findings.levels(curves, sweep.streaming_start / MIB)
    preview = None if found["memoryPlateauReached"] else "no memory plateau"
    scored = "read_largest_datasets" if preview else "read_memory_plateau"
    read, write, copy = (middle_of_tail(sweep.curves[kernel]) for kernel in ("read", "write", "copy"))
    limit = "memory" if min(read.size, write.size, copy.size) >= BEYOND_CACHES else None
    # The unit of work is a gigabyte, since the data set that is scored may differ from run to run.
    score(
        read.timed,
        bytes=1e9,
        scale=read.moved / 1e9,
        limit=limit,
        info=findings.headlines(found),
        details={"score": scored, **found, **method(gpu, sweep, max_mib)},
        curves=curves,
        review=[_NO_PLATEAU] * bool(preview and max_mib > _QUICK_MIB) + list(sweep.lowered),
        preview=preview,
    )
    for name, point in (("write", write), ("copy", copy)):
        score(point.timed, name=name, bytes=1e9, scale=point.moved / 1e9, limit=limit, preview=preview)
    for name, (queue, point) in sweep.transfers.items():
        link = "link" if point.size >= 64 * MIB else None
        score(point.timed, name=name, bytes=1e9, scale=point.moved / 1e9, limit=link, info={"queue": queue})
