"""The kernels that read, write and copy a data set, each timed and checked."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from pytest_mangekyo import Buffer, Gpu, Job, Result

from .. import SHADERS
from . import pattern
from .pattern import CHUNK_BYTES, ELEMENT_BYTES, GROUP, ROW_BYTES, total

SHADER = {name: SHADERS / f"memory/{name}.spv" for name in ("read", "read_wide", "write", "copy", "check", "reread")}
SHADER["read_cuda"] = SHADERS / "memory/read_sm75.ptx"
KERNELS = ("write", "read", "copy")
ROUNDS = 10
#: The shape that only reading has. Its kernel loads 64-bit numbers.
WIDE = 64
#: Of the untimed kernels.
_EACH = 16
_REREAD_TURN_BYTES = 8 * ROW_BYTES
_seeds = itertools.count(1 << 20, 1 << 14)


@dataclass(frozen=True)
class Point:
    size: int
    #: Read plus written, in one frame.
    moved: int
    timed: Result

    @property
    def rate(self) -> float:
        return self.moved / self.timed.seconds / 1e9


class DataSet:
    """A buffer whose first bytes hold the pattern of `seed`."""

    def __init__(self, gpu: Gpu, nbytes: int, *, host: bool = False) -> None:
        self.gpu, self.nbytes = gpu, nbytes
        self.buffer = gpu.buffer((nbytes // ELEMENT_BYTES, 4), np.uint32, host=host, scratch=True)
        self.seed = 0

    def job(self, kernel: str, size: int, each: int, laps: int = 1, **arguments: Buffer | int) -> Job:
        grid = (CHUNK_BYTES // ELEMENT_BYTES // each, size // CHUNK_BYTES, laps)
        if kernel == "read" and self.gpu.info.api == "cuda":
            shader = self.gpu.shader(SHADER["read_cuda"], entry=f"each_{each}", block=GROUP)
            return self.gpu.job(shader, threads=grid, counters=counters(self.gpu), source=arguments["source"])
        return self.gpu.job(SHADER[kernel], threads=grid, counters=counters(self.gpu), each=each, **arguments)  # type: ignore[arg-type]

    def writer(self, size: int, each: int = _EACH, laps: int = 1) -> Job:
        """With a new seed each time, so that data left from before cannot pass for its work."""
        self.seed = next(_seeds) % (1 << 32)
        return self.job("write", size, each, laps, target=self.buffer, seed=self.seed)

    def flaw(self, size: int) -> str | None:
        """What is wrong with the first `size` bytes, if anything."""
        found = self.job("check", size, _EACH, source=self.buffer, sound=counters(self.gpu), seed=self.seed).run()
        if wrong := size // ELEMENT_BYTES - total(found.sound):
            return f"{wrong:,} of {size // ELEMENT_BYTES:,} elements do not hold what was written"
        is_summed = total(found.counters) == total(pattern.row_sums(self.seed, size))
        return None if is_summed else "the data does not add up to the host's sum"


def counters(gpu: Gpu) -> Buffer:
    return gpu.buffer(pattern.COUNTERS, np.uint32)


@dataclass
class Traffic:
    """Times the kernels, all by the one clock."""

    #: For one point.
    seconds: float
    #: None takes whichever times the next point.
    clock: str | None = None
    #: How many times written data has been checked.
    checks: int = field(default=0, init=False)

    def write(self, data: DataSet, size: int, each: int, laps: int = 1, longer: float = 1) -> Point:
        timed = self._time(data.writer(size, each, laps), longer)
        self._check_groups(timed, size, each, laps)
        self.check(data, size, "write")
        return Point(size, size * laps, timed)

    def read(self, data: DataSet, size: int, each: int, laps: int = 1, longer: float = 1) -> Point:
        kernel = "read_wide" if each == WIDE else "read"
        timed = self._time(data.job(kernel, size, each, laps, source=data.buffer), longer)
        expected = total(pattern.row_sums(data.seed, size), laps * timed.frames)
        assert total(timed.counters) == expected, f"reading {size:,} bytes gave the wrong checksum"
        return Point(size, size * laps, timed)

    def copy(self, source: DataSet, target: DataSet, size: int, each: int, laps: int = 1, longer: float = 1) -> Point:
        assert target.seed != source.seed, "the target may hold this data already"
        timed = self._time(source.job("copy", size, each, laps, source=source.buffer, target=target.buffer), longer)
        target.seed = source.seed
        self._check_groups(timed, size, each, laps)
        self.check(target, size, "copy")
        return Point(size, 2 * size * laps, timed)

    def reread(self, data: DataSet, block: int, groups: int, bytes_a_group: int) -> Point:
        # A multiple of four laps is a whole number of turns.
        laps = 4 * (bytes_a_group // (4 * block) | 1)
        blocks = min(groups, data.nbytes // block)
        job = data.gpu.job(
            SHADER["reread"],
            threads=groups * GROUP,
            source=data.buffer,
            counters=counters(data.gpu),
            elements=block // ELEMENT_BYTES,
            blocks=blocks,
            turns=laps * block // _REREAD_TURN_BYTES,
        )
        timed = self._time(job, 1)
        block_sums = pattern.row_sums(data.seed, blocks * block).reshape(blocks, -1).sum(axis=1, dtype=np.uint32)
        expected = total(np.resize(block_sums, groups), laps * timed.frames)
        assert total(timed.counters) == expected, f"rereading blocks of {block:,} bytes gave the wrong checksum"
        return Point(block, groups * laps * block, timed)

    def transfer(self, source: DataSet, target: DataSet, queue: str, longer: float) -> Point:
        """By the driver's own copy, which the host always times. Its bytes cross the link once, so they count once."""
        source.writer(source.nbytes).run()
        timed = source.gpu.copy(source.buffer, target.buffer, queue=queue).time(longer * self.seconds, rounds=ROUNDS)
        target.seed = source.seed
        self.check(target, target.nbytes, f"copy on the {queue} queue")
        return Point(source.nbytes, source.nbytes, timed)

    def check(self, data: DataSet, size: int, what: str) -> None:
        flaw = data.flaw(size)
        assert not flaw, f"after the {what} of {size:,} bytes, {flaw}"
        self.checks += 1

    def _time(self, job: Job, longer: float) -> Result:
        timed = job.time(longer * self.seconds, rounds=ROUNDS)
        self.clock = self.clock or timed.clock
        assert timed.clock == self.clock, (
            "the device's timestamps kept time with the wall clock over some lengths of work and not over others, "
            "so no one clock can be trusted for the whole sweep"
        )
        return timed

    @staticmethod
    def _check_groups(timed: Result, size: int, each: int, laps: int) -> None:
        groups = size // (each * ROW_BYTES) * laps * timed.frames
        assert total(timed.counters) == groups % (1 << 32), f"not every group of the {size:,} bytes ran"
