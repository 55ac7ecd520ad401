"""Threads that are pinned to their processors and run a kernel together."""

import ctypes
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from .errors import CpuError, WrongOutput
from .native import NativeProgram

WORD = 1 << 64
FOREVER = 1e9
_NOTICE_SECONDS = 0.5
#: Around a task, so that no two threads write to one line, or to a pair that is fetched together.
_PADDING_WORDS = 32
Item = TypeVar("Item")
Done = TypeVar("Done")


class ThreadTask:
    """A kernel's arguments and state on one thread, as kernels/drive.ll lays them out."""

    def __init__(self, *arguments: int) -> None:
        self._words = np.zeros(2 * _PADDING_WORDS + 10, np.uint64)[_PADDING_WORDS:]
        self._words[4 : 4 + len(arguments)] = np.array(arguments, np.uint64)
        self.state = self._words[1:4]
        self.address = self._words.ctypes.data

    @property
    def steps(self) -> int:
        return int(self._words[0])

    @property
    def sum(self) -> int:
        return int(self.state[0])


@dataclass(frozen=True)
class Samples:
    """Each by thread and sample. Seconds run from the common start to the thread's own end."""

    steps: np.ndarray
    seconds: np.ndarray


def pin(processor: int) -> str | None:
    """Holds the calling thread to the processor. Returns why that failed, if it did."""
    try:
        os.sched_setaffinity(0, {processor})
        held = os.sched_getaffinity(0)
    except OSError as error:
        return error.strerror or str(error)
    return None if held == {processor} else f"its affinity reads back as {sorted(held)}"


class PinnedThreads:
    def __init__(
        self, program: NativeProgram, processors: Sequence[int], pins: bool, alive: Callable[[], None] = lambda: None
    ) -> None:
        """`alive` is called during a long run, for as long as that makes headway."""
        self.program = program
        self.processors = processors
        self._pins = pins
        self._alive = alive
        self._threads = [ThreadPoolExecutor(1) for _ in processors]
        #: Why a thread is not, or was not always, held to its processor.
        self.unpinned: dict[int, str] = {}
        if pins:
            failures = zip(processors, self.each(pin, processors), strict=True)
            self.unpinned = {processor: why for processor, why in failures if why}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pins:
            # A cpuset that shrinks, or a processor that goes offline, moves a thread without a word.
            masks = zip(self.processors, self.each(os.sched_getaffinity, [0] * len(self.processors)), strict=True)
            moved = {own: f"it was moved to {sorted(mask)}" for own, mask in masks if mask != {own}}
            self.unpinned = moved | self.unpinned
        for thread in self._threads:
            thread.shutdown()

    def each(
        self, work: Callable[[Item], Done], items: Iterable[Item], headway: Callable[[], object] = lambda: None
    ) -> list[Done]:
        """Gives each thread its item, all at once."""
        running = [thread.submit(work, item) for thread, item in zip(self._threads, items, strict=True)]
        before = headway()
        while wait(running, _NOTICE_SECONDS).not_done:
            if (now := headway()) != before:
                before = now
                self._alive()
        return [future.result() for future in running]

    def run(
        self, kernel: str, tasks: Sequence[ThreadTask], seconds: Sequence[float], most_steps: int = WORD - 1
    ) -> Samples:
        """A sample for each of `seconds`. It has at least one step, and ends with the first that is over time."""
        durations = (np.array(seconds) * 1e9).astype(np.int64)
        gates = np.zeros((len(seconds), 2), np.int64)
        out = np.zeros((len(tasks), len(seconds), 2), np.int64)
        address = self.program.address(kernel)
        common = (gates.ctypes.data, len(tasks), durations.ctypes.data, len(seconds), most_steps)

        def drive(thread: int) -> None:
            if status := self.program.drive(address, tasks[thread].address, *common, out[thread].ctypes.data):
                raise CpuError(os.strerror(ctypes.get_errno()) if status < 0 else "a request was cut short")

        before = [task.steps for task in tasks]
        self.each(drive, range(len(tasks)), lambda: [task.steps for task in tasks])
        # The proofs go by the tasks' counts, and the rates by the samples'.
        if [task.steps for task in tasks] != (before + out[..., 0].sum(axis=1)).tolist():
            raise WrongOutput(f"{kernel}: the samples count other steps than were done")
        return Samples(out[..., 0], out[..., 1] / 1e9)
