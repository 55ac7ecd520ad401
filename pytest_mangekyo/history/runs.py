"""A saved run: its scores, and how each of its cases ended."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ..measure.record import ScoreRecord

#: A case that a lost worker never reached.
NOT_RUN = "not run"
#: A case that has begun. It is saved so only if its run is killed.
UNFINISHED = "unfinished"


class CaseOutcome(NamedTuple):
    """Of one case, scored or not."""

    test: str
    #: Its parameters, without the device.
    case: str
    device: str
    #: Blank outside a fleet.
    host: str
    #: "passed", "failed", "skipped", "xfailed", NOT_RUN or UNFINISHED.
    outcome: str
    reason: str
    #: Only of the PTX timer's device, whose id is that of its card's Vulkan one.
    api: str = ""

    @property
    def is_of_lost_host(self) -> bool:
        return self.reason.startswith(f"{self.host} was lost")

    @property
    def lacked_a_device(self) -> bool:
        return not self.device and "-no-gpu-" in f"-{self.case}-"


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
    #: By host, as in a case: the id of each card that its drivers listed, selected or not. Older files have none.
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
