"""What any source of telemetry gives. A figure that the card does not report is None."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .vitals import Vitals

#: GT/s of one lane, by generation from 1.
LANE_RATES = (2.5, 5.0, 8.0, 16.0, 32.0, 64.0)


class PcieLink(NamedTuple):
    generation: int
    lanes: int

    def __str__(self) -> str:
        return f"PCIe {self.generation} x{self.lanes}"

    @classmethod
    def parsed(cls, text: str) -> "PcieLink":
        return cls(*map(int, text.removeprefix("PCIe ").split(" x")))

    @property
    def gigabytes(self) -> float:
        """What it carries in a second, each way."""
        payload = 8 / 10 if self.generation <= 2 else 128 / 130 if self.generation <= 5 else 242 / 256
        return self.lanes * LANE_RATES[self.generation - 1] * payload / 8


@dataclass(frozen=True)
class Sample:
    core_mhz: float | None = None
    memory_mhz: float | None = None
    celsius: float | None = None
    watts: float | None = None
    #: A counter that only rises.
    joules: float | None = None
    link: PcieLink | None = None
    #: What holds the clocks down at this moment.
    throttles: frozenset[str] = frozenset()
    #: Other programs on the card.
    rivals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ratings:
    """What the card can do at most."""

    cores: int | None = None
    bus_bits: int | None = None
    core_mhz: float | None = None
    memory_mhz: float | None = None
    #: A desktop's card at its own power limit. It is made to run into that, and seldom reaches its top clock.
    boosts_freely: bool = False


class Sensors(Protocol):
    source: str
    ratings: Ratings

    def read(self) -> Sample: ...

    def vitals(self) -> Vitals: ...
