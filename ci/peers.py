"""Runs the formal workloads on one device beside the peers that are there (clpeak on PATH, CuPy), and prints ratios.

It reports; it is not a test. A missed target is printed as missed, and the exit status is 0 all the same.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.selection import listing, select
from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.info import DeviceInfo
from pytest_mangekyo.units import number_text

GATES = Path(__file__).parents[1] / "gates"
CLPEAK_TESTS = {
    "fp32": "single_precision_compute",
    "fp16": "half_precision_compute",
    "fp64": "double_precision_compute",
    "int32": "integer_compute",
}
LARGEST_STREAM = 1 << 24
#: The size of the stream workload's positions and velocities together.
COPY_BYTES = 32 * LARGEST_STREAM
Row = tuple[str, str, str, str, str]


def ours(device: DeviceInfo, keyword: str, extra: list[str], scratch: Path) -> list[dict[str, Any]]:
    saved = scratch / "ours.json"
    saved.unlink(missing_ok=True)
    options = [
        f"--mangekyo-gpu={device.id}",
        "--gpu-translated",
        f"--benchmark-json={saved}",
        "--benchmark-quiet",
    ]
    command = [sys.executable, "-m", "pytest", str(GATES), "-q", "-m", "formal", "-k", keyword, *options]
    if subprocess.run([*command, f"--benchmark-storage={scratch}", *extra]).returncode or not saved.exists():
        sys.exit("the workloads gave no scores, so there is nothing to compare")
    return list(json.loads(saved.read_text())["benchmarks"])


def clpeak(device: DeviceInfo, scratch: Path) -> dict[str, float]:
    """The best vector width's rate for each precision."""
    if not (program := shutil.which("clpeak")):
        print("clpeak is not on PATH")
        return {}
    saved = scratch / "clpeak.json"
    tests = [f"--{test.replace('_', '-')}" for test in CLPEAK_TESTS.values()]
    subprocess.run([program, "--vulkan", *tests, "--json-file", str(saved)], stdout=subprocess.DEVNULL, check=True)
    entries = [entry for entry in json.loads(saved.read_text())["entries"] if entry["device"] == device.name]
    rates = {
        precision: [entry["value"] for entry in entries if entry["test"] == test and entry.get("value")]
        for precision, test in CLPEAK_TESTS.items()
    }
    return {precision: max(values) for precision, values in rates.items() if values}


def cuda_copy(device: DeviceInfo) -> float | None:
    """GB/s, read plus written, of cudaMemcpyAsync between two buffers of random data on the same card."""
    try:
        import cupy

        card = cupy.cuda.Device.from_pci_bus_id(device.pci or "none")
    except (ImportError, RuntimeError) as reason:
        print(f"no CUDA copy to compare with: {reason}")
        return None
    with card:
        source = cupy.random.random(COPY_BYTES // 4, dtype=cupy.float32)
        target = cupy.empty_like(source)
        copies, seconds = 50, []
        for _ in range(40):
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            for _ in range(copies):
                target.data.copy_from_device_async(source.data, COPY_BYTES)
            end.record()
            end.synchronize()
            seconds.append(cupy.cuda.get_elapsed_time(start, end) / 1e3 / copies)
        del source, target
        cupy.get_default_memory_pool().free_all_blocks()
    return 2 * COPY_BYTES / statistics.median(seconds) / 1e9


def against(what: str, rate: dict[str, Any], peer: str, theirs: float | None, target: float) -> Row:
    mine = f"{number_text(rate['value'])} {rate['unit']}"
    if theirs is None:
        return what, mine, f"no {peer}", "", ""
    ratio = rate["value"] / theirs
    return (
        what,
        mine,
        f"{peer} {number_text(theirs)}",
        f"{ratio:.3f}x",
        verdict(ratio >= target, f"{target:.2f}x"),
    )


def verdict(is_met: bool, target: str) -> str:
    return f"{'met' if is_met else 'MISSED'} ({target})"


def rows(scores: list[dict[str, Any]], peaks: dict[str, float], copy: float | None, software: bool) -> Iterator[Row]:
    for score in scores:
        params, extra = score["params"], score["extra_info"]
        headline = next(iter(extra["rates"].values()))
        if "precision" in params:
            name = f"synthpeak {params['precision']} ({extra['info']['shape']})"
            yield against(name, headline, "clpeak", peaks.get(params["precision"]), 1.0)
        elif params.get("particles") == LARGEST_STREAM:
            yield against("stream 16M, bytes moved", extra["rates"]["moved_bytes"], "CUDA copy", copy, 0.95)
        elif "bodies" in params:
            pairs = extra["rates"]["pairs"]["value"] / 1e9
            yield (
                "nbody",
                f"{number_text(pairs)} G pairs/s",
                "",
                "",
                "" if software else verdict(pairs >= 2000, "2,000 on Hopper"),
            )
    if timed := [score for score in scores if score["extra_info"]["busy"] is not None]:
        idlest = min(timed, key=lambda score: score["extra_info"]["busy"])
        busy = idlest["extra_info"]["busy"]
        yield "least busy window", f"{busy:.2%}", idlest["group"], "", verdict(busy >= 0.97, "97%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pytest.")
    parser.add_argument("--gpu", help="the device, as for pytest; default: the best")
    parser.add_argument("-k", default="stream or synthpeak or nbody", help="the workloads")
    parser.add_argument("--runs", type=int, default=5, help="runs of nbody, each in a new process, for the spread")
    given, extra = parser.parse_known_args()
    try:
        device = select(discover(), given.gpu, allow_translated=True)[0]
    except MangekyoError as problem:
        sys.exit(str(problem))

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peaks, copy = clpeak(device, scratch), cuda_copy(device)
        table = list(rows(ours(device, given.k, extra, scratch), peaks, copy, device.software))
        if given.runs > 1:
            repeats = [ours(device, "nbody", extra, scratch)[0]["extra_info"]["score"] for _ in range(given.runs)]
            spread = max(repeats) / min(repeats) - 1
            span = f"{number_text(min(repeats))} to {number_text(max(repeats))} GFLOP/s"
            table.append(
                (
                    f"nbody in {given.runs} runs",
                    f"{spread:.3%} apart",
                    span,
                    "",
                    verdict(spread <= 0.005, "0.5%"),
                )
            )

    print(f"\n{listing([device])[0][3:]}\n")
    for row in (("", "ours", "beside", "ratio", "target"), ("---",) * 5, *table):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
