"""cpu_storage and cpu_membw: the memory hierarchy from the drive to the first cache.

Their data is too large to send to the test, so `cpu` checks it where it lies, and raises on a wrong word.
"""

from typing import Any

import pytest

from pytest_mangekyo import Cpu, Score

VECTORS = ("auto", "128", "256", "512")
USUAL = dict(vector="auto", curve_levels=False, classes=0, hide_llc=False)


@pytest.fixture(scope="module")
def drive() -> dict[str, Any]:
    """The storage figures of this run, which Mangekyo looks for in the sweep's record."""
    return {}


@pytest.mark.workload(
    "cpu_storage_v1",
    quick=dict(storage_mib=32, random_seconds=0.05, storage_dir=""),
    formal=dict(storage_mib=1024, random_seconds=2.0, storage_dir=""),
    allowed=dict(storage_mib=range(32, 65537)),
)
def test_storage(
    cpu: Cpu, score: Score, drive: dict[str, Any], storage_mib: int, random_seconds: float, storage_dir: str
) -> None:
    timed = cpu.storage(mib=storage_mib, random_seconds=random_seconds, folder=storage_dir)
    assert timed.details["storageFileMiB"] == storage_mib
    score(timed, read_bytes=timed.work, info=timed.info, details=timed.details, preview=timed.preview)
    drive.update(timed.details)


@pytest.mark.workload(
    "cpu_membw_v1_py1",
    quick=dict(max_mib=2, sample_ms=0.25, **USUAL),
    formal=dict(max_mib=1024, sample_ms=10.0, **USUAL),
    allowed=dict(max_mib=range(1, 65537), vector=VECTORS, classes=range(1025)),
)
def test_membw(
    cpu: Cpu,
    score: Score,
    drive: dict[str, Any],
    max_mib: int,
    sample_ms: float,
    vector: str,
    curve_levels: bool,
    classes: int,
    hide_llc: bool,
) -> None:
    bits = None if vector == "auto" else int(vector)
    timed = cpu.membw(
        max_mib=max_mib, sample_ms=sample_ms, vector=bits, curve_levels=curve_levels, classes=classes, hide_llc=hide_llc
    )
    assert all(timed.curves[f"single_{kernel}"] for kernel in ("read", "write", "copy", "write_nt", "latency"))
    details = timed.details | drive
    score(timed, read_bytes=timed.work, info=timed.info, details=details, curves=timed.curves, preview=timed.preview)
