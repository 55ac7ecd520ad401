"""What verdicts and reports know of a score, whichever kind of file it was saved in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ..legacy.results.config import Curve
from ..measure.rates import rate_text

#: A case that a lost worker never reached.
NOT_RUN = "not run"


@dataclass(frozen=True, slots=True)
class Times:
    """In seconds for one unit of declared work."""

    mean: float
    median: float
    least: float
    rounds: int
    #: The rounds' standard deviation over their mean; None if it was not saved.
    noise: float | None = None
    #: The run in order, cut into equal stretches.
    trace: Sequence[float] = ()


class Share(NamedTuple):
    of: str
    share: float


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    #: The history key, without the host that a fleet adds.
    key: str
    #: The key without the device: scores that share it may be ranked together.
    measure: str
    workload: str
    #: The contract, or the test that has none.
    title: str
    case: str
    #: "formal", "quick" or "preview".
    tier: str
    score: float
    unit: str
    times: Times
    moment: datetime
    #: The file that it came from.
    source: str
    statistic: str = "median"
    #: Whether it is from a results.json, which names a device and has no id for it.
    is_record: bool = False
    #: The declared count that gives the score.
    work: float | None = None
    #: How many units of declared work a frame holds.
    scale: float = 1
    #: "compute" or "render", if only those passes were timed.
    part: str = ""
    window_seconds: float = 0
    device: str = ""
    device_name: str = ""
    #: As `DeviceInfo.kind`. A record tells only "cpu" and "software" from the rest.
    device_kind: str = ""
    #: Whether every other process on the host competes with it, or with the clock that timed it.
    shares_cpu: bool = True
    #: The share of the host's processors that other programs took meanwhile.
    others_cpu: float = 0
    host: str = ""
    in_fleet: bool = False
    driver: str = ""
    shader: str = ""
    features: str = ""
    commit: str = ""
    core_mhz: float | None = None
    memory_mhz: float | None = None
    limit: Share | None = None
    review: Sequence[str] = ()
    curves: Mapping[str, Curve] = field(default_factory=dict)
    #: What the test gave as `info`, as the summary words it.
    info: str = ""
    #: `info` and `details`, or a record's `workloadConfig`.
    facts: Mapping[str, object] = field(default_factory=dict)
    #: How it failed --gpu-regression, if it did.
    regression: str = ""

    @property
    def place(self) -> str:
        """The device, with its host where that is part of what it is."""
        return f"{self.device}@{self.host}" if self.in_fleet else self.device

    @property
    def name(self) -> str:
        return f"{self.key}@{self.host}" if self.in_fleet else self.key

    @property
    def score_text(self) -> str:
        return rate_text("", self.score, self.unit)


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
    rows: list[Row]
    outcomes: Sequence[CaseOutcome] = ()
