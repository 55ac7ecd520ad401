"""cpu_storage: sequential 1 MiB and random 4 KiB requests, one at a time, past the system's cache."""

import os
from pathlib import Path

import numpy as np

from ...measure.schedule import Progress
from . import block, drive
from .errors import CpuError, WrongOutput
from .native import NativeProgram
from .outcome import CpuOutcome, Notify
from .threads import FOREVER, WORD, PinnedThreads, ThreadTask
from .topology import Topology

BLOCK_BYTES, SEQUENTIAL_BLOCKS = 4096, 256
_REQUEST_BYTES = BLOCK_BYTES * SEQUENTIAL_BLOCKS
_PASSES = 3


class StampedFile:
    """Times requests to a file, and keeps its own account of what each block must hold. Rates are bytes a second."""

    def __init__(self, team: PinnedThreads, descriptor: int, nbytes: int, notify: Notify) -> None:
        self._team = team
        self._descriptor = descriptor
        self._notify = notify
        self._random = np.random.default_rng(9)
        shape = (SEQUENTIAL_BLOCKS, BLOCK_BYTES // 8)
        # Random, and stamped block by block, so that a drive can neither compress nor merge them.
        self._contents = self._random.integers(0, WORD, shape, np.uint64)
        # On a huge page, a request is one piece. Ordinary pages are scattered by chance, which can halve the rate.
        self._pool, self._landing = block.words(2 * _REQUEST_BYTES).reshape(2, *shape)
        self._pool[:] = self._contents
        #: For each block, the serial number of the request that wrote it last.
        self._serials = np.zeros(nbytes // BLOCK_BYTES, np.uint64)
        self._last_serial = 0

    def write(self, seconds: float | None = None) -> float:
        """One pass over the file, or random blocks for so many seconds."""
        rate, blocks, _ = self._requests("put", self._pool, seconds)
        serials = np.arange(1, len(blocks) + 1, dtype=np.uint64) + np.uint64(self._last_serial)
        np.maximum.at(self._serials, blocks, serials[:, None])
        self._last_serial += len(blocks)
        os.fsync(self._descriptor)
        return rate

    def read(self, seconds: float | None = None) -> float:
        rate, blocks, total = self._requests("get", self._landing, seconds)
        ends = self._stamps(blocks) + self._contents[blocks % SEQUENTIAL_BLOCKS, -1]
        if total != int((ends * (2 * blocks + 1)).sum()):
            raise WrongOutput(f"storage: {len(blocks):,} reads did not return the blocks that were written last")
        return rate

    def verify(self) -> None:
        """Every byte, read by Python and not by the kernel."""
        expected = self._contents.copy()
        for first in range(0, len(self._serials), SEQUENTIAL_BLOCKS):
            self._notify(Progress("verifying the file", first / len(self._serials)))
            if os.preadv(self._descriptor, [self._landing.data], first * BLOCK_BYTES) != _REQUEST_BYTES:
                raise WrongOutput(f"storage: the file ends before block {first + SEQUENTIAL_BLOCKS:,}")
            expected[:, 0] = self._stamps(np.arange(first, first + SEQUENTIAL_BLOCKS, dtype=np.uint64))
            if (wrong := (self._landing != expected).any(axis=1)).any():
                raise WrongOutput(f"storage: block {first + int(wrong.argmax()):,} does not hold what was written")
        if os.fstat(self._descriptor).st_size != len(self._serials) * BLOCK_BYTES:
            raise WrongOutput("storage: a write went beyond the file's end")

    def _stamps(self, blocks: np.ndarray) -> np.ndarray:
        return self._serials[blocks] << np.uint64(32) | blocks

    def _requests(self, kernel: str, buffer: np.ndarray, seconds: float | None) -> tuple[float, np.ndarray, int]:
        """The rate, the blocks of each request that was made, and the kernel's sum."""
        length = 1 if seconds else SEQUENTIAL_BLOCKS
        order = np.arange(0, len(self._serials), length, dtype=np.uint64)
        if seconds:
            self._random.shuffle(order)
        task = ThreadTask(self._descriptor, buffer.ctypes.data, order.ctypes.data, len(order), length)
        task.state[2] = self._last_serial
        samples = self._team.run(kernel, [task], [seconds or FOREVER], WORD - 1 if seconds else len(order))
        steps = int(samples.steps[0, 0])
        blocks = np.resize(order, steps)[:, None] + np.arange(length, dtype=np.uint64)
        return blocks.size * BLOCK_BYTES / float(samples.seconds[0, 0]), blocks, task.sum


def measure(
    program: NativeProgram, topology: Topology, folder: Path, nbytes: int, seconds: float, notify: Notify
) -> CpuOutcome:
    # Not pinned: a thread that sleeps in every request does best where the scheduler wakes it.
    team = PinnedThreads(program, topology.processors[:1], False, lambda: notify(Progress("timing the drive")))
    with drive.direct_file(folder, nbytes) as descriptor, team:
        file = StampedFile(team, descriptor, nbytes, notify)
        try:
            file.write()
            fetched_before = drive.bytes_from_drives()
            writes, reads = zip(*((file.write(), file.read()) for _ in range(_PASSES)), strict=True)
            fetched = drive.bytes_from_drives()
            rates = {"SeqRead": max(reads), "SeqWrite": max(writes)}
            rates |= {"RandRead": file.read(seconds), "RandWrite": file.write(seconds)}
            file.verify()
        except (CpuError, OSError) as error:
            raise CpuError(f"a request to the test file in {folder} failed: {error}") from None
    iops = {name: round(rates[name] / BLOCK_BYTES) for name in ("RandRead", "RandWrite")}
    details = {
        "storageMeasured": 1,
        **drive.paging_keys(folder),
        "storageDirectIo": 1,
        "storageFileMiB": nbytes >> 20,
        **{f"storage{name}MBps": round(rate / 1e6, 1) for name, rate in rates.items()},
        **{f"storage{name}Iops": count for name, count in iops.items()},
        "storageFileSystem": drive.file_system(folder),
    }
    info = {
        "write": f"{rates['SeqWrite'] / 1e9:.3f} GB/s",
        "random read": f"{iops['RandRead']:,} IOPS",
        "random write": f"{iops['RandWrite']:,} IOPS",
        "in": str(folder),
    }
    is_cached = fetched is not None and fetched_before is not None and fetched - fetched_before < _PASSES * nbytes
    preview = "the system did not count the reads as a drive's, so a cache may have served them" if is_cached else None
    return CpuOutcome([rates["SeqRead"]], details, {"requests": program.digest}, info, preview=preview)
