"""The processors that this process may use, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Cache:
    level: int
    bytes: int
    #: The processors that share it, whether or not this process may use them.
    processors: frozenset[int]


@dataclass(frozen=True)
class Core:
    processors: tuple[int, ...]
    #: Those that hold data, from the smallest.
    caches: tuple[Cache, ...] = ()
    #: Its class, from 0 for the fastest.
    rank: int = 0


@dataclass(frozen=True)
class Topology:
    cores: tuple[Core, ...]
    source: str
    #: Whether this system can hold a thread to a processor.
    pins: bool
    system_processors: int
    system_cores: int
    #: How many processors' worth of time a cgroup allows, if it sets a limit.
    quota: float | None = None

    @property
    def processors(self) -> list[int]:
        return sorted(processor for core in self.cores for processor in core.processors)

    @property
    def affinity(self) -> str:
        return "strict_sched_affinity" if self.pins else "scheduler_managed"

    @property
    def classes(self) -> dict[str, list[Core]]:
        """By name, from the fastest. The names are ranks by what the OS says, not microarchitectures."""
        ranks = sorted({core.rank for core in self.cores})
        middle = [f"InferredMid{number or ''}" for number in range(len(ranks) - 2)]
        names = ["InferredPerformance", *middle, "InferredEfficiency"] if len(ranks) > 1 else ["InferredUniform"]
        return {
            name: [core for core in self.cores if core.rank == rank] for name, rank in zip(names, ranks, strict=True)
        }

    @property
    def restrictions(self) -> dict[str, str]:
        """What keeps this process from the whole machine."""
        said = {}
        if len(self.processors) < self.system_processors:
            said["processors"] = f"{len(self.processors)} of the machine's {self.system_processors}"
        if self.quota:
            said["quota"] = f"{self.quota:g} processors"
        return said

    def disguised(self, classes: int, hides_last_cache: bool) -> "Topology":
        """With the cores dealt in order into at most that many classes, unless it is 0."""
        cores = []
        for number, core in enumerate(self.cores):
            rank = number * classes // len(self.cores) if classes else core.rank
            cores.append(Core(core.processors, core.caches[:-1] if hides_last_cache else core.caches, rank))
        return replace(self, cores=tuple(cores))


def sharers(cache: Cache, cores: Sequence[Core]) -> int:
    """How many of the cores use the cache."""
    return max(1, sum(core.processors[0] in cache.processors for core in cores))


def reference_core(cores: Sequence[Core]) -> Core:
    """The second of a class, since the first tends to serve the interrupts."""
    return cores[min(1, len(cores) - 1)]
