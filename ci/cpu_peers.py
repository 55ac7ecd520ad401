"""Runs the CPU kernels in turns with likwid-bench and fio, where those are on PATH, and prints the ratios.

It reports; it is not a test. A missed target is printed as missed, and the exit status is 0 all the same.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.instruments.cpu import detect, drive, target
from pytest_mangekyo.instruments.cpu.bandwidth import DataBlock, Walk
from pytest_mangekyo.instruments.cpu.native import NativeProgram
from pytest_mangekyo.instruments.cpu.service import CpuService
from pytest_mangekyo.instruments.cpu.storage import StampedFile
from pytest_mangekyo.instruments.cpu.threads import PinnedThreads
from pytest_mangekyo.instruments.cpu.topology import Topology
from pytest_mangekyo.units import number_text, size_text

LIKWID_KERNELS = {"read": "load", "write": "store", "copy": "copy"}
LIKWID_VECTORS = {"AVX-512": "_avx512", "AVX2": "_avx", "SSE2": "_sse", "NEON": ""}
RUN_SECONDS, RANDOM_SECONDS = 0.2, 1.0
FILE_BYTES = 1 << 30
#: Makes glibc serve all of a program's buffers from one heap of huge pages.
HUGE_PAGES = ":".join(
    f"glibc.malloc.{setting}" for setting in ("hugetlb=1", "arena_max=1", "mmap_threshold=33554432", "top_pad=16777216")
)
Row = tuple[str, str, str, str, str]
Side = Callable[[], float]


def in_turns(name: str, ours: Side, theirs: Side, rounds: int, least: float, most: float | None = None) -> Row:
    """The best of each side, since whatever else runs can only take speed away."""
    mine, peers = map(max, zip(*((ours(), theirs()) for _ in range(rounds)), strict=True))
    ratio = mine / peers
    verdict = "met" if least <= ratio <= (most or ratio) else "missed"
    wanted = f"{least:.2f}x" + (f" to {most:.2f}x" if most else "")
    return name, number_text(mine), number_text(peers), f"{ratio:.2f}x", f"{wanted}: {verdict}"


def output_of(command: list[str], descriptors: tuple[int, ...] = (), **environment: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, pass_fds=descriptors, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def bandwidth(topology: Topology, given: argparse.Namespace) -> Iterator[Row]:
    if not shutil.which("likwid-bench"):
        yield "bandwidth", "", "", "", "not measured: likwid-bench is not on PATH"
        return
    program = NativeProgram(target.host().at(given.vector), "memory")
    caches = topology.cores[0].caches
    sizes = {f"L{cache.level}": cache.bytes // (2 if cache.level < 3 else 4) >> 12 << 12 for cache in caches}
    sizes["memory"] = min(1 << 30, max([256 << 20, *(8 * cache.bytes >> 22 << 22 for cache in caches)]))
    # likwid-bench takes the first processor.
    with PinnedThreads(program, topology.processors[:1], topology.pins) as team:
        (block,) = team.each(DataBlock, [sizes["memory"]])

        def ours(walk: Walk) -> float:
            """One sample as long as the peer's run, without the sweep's median and retries."""
            samples = team.run(walk.entry, [task := block.task(walk)], [0.02, RUN_SECONDS])
            block.prove(walk, task)
            return samples.steps[0, 1] / samples.seconds[0, 1] * walk.step_bytes / 1e9

        def theirs(walk: Walk, laps: int) -> float:
            kernel = LIKWID_KERNELS[walk.kernel] + LIKWID_VECTORS[program.target.vector_name]
            command = ["likwid-bench", "-t", kernel, "-w", f"N:{walk.size}B:1", "-i", str(laps)]
            told = output_of(command, GLIBC_TUNABLES=HUGE_PAGES * given.peer_huge_pages)
            return float(re.findall(r"MByte/s:\s+([\d.]+)", told)[0]) / 1e3

        for level, size in sizes.items():
            for walk in (Walk(kernel, size) for kernel in LIKWID_KERNELS):
                laps = max(10, round(ours(walk) * 1e9 * RUN_SECONDS / size))
                name = f"{walk.kernel}, {level} ({size_text(size)}), GB/s"
                yield in_turns(name, partial(ours, walk), partial(theirs, walk, laps), given.rounds, 0.97)


def storage(topology: Topology, given: argparse.Namespace) -> Iterator[Row]:
    if not shutil.which("fio"):
        yield "storage", "", "", "", "not measured: fio is not on PATH"
        return
    folder = drive.folder_for(given.storage_dir)
    team = PinnedThreads(NativeProgram(target.host().at(None), "requests"), topology.processors[:1], False)
    with team, drive.direct_file(folder, FILE_BYTES) as descriptor:
        file = StampedFile(team, descriptor, FILE_BYTES, lambda progress: None)
        file.write()

        def theirs(pattern: str, tunables: str) -> float:
            """On the same file, and so on the same part of the drive."""
            shape = ["--bs=4k", "--time_based", f"--runtime={RANDOM_SECONDS:g}"] if "rand" in pattern else ["--bs=1m"]
            job = ["--name=peer", f"--filename=/dev/fd/{descriptor}", f"--size={FILE_BYTES}", f"--rw={pattern}", *shape]
            how = ["--thread", "--direct=1", "--ioengine=psync", "--iodepth=1", "--output-format=json"]
            told = json.loads(output_of(["fio", *job, *how], (descriptor,), GLIBC_TUNABLES=tunables))
            return told["jobs"][0][pattern.removeprefix("rand")]["bw_bytes"] / 1e6

        def ours(pattern: str) -> float:
            return getattr(file, pattern.removeprefix("rand"))(RANDOM_SECONDS if "rand" in pattern else None) / 1e6

        # Reads first: once fio has written, the file no longer holds what our reads are checked against.
        for pattern in ("read", "randread", "write", "randwrite"):
            name = f"{'random 4 KiB' if 'rand' in pattern else 'sequential 1 MiB'} {pattern.removeprefix('rand')}, MB/s"
            mine = partial(ours, pattern)
            yield in_turns(name, mine, partial(theirs, pattern, HUGE_PAGES), given.rounds, 0.9, 1.1)
            if "rand" not in pattern:
                yield in_turns("the same, fio on ordinary pages", mine, partial(theirs, pattern, ""), given.rounds, 0.9)


def scaling(topology: Topology, given: argparse.Namespace) -> Iterator[Row]:
    def mixed(together: bool) -> float:
        rates = CpuService(lambda progress: None).mixed(topology, together, 0.45, 0.05, 1 << 20).rates
        return statistics.median(rates) * (1 if together else len(topology.cores))

    name = f"cpu_mixed on all, against {len(topology.cores)} times one core, MWork/s"
    yield in_turns(name, partial(mixed, True), partial(mixed, False), min(3, given.rounds), 0.9)


def sweep(topology: Topology, given: argparse.Namespace) -> Iterator[Row]:
    started = time.monotonic()
    details = CpuService(lambda progress: None).membw(topology, 1 << 30, given.vector, 0.01, False).details
    seconds = time.monotonic() - started
    name = f"the formal sweep, with {details['remeasuredPoints']} points measured again, s"
    yield name, f"{seconds:.1f}", "", "", f"40 s: {'met' if seconds <= 40 else 'missed'}"


def main() -> None:
    parts = {part.__name__: part for part in (bandwidth, storage, scaling, sweep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run just this part; repeatable")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=5, metavar="N")
    parser.add_argument("--vector", type=int, choices=(128, 256, 512))
    parser.add_argument("--storage-dir", default="", metavar="DIR")
    parser.add_argument("--peer-huge-pages", action="store_true", help="put likwid-bench on huge pages, as we are")
    given = parser.parse_args()
    topology = detect.topology()
    try:
        vector = target.host().at(given.vector).vector_name
        print(f"{detect.device(topology).name}, {len(topology.cores)} cores, {vector}; best of {given.rounds}\n")
        print("| figure | ours | peer | ratio | target |\n|---|--:|--:|--:|---|")
        for name in given.only or parts:
            for row in parts[name](topology, given):
                print(f"| {' | '.join(row)} |", flush=True)
    except MangekyoError as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
