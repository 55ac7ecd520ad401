"""All that a run learnt of one card."""

from dataclasses import dataclass, field
from functools import cached_property

from ..measure.record import ScoreRecord, Sensed
from ..telemetry.rivals import UNNAMED
from ..telemetry.sample import PcieLink
from ..telemetry.vitals import Vitals
from .measures import speeds_of
from .survey import ListedCard


@dataclass(frozen=True)
class Ended:
    """A case that did not pass."""

    name: str
    #: The first line.
    reason: str


@dataclass
class Evidence:
    card: ListedCard
    #: Blank outside a fleet.
    host: str = ""
    before: Vitals = field(default_factory=Vitals)
    #: None unless its last case has ended.
    after: Vitals | None = None
    passed: int = 0
    failed: list[Ended] = field(default_factory=list)
    skipped: list[Ended] = field(default_factory=list)
    scores: list[ScoreRecord] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.card.id}@{self.host}" if self.host else self.card.id

    @cached_property
    def speeds(self) -> dict[str, ScoreRecord]:
        return speeds_of(self.scores)

    @property
    def sensed(self) -> list[Sensed]:
        return [score.telemetry for score in self.scores if score.telemetry]

    @property
    def rivals(self) -> list[str]:
        # They can be named best beside a child of ours.
        found = [*(seen.rivals for seen in self.sensed), self.before.rivals or ()]
        return list(max(found, key=lambda names: (len(names), UNNAMED not in names)))

    @property
    def loaded_link(self) -> PcieLink | None:
        """The best that was seen while the card worked. An idle link slows down."""
        links = [PcieLink.parsed(seen.link) for seen in self.sensed if seen.link]
        # Only AMD's cards put lanes to sleep while they compute. On others, those missing in the last case were lost.
        if links and self.before.source == "NVML":
            links = [link for link in links if link.lanes <= links[-1].lanes]
        return max(links, key=lambda link: link.gigabytes, default=None)

    @property
    def link(self) -> PcieLink | None:
        idle = (PcieLink(*vitals.link) for vitals in (self.before, self.after) if vitals and vitals.link)
        return self.loaded_link or max(idle, key=lambda link: link.gigabytes, default=None)

    @property
    def celsius(self) -> float | None:
        return max((seen.celsius for seen in self.sensed if seen.celsius), default=None)

    @property
    def watts(self) -> float | None:
        """The mean of the case that drew the most, among those long enough to tell."""
        return max((seen.watts for seen in self.sensed if seen.watts), default=None)

    @property
    def tested_bytes(self) -> int:
        return max((score.details.get("tested_mib", 0) for score in self.scores), default=0) << 20
