"""Which threads sweep which data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import Unsupported
from ...units import size_text
from . import levels
from .topology import Core, Topology, reference_core, sharers

_MOST_IN_ALL_BYTES = 8 << 30
#: 4, 8, 16, 24, 32, 48 ... KiB.
_GRID = sorted({4 << 10, 8 << 10} | {base << shift for base in (16, 24) for shift in range(10, 33)})


@dataclass(frozen=True)
class Mode:
    name: str
    processors: list[int]
    #: Bytes a thread.
    sizes: list[int]
    #: A thread's share of each cache in KiB, by level.
    capacities: dict[int, float]
    #: Whether free memory lowered the largest size.
    is_lowered: bool

    @property
    def memory_sizes(self) -> list[int]:
        start = levels.memory_from(self.capacities, len(self.processors))
        return [size for size in self.sizes if size >> 10 >= start]


def _mode(name: str, cores: Sequence[Core], reference: Core, ceiling: int, budget: int) -> Mode:
    share = budget // len(cores)
    sizes = [size for size in [*(size for size in _GRID if size < ceiling), ceiling] if size <= share]
    if not sizes:
        raise Unsupported(f"too little free memory: half of it is {size_text(budget)}")
    capacities = {cache.level: cache.bytes / 1024 / sharers(cache, cores) for cache in reference.caches}
    return Mode(name, [core.processors[0] for core in cores], sizes, capacities, ceiling > share)


def modes(topology: Topology, ceiling: int, free_bytes: int) -> list[Mode]:
    """One thread for each class of cores, and then one on every core. The last gives the score."""
    budget, cores = free_bytes // 2, topology.cores
    references = [reference_core(members) for members in topology.classes.values()]
    planned = [
        _mode(f"single_{rank}" if rank else "single", [core], core, ceiling, budget)
        for rank, core in enumerate(references)
    ]
    if len(cores) == 1:
        return planned
    each = min(ceiling // 4, max(size for size in _GRID if size * len(cores) <= _MOST_IN_ALL_BYTES))
    together = _mode("all", cores, references[0], each, budget)
    if len(references) > 1:
        # The classes leave their caches at different sizes, so only memory means anything.
        sizes = together.memory_sizes or together.sizes[-1:]
        together = Mode("all", together.processors, sizes, together.capacities, together.is_lowered)
    return [*planned, together]
