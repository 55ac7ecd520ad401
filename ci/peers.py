"""Runs the formal workloads on one device beside the peers that are there (clpeak on PATH, CuPy), and prints ratios.

It reports; it is not a test. A missed target is printed as missed, and the exit status is 0 all the same.
"""

import argparse
import functools
import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.selection import listing, select
from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.info import DeviceInfo
from pytest_mangekyo.measure.rates import is_latency
from pytest_mangekyo.units import number_text

GATES = Path(__file__).parents[1] / "gates"
WORKLOADS = "stream_v1_py1 steps:256 synthpeak nbody deep_zoom membw_v3 matrix_v1 int8_dot shared_memory launch_v2"
WORKLOADS += " physical_scene texture_v1"
PEAK_TESTS = {"fp32": "single-precision", "fp16": "half-precision", "fp64": "double-precision", "int32": "integer"}
PICTURE_PASSES = ("clear", "splat", "filter", "sunlight", "march")
LARGEST_STREAM = 1 << 24
MIB = 1 << 20
Row = tuple[str, str, str, str, str]
Score = dict[str, Any]


class Peers:
    """Each figure is measured when it is first asked for, and is None if its peer is not there."""

    def __init__(self, device: DeviceInfo, scratch: Path) -> None:
        self._device, self._saved = device, scratch / "clpeak.json"
        self._clpeak_runs: dict[str, list[dict[str, Any]]] = {}

    def clpeak(self, test: str, metric: str = "") -> float | None:
        """In G a second, or in us. Of several readings, such as one for each vector width, the highest."""
        if not (program := shutil.which("clpeak")):
            return None
        if test not in self._clpeak_runs:
            command = [program, "--vulkan", f"--{test}", "--json-file", str(self._saved)]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            self._clpeak_runs[test] = json.loads(self._saved.read_text())["entries"]
        readings = (
            entry["value"] * (1e3 if entry["unit"] in ("tflops", "tops") else 1)
            for entry in self._clpeak_runs[test]
            if entry["device"] == self._device.name and metric in ("", entry["metric"]) and entry.get("value")
        )
        return max(readings, default=None)

    def cuda(self, figure: str, *args: Any, **kwargs: Any) -> float | None:
        return getattr(self._cuda, figure)(*args, **kwargs) if self._cuda else None

    @functools.cached_property
    def _cuda(self) -> Any:
        try:
            import peers_cuda

            peers_cuda.use(self._device.pci)
        except (ImportError, RuntimeError) as reason:
            print(f"no CUDA to compare with: {reason}", file=sys.stderr)
            return None
        return peers_cuda


def ours(device: DeviceInfo, keyword: str, extra: list[str], scratch: Path) -> list[Score]:
    saved = scratch / "ours.json"
    saved.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", str(GATES), "-q", "-m", "formal", "-k", keyword, "--gpu-no-results"]
    command += [f"--mangekyo-gpu={device.id}", "--gpu-translated", f"--junitxml={scratch / 'junit.xml'}"]
    command += [f"--benchmark-json={saved}", "--benchmark-quiet", f"--benchmark-storage={scratch}", *extra]
    # pytest reports on stderr, so that stdout is the table alone. A workload that fails is missing from it.
    subprocess.run(command, stdout=sys.stderr)
    if not saved.exists() or not saved.stat().st_size:
        sys.exit("the workloads gave no scores, so there is nothing to compare")
    return list(json.loads(saved.read_text())["benchmarks"])


def verdict(is_met: bool, target: str) -> str:
    return f"{'met' if is_met else 'MISSED'} ({target})"


def against(what: str, rate: dict[str, Any], peer: str, theirs: float | None, target: float | None = None) -> Row:
    mine = f"{number_text(rate['value'])} {rate['unit']}"
    if theirs is None:
        return what, mine, f"no {peer}", "", ""
    ratio = theirs / rate["value"] if is_latency(rate["unit"]) else rate["value"] / theirs
    judged = verdict(ratio >= target, f"{target:.2f}x") if target else ""
    return what, mine, f"{peer} {number_text(theirs)}", f"{ratio:.3f}x", judged


def in_billions(rate: dict[str, Any]) -> dict[str, Any]:
    return {"value": rate["value"] / 1e9, "unit": f"G {rate['unit']}"}


def sweep_rows(score: Score, rate: dict[str, Any], peers: Peers, device: DeviceInfo) -> Iterator[Row]:
    extra = score["extra_info"]
    part = score["group"].rpartition(",")[2]
    if extra["curves"]:
        theirs = peers.clpeak("global-memory-bandwidth")
        yield against("membw read", rate, "clpeak", theirs, 1.0 if device.software else 1.05)
        yield against("membw read", rate, "CUDA kernel", peers.cuda("read", 2048 * MIB), 1.0)
    elif part == "copy":
        yield against("membw copy", rate, "CUDA copy", peers.cuda("copy", 2048 * MIB), 1.0)
    elif part in ("to_device", "from_device"):
        what, is_upload = f"membw {part} ({extra['info']['queue']} queue)", part == "to_device"
        yield against(what, rate, "clpeak", peers.clpeak("transfer-bandwidth", "h2d" if is_upload else "d2h"), 1.0)
        yield against(what, rate, "CUDA pinned", peers.cuda("transfer", 512 * MIB, to_device=is_upload))


def liquid_rows(score: Score, peers: Peers, device: DeviceInfo) -> Iterator[Row]:
    extra, solver = score["extra_info"], score["params"]["solver"]
    particles, substeps = extra["details"]["particles"], extra["details"]["substeps"]
    seconds = sum(time for name, time in extra["passes"].items() if Path(name).stem not in PICTURE_PASSES) / substeps
    rate = {"value": particles / seconds / 1e6, "unit": extra["unit"]}
    judged = verdict(rate["value"] >= 2000, "2,000 on Hopper") if solver == "mpm" and not device.software else ""
    yield f"cinematic_liquid, {solver} alone", f"{number_text(rate['value'])} {rate['unit']}", "", "", judged
    copy, shared = peers.cuda("copy", 2048 * MIB), peers.clpeak("local-memory-bandwidth")
    if solver == "mpm" and copy and shared:
        # A particle's index and 80 bytes are read, then 36 read and 80 written; a node's 16 are read and written.
        moved = 200 * particles + 32 * math.prod(map(int, extra["details"]["grid"].split("x")))
        floor = (moved / copy + 108 * particles * 4 / shared) / 1e9
        yield against("cinematic_liquid, mpm alone", rate, "bytes and atomics allow", particles / floor / 1e6)


def rows(score: Score, peers: Peers, device: DeviceInfo) -> Iterator[Row]:
    params, extra = score["params"], score["extra_info"]
    rate, chosen = next(iter(extra["rates"].values())), ", ".join(map(str, extra["info"].values()))
    match extra["contract"].rpartition("_v")[0]:
        case "synthpeak":
            theirs = peers.clpeak(f"{PEAK_TESTS[params['precision']]}-compute")
            yield against(f"synthpeak {params['precision']} ({chosen})", rate, "clpeak", theirs, 1.0)
        case "stream" if params["particles"] == LARGEST_STREAM and not extra["image"]:
            # The size of the positions and velocities together.
            theirs = peers.cuda("copy", 32 * LARGEST_STREAM)
            yield against("stream 16M, bytes moved", extra["rates"]["moved_bytes"], "CUDA copy", theirs, 0.95)
        case "deep_zoom":
            theirs = peers.cuda("deep_zoom", params["side"], params["iterations"])
            yield against("deep_zoom", in_billions(rate), "CUDA loop", theirs, 0.9)
        case "nbody":
            pairs = extra["rates"]["pairs"]["value"] / 1e9
            judged = "" if device.software else verdict(pairs >= 2000, "2,000 on Hopper")
            yield "nbody", f"{number_text(pairs)} G pairs/s", "", "", judged
        case "membw":
            yield from sweep_rows(score, rate, peers, device)
        case "matrix":
            types = params["precision"], params["accumulator"]
            what, is_main = "matrix {} into {} ({})".format(*types, chosen), types == ("fp16", "fp32")
            theirs = peers.clpeak("coopmat", f"coopmat_{params['precision']}")
            yield against(what, rate, "clpeak", theirs, 1.1 if is_main and not device.software else None)
            if is_main:
                yield against(what, rate, "cuBLAS", peers.cuda("half_matmul"))
        case "gpu_burn" if params["steps"] == 256 and (watts := (extra["telemetry"] or {}).get("watts")):
            power = {"value": watts, "unit": "W"}
            yield against(f"power of {extra['contract']}", power, "cuBLAS", peers.cuda("matmul_watts", device))
        case "cinematic_liquid" if extra["passes"]:
            yield from liquid_rows(score, peers, device)
        case "int8_dot":
            yield against(f"int8_dot ({chosen} chains)", rate, "clpeak", peers.clpeak("int8-dot-product-compute"))
        case "texture":
            theirs = peers.cuda("texture", params["format"], params["turns"], params["most_tiles"])
            yield against(f"texture {params['format']}", in_billions(rate), "CUDA tex2D", theirs, 0.95)
        case "shared_memory":
            yield against("shared_memory", rate, "clpeak", peers.clpeak("local-memory-bandwidth"))
        case "launch" if params["launch"] == "round_trip":
            yield against("launch, round trip", rate, "clpeak", peers.clpeak("kernel-launch-latency", "roundtrip"), 1.0)


def steadiness(scores: list[Score], report: Path, device: DeviceInfo) -> Iterator[Row]:
    windows = [score for score in scores if score["extra_info"]["statistic"] == "mean" and score["extra_info"]["busy"]]
    if windows:
        idlest = min(windows, key=lambda score: score["extra_info"]["busy"])
        busy = idlest["extra_info"]["busy"]
        yield "least busy window", f"{busy:.2%}", idlest["group"], "", verdict(busy >= 0.97, "97%")
    for case in ElementTree.parse(report).iter("testcase"):
        if case.get("name", "").startswith("test_membw[membw_"):
            took, most = float(case.get("time", "nan")), 120 if device.software else 25
            yield "the whole of membw", f"{took:.1f} s", "", "", verdict(took <= most, f"{most} s")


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
    parser.add_argument("-k", default=" or ".join(WORKLOADS.split()), help="the workloads")
    parser.add_argument("--runs", type=int, default=5, help="runs of nbody, each in a new process, for the spread")
    given, extra = parser.parse_known_args()
    try:
        device = select(discover(), given.gpu, allow_translated=True)[0]
    except MangekyoError as problem:
        sys.exit(str(problem))

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        scores, peers = ours(device, given.k, extra, scratch), Peers(device, scratch)
        print(f"{listing([device])[0][3:]}\n")
        show(("", "ours", "beside", "ratio", "target"), ("---",) * 5)
        for score in scores:
            show(*rows(score, peers, device))
        show(*steadiness(scores, scratch / "junit.xml", device))
        repeats = [score for score in scores if "bodies" in score["params"]]
        if repeats and given.runs > 1:
            repeats += [ours(device, "nbody", extra, scratch)[0] for _ in range(given.runs - 1)]
            show(spread([score["extra_info"]["score"] for score in repeats]))


if __name__ == "__main__":
    main()
