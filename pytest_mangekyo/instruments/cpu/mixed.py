"""cpu_mixed: a dependent chain with a branch that cannot be foreseen, on all processors at once or on each in turn."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...measure.schedule import Progress
from .errors import CpuError
from .native import NativeProgram
from .outcome import CpuOutcome, Notify, pooled, restriction_keys, throttled
from .threads import PinnedThreads, ThreadTask
from .topology import Topology

ROUNDS = 3
SEEDS = (0x243F6A8885A308D3, 0x13198A2E03707344)


@dataclass(frozen=True)
class _Run:
    #: MWork by thread and round, and the rounds' seconds up to the last thread's end.
    work: np.ndarray
    seconds: np.ndarray
    checksums: list[tuple[int, int]]
    unpinned: dict[int, str]

    @property
    def rates(self) -> list[float]:
        return (self.work.sum(axis=0) / self.seconds).tolist()


@dataclass(frozen=True)
class Mixed:
    program: NativeProgram
    topology: Topology
    seconds: float
    warmup: float
    #: The units in a lap. Each starts from the seeds, so that each has the same checksum.
    lap: int
    notify: Notify

    def on_all(self) -> CpuOutcome:
        processors = self.topology.processors
        run = self._run(processors, Progress("all processors"))
        middle = run.rates.index(statistics.median(run.rates))
        pinned = len(processors) - len(run.unpinned) if self.topology.pins else 0
        own = {
            "aggregation": "median",
            "affinityMode": "failed" if run.unpinned else self._mode,
            "threads": len(processors),
            "pinnedThreads": pinned,
            "workerScores": ",".join(f"{work / run.seconds[middle]:.6f}" for work in run.work[:, middle]),
        }
        info = {"threads": f"{len(processors)}" + f" ({pinned} pinned)" * (pinned < len(processors))}
        return self._outcome(run.rates, own, info, run.checksums, len(processors))

    def on_each(self) -> CpuOutcome:
        processors, runs = self.topology.processors, {}
        for done, processor in enumerate(processors):
            runs[processor] = run = self._run([processor], Progress(f"processor {processor}", done / len(processors)))
            if run.unpinned:
                why = run.unpinned[processor]
                raise CpuError(f"no per-core score: a thread could not be held to processor {processor}: {why}")
        medians = {processor: statistics.median(run.rates) for processor, run in runs.items()}
        own = {
            "aggregation": "arithmetic_mean_of_per_core_medians",
            "affinityModes": self._mode,
            "perCore": ",".join(f"{processor}:{score:.6f}" for processor, score in medians.items()),
        }
        info = {"slowest": f"{min(medians.values()):.1f}", "fastest": f"{max(medians.values()):.1f}"}
        rates = pooled((run.rates for run in runs.values()), statistics.fmean)
        return self._outcome(rates, own, info, [run.checksums[0] for run in runs.values()], 1)

    @property
    def _mode(self) -> str:
        return "strict" if self.topology.pins else self.topology.affinity

    def _run(self, processors: Sequence[int], progress: Progress) -> _Run:
        self.notify(progress)
        tasks = [ThreadTask(self.lap, *SEEDS) for _ in processors]
        with PinnedThreads(self.program, processors, self.topology.pins, lambda: self.notify(progress)) as team:
            samples = team.run("mixed", tasks, [self.warmup] + [self.seconds / ROUNDS] * ROUNDS)
        work, seconds = samples.steps[:, 1:] * (self.lap / 1e6), samples.seconds[:, 1:].max(axis=0)
        checksums = [(int(laps), task.sum) for laps, task in zip(samples.steps.sum(axis=1), tasks, strict=True)]
        return _Run(work, seconds, checksums, team.unpinned)

    def _outcome(
        self,
        rates: list[float],
        own: dict[str, Any],
        info: dict[str, str],
        checksums: list[tuple[int, int]],
        threads: int,
    ) -> CpuOutcome:
        topology = self.topology
        details = {
            "kernel": "cpu_mixed_v1",
            "rounds": ROUNDS,
            "totalMeasureSeconds": f"{self.seconds:g}",
            "roundSeconds": f"{self.seconds / ROUNDS:g}",
            "warmupSeconds": f"{self.warmup:g}",
            "topologySource": topology.source,
            "affinityCapability": topology.affinity,
            "logicalProcessors": len(topology.processors),
            "physicalCores": len(topology.cores),
            **restriction_keys(topology),
            "coreClassLabels": "inferred_rank_not_architectural_identity",
            "checksumRole": "oracle",
            "sequence": "standalone",
            **own,
            "lapUnits": self.lap,
        }
        programs = {"mixed": self.program.digest}
        return CpuOutcome(rates, details, programs, info, preview=throttled(topology, threads), checksums=checksums)
