"""What the running test asks of its devices, beyond running its jobs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .rehearsal import Rehearsal


@dataclass
class Scrutiny:
    #: Whether it may record a score, for which evidence must be gathered.
    has_scores: bool = False
    rehearsal: "Rehearsal | None" = None
