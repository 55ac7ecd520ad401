"""What one frame executed. A counted score has this in place of a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

#: Each count's stored name, and what a reader is told. The first that is above 0 gives the score.
COUNTS = {
    "instructions": "instructions",
    "bytes_loaded": "bytes loaded",
    "bytes_stored": "bytes stored",
    "arithmetic": "arithmetic",
    "flops": "flops",
    "uniform_bytes": "uniform bytes",
    "shared_bytes": "shared bytes",
    "atomics": "atomics",
    "barriers": "barriers",
    "texture_reads": "texture reads",
    "texture_writes": "texture writes",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class CountedLine:
    #: Or the shader's name, for work that has no line.
    file: str
    number: int = 0
    #: A checksum of its text, by which it is found again after lines above it have come or gone.
    mark: str = ""
    counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Counts:
    """Those that are 0 are left out."""

    totals: Mapping[str, int]
    lines: Sequence[CountedLine] = ()
    #: Why another run may count otherwise.
    varies: str | None = None
