"""What `score` needs to know of any timed work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..info import DeviceInfo
from ..telemetry.summary import Telemetry
from .conditions import Conditions
from .counts import Counts
from .schedule import Schedule, Timing


@dataclass(frozen=True)
class Proof:
    """What the test's checks, and the harness's own, say of a score."""

    is_compared: bool = False
    #: Why there is to be no score.
    withheld: str | None = None
    #: Reasons for review.
    doubts: Sequence[str] = ()


#: Looks into the timed result as it is scored. What it returns is called once the test has passed.
Examine = Callable[[Any], Callable[[], Proof]]


@dataclass(frozen=True)
class Measurement:
    #: Names the work in messages.
    what: str
    device: DeviceInfo
    schedule: Schedule
    timing: Timing
    #: A hash of each piece of code that ran, by its name.
    programs: Mapping[str, str]
    #: Whether the test has, by now, looked at output that depends on all of the work.
    was_read: Callable[[], bool]
    telemetry: Telemetry | None = None
    #: Width and height, if the work draws.
    image_size: tuple[int, int] | None = None
    conditions: Conditions = field(default_factory=Conditions)
    examine: Examine = lambda timed: Proof
    #: If it was counted: for the whole frame under a blank name, and for its "compute" and its "render" passes.
    counts: Mapping[str, Counts] = field(default_factory=dict)

    @property
    def why_preview(self) -> str | None:
        period, frames = self.schedule.period, self.timing.frames
        is_cut_short = period and frames % period
        return self.conditions.why_preview or (
            f"no whole period: {frames:,} of {period:,} frames" if is_cut_short else None
        )
