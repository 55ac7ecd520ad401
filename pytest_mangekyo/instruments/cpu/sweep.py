"""Measures the curves of a mode, and proves each point."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...measure.schedule import Progress
from . import latency, source
from .bandwidth import DataBlock, Walk
from .outcome import Notify
from .plan import Mode
from .threads import PinnedThreads, ThreadTask

WARMUP_SAMPLES, SAMPLES = 2, 7
LATENCY = "latency"
_DISTURBED_BELOW = 0.85
_MOST_RETRIES = 2


@dataclass
class Swept:
    mode: Mode
    #: Bytes or loads a second in each sample, by kernel and size.
    points: dict[str, dict[int, list[float]]] = field(default_factory=dict)
    remeasured: int = 0


def undisturbed(measure: Callable[[], list[float]]) -> tuple[list[float], bool]:
    """The samples of the first quiet attempt, or else of the best; and whether it took more than one."""
    attempts: list[list[float]] = []
    while len(attempts) <= _MOST_RETRIES:
        attempts.append(samples := measure())
        if statistics.median(samples) >= _DISTURBED_BELOW * max(samples):
            return samples, len(attempts) > 1
    return max(attempts, key=statistics.median), True


class Sweeper:
    """A team with a block for each thread."""

    def __init__(self, team: PinnedThreads, block_bytes: int, sample_seconds: float) -> None:
        self._team = team
        self._seconds = sample_seconds
        self._blocks = team.each(DataBlock, [block_bytes] * len(team.processors))

    def bandwidth(self, kernel: str, size: int) -> tuple[list[float], bool]:
        walk = Walk(kernel, size)
        tasks = {block: block.task(walk) for block in self._blocks}
        point = self._point(walk.entry, list(tasks.values()), walk.step_bytes, self._seconds)
        self._team.each(lambda block: block.prove(walk, tasks[block]), self._blocks)
        return point

    def latency(self, size: int) -> tuple[list[float], bool]:
        """This spoils the block for `bandwidth`."""
        (task,) = self._team.each(lambda block: latency.chain(block.words, size), self._blocks)
        point = self._point("chase", [task], latency.LOADS, self._seconds / 2)
        latency.prove(size, task)
        return point

    def _point(
        self, kernel: str, tasks: Sequence[ThreadTask], step_work: int, seconds: float
    ) -> tuple[list[float], bool]:
        def rates() -> list[float]:
            # A second attempt follows at once, and finds everything warm.
            warmups = 0 if tasks[0].steps else WARMUP_SAMPLES
            samples = self._team.run(kernel, tasks, [seconds] * (warmups + SAMPLES))
            return (samples.steps / samples.seconds * step_work).sum(axis=0)[warmups:].tolist()

        return undisturbed(rates)


def _order(mode: Mode, streaming: Sequence[str]) -> Iterator[tuple[str, int]]:
    for size in mode.sizes:
        streams = size in (mode.memory_sizes or mode.sizes[-1:])
        yield from ((kernel, size) for kernel in ("read", "write", "copy", *(streaming if streams else ())))
    if len(mode.processors) == 1:
        yield from ((LATENCY, size) for size in mode.sizes)


def sweep(team: PinnedThreads, mode: Mode, sample_seconds: float, notify: Notify) -> Swept:
    bench, swept = Sweeper(team, mode.sizes[-1], sample_seconds), Swept(mode)
    order = list(_order(mode, source.streaming_kernels(team.program.target)))
    for done, (kernel, size) in enumerate(order):
        notify(Progress(f"sweeping {mode.name}", done / len(order)))
        samples, was_repeated = bench.latency(size) if kernel == LATENCY else bench.bandwidth(kernel, size)
        swept.points.setdefault(kernel, {})[size] = samples
        swept.remeasured += was_repeated
    return swept
