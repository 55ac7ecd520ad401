"""What the running test asks of its devices, beyond running its jobs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..shader.counting.coverage import Coverage
    from .rehearsal import Rehearsal


@dataclass
class Scrutiny:
    #: Whether scores are counted, and not timed.
    counts: bool = False
    #: With --gpu-cov, what has run since the last test was reported.
    coverage: "Coverage | None" = None
    #: Whether it may record a score, for which evidence must be gathered.
    has_scores: bool = False
    rehearsal: "Rehearsal | None" = None
    sanitizes: bool = False
    #: The sanitizer's reasons for review.
    doubts: dict[str, None] = field(default_factory=dict)

    def doubt(self, *reasons: str) -> None:
        self.doubts |= dict.fromkeys(reasons)
