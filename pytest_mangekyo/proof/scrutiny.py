"""What the running test asks of its devices, beyond running its jobs."""

from dataclasses import dataclass


@dataclass
class Scrutiny:
    #: Whether it may record a score, for which evidence must be gathered.
    has_scores: bool = False
