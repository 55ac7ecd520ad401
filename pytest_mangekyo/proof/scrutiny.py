"""What the running test asks of its devices, beyond running its jobs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .rehearsal import Rehearsal


@dataclass
class Scrutiny:
    #: Whether it may record a score, for which evidence must be gathered.
    has_scores: bool = False
    rehearsal: "Rehearsal | None" = None
    sanitizes: bool = False
    #: The sanitizer's reasons for review.
    doubts: dict[str, None] = field(default_factory=dict)

    def doubt(self, *reasons: str) -> None:
        self.doubts |= dict.fromkeys(reasons)
