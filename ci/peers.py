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
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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
    command += [f"--benchmark-storage={scratch}", "--gpu-no-results", *extra]
    # pytest reports on stderr, so that stdout is the table alone.
    if subprocess.run(command, stdout=sys.stderr).returncode or not saved.exists():
        sys.exit("the workloads gave no scores, so there is nothing to compare")
    return list(json.loads(saved.read_text())["benchmarks"])


def clpeak(device: DeviceInfo, scratch: Path) -> dict[str, float]:
    """The best vector width's rate for each precision."""
    if not (program := shutil.which("clpeak")):
        print("clpeak is not on PATH", file=sys.stderr)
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


def cuda_card(device: DeviceInfo) -> Any:
    try:
        import cupy

        return cupy.cuda.Device.from_pci_bus_id(device.pci or "none")
    except (ImportError, RuntimeError) as reason:
        print(f"no CUDA to compare with: {reason}", file=sys.stderr)
        return None


def cuda_seconds(launch: Callable[[], object]) -> float:
    """For one launch: the median of 40 batches of about 12 ms, as our own rounds are, by CUDA events."""
    import cupy

    def timed(launches: int) -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        for _ in range(launches):
            launch()
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end) / 1e3 / launches

    # The first launch compiles.
    launches = max(2, round(0.012 / min(timed(1) for _ in range(3))))
    return statistics.median(timed(launches) for _ in range(40))


def cuda_copy(device: DeviceInfo) -> float | None:
    """GB/s, read plus written, of cudaMemcpyAsync between two buffers of random data on the same card."""
    if (card := cuda_card(device)) is None:
        return None
    import cupy

    with card:
        source = cupy.random.random(COPY_BYTES // 4, dtype=cupy.float32)
        target = cupy.empty_like(source)
        return 2 * COPY_BYTES / cuda_seconds(partial(target.data.copy_from_device_async, source.data, COPY_BYTES)) / 1e9


def cuda_deep_zoom(device: DeviceInfo, side: int, iterations: int) -> float | None:
    """G iterations/s of deep_zoom.cu on the workload's own view, with the best of a few block shapes."""
    if (card := cuda_card(device)) is None:
        return None
    import cupy

    sys.path.append(str(GATES.parent))
    from gates.zoom.orbit import reference
    from gates.zoom.test_deep_zoom import view_of

    view = view_of(side, iterations)
    orbit = reference(view)
    with card:
        kernel = cupy.RawKernel(Path(__file__).with_name("deep_zoom.cu").read_text(), "deep_zoom")
        counts, rebased = cupy.zeros((2, side, side), cupy.uint32)
        sizes = [np.uint32(number) for number in (side, orbit.length, iterations)]
        arguments = (cupy.asarray(orbit.points), counts, rebased, np.float64(view.pixel), *sizes)
        seconds = min(
            cuda_seconds(partial(kernel, (-(-side // x), -(-side // y)), (x, y), arguments))
            for x, y in ((8, 4), (8, 8), (16, 8), (16, 16))
        )
        return int(counts.sum(dtype=cupy.int64)) / seconds / 1e9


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


def rows(scores: list[dict[str, Any]], peaks: dict[str, float], device: DeviceInfo) -> Iterator[Row]:
    for score in scores:
        params, extra = score["params"], score["extra_info"]
        headline = next(iter(extra["rates"].values()))
        if "precision" in params:
            name = f"synthpeak {params['precision']} ({extra['info']['shape']})"
            yield against(name, headline, "clpeak", peaks.get(params["precision"]), 1.0)
        elif params.get("particles") == LARGEST_STREAM:
            yield against(
                "stream 16M, bytes moved", extra["rates"]["moved_bytes"], "CUDA copy", cuda_copy(device), 0.95
            )
        elif extra["contract"].startswith("deep_zoom"):
            mine = {"value": headline["value"] / 1e9, "unit": "G iterations/s"}
            theirs = cuda_deep_zoom(device, params["side"], params["iterations"])
            yield against("deep_zoom", mine, "CUDA loop", theirs, 0.9)
        elif "bodies" in params:
            pairs = extra["rates"]["pairs"]["value"] / 1e9
            yield (
                "nbody",
                f"{number_text(pairs)} G pairs/s",
                "",
                "",
                "" if device.software else verdict(pairs >= 2000, "2,000 on Hopper"),
            )
    if timed := [score for score in scores if score["extra_info"]["busy"] is not None]:
        idlest = min(timed, key=lambda score: score["extra_info"]["busy"])
        busy = idlest["extra_info"]["busy"]
        yield "least busy window", f"{busy:.2%}", idlest["group"], "", verdict(busy >= 0.97, "97%")


def spread(repeats: list[float]) -> Row:
    apart = max(repeats) / min(repeats) - 1
    span = f"{number_text(min(repeats))} to {number_text(max(repeats))} GFLOP/s"
    return f"nbody in {len(repeats)} runs", f"{apart:.3%} apart", span, "", verdict(apart <= 0.005, "0.5%")


def show(*table: Row) -> None:
    for row in table:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pytest.")
    parser.add_argument("--gpu", help="the device, as for pytest; default: the best")
    parser.add_argument("-k", default="stream or synthpeak or nbody or deep_zoom", help="the workloads")
    parser.add_argument("--runs", type=int, default=5, help="runs of nbody, each in a new process, for the spread")
    given, extra = parser.parse_known_args()
    try:
        device = select(discover(), given.gpu, allow_translated=True)[0]
    except MangekyoError as problem:
        sys.exit(str(problem))

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scores = ours(device, given.k, extra, scratch)
        peaks = clpeak(device, scratch) if any("precision" in score["params"] for score in scores) else {}
        table = list(rows(scores, peaks, device))
        print(f"{listing([device])[0][3:]}\n")
        show(("", "ours", "beside", "ratio", "target"), ("---",) * 5, *table)
        repeats = [score for score in scores if "bodies" in score["params"]]
        if repeats and given.runs > 1:
            repeats += [ours(device, "nbody", extra, scratch)[0] for _ in range(given.runs - 1)]
            show(spread([score["extra_info"]["score"] for score in repeats]))


if __name__ == "__main__":
    main()
