"""A saved run: its scores, and how each of its cases ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from ..measure.record import ScoreRecord

#: A case that a lost worker never reached.
NOT_RUN = "not run"


class CaseOutcome(NamedTuple):
    """Of one case, scored or not."""

    test: str
    #: Its parameters, without the device.
    case: str
    device: str
    #: Blank outside a fleet.
    host: str
    #: "passed", "failed", "skipped", "xfailed" or NOT_RUN.
    outcome: str
    reason: str


@dataclass(frozen=True)
class Run:
    source: str
    moment: datetime
    scores: list[ScoreRecord]
    outcomes: Sequence[CaseOutcome] = ()
    #: The machine that saved it. A results.json names none.
    host: str = ""
    #: The folder in which its tests left pictures.
    artifacts: str = ""
    #: The JSON of `mangekyo check`, if it is one.
    check: Mapping[str, Any] | None = None
