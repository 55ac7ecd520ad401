"""What timing one variant found."""

import statistics
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    TIMED = "timed"
    #: The compiler removed or merged links, in every form of chain.
    FOLDED = "folded"
    #: It does not assemble for the device.
    REJECTED = "rejected"
    #: It lacks a destination or a source.
    UNCHAINED = "unchained"
    #: Its results differ from the reference.
    WRONG = "wrong"
    #: It crashed or hung, or its clock readings make no sense.
    FAILED = "failed"


class Check(StrEnum):
    #: One step to the bit, and the end of a whole chain too.
    CHAIN = "chain"
    EXACT = "exact"
    BOUND = "bound"
    NONE = "no reference"


@dataclass(frozen=True)
class Finding:
    status: Status
    #: Why it has no figures.
    reason: str = ""
    check: Check | None = None
    #: Its latency in cycles, from each of the fastest passes.
    rounds: tuple[float, ...] = ()
    #: Results a cycle on one multiprocessor, with the closer running too.
    throughput: float | None = None
    #: Machine instructions in line.
    size: float | None = None
    form: str = ""
    #: The source that carries the chain, from 1.
    carried: int | None = None
    closer: str = ""
    #: What was taken off for it.
    closer_cycles: float | None = None
    #: A hash of the machine code.
    code: str = ""

    @property
    def latency(self) -> float | None:
        return statistics.median(self.rounds) if self.rounds else None
