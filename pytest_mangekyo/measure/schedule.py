"""How long to measure, and what a measurement gives back."""

import math
import statistics
from dataclasses import dataclass, field, replace

#: Submissions queued at once, so that the device never waits for Python.
IN_FLIGHT = 3
#: The most that a test or --gpu-flights may ask for.
MOST_FLIGHTS = 16


@dataclass(frozen=True)
class Schedule:
    #: The timed window; with `precision`, the longest that it may last.
    seconds: float = 0.0
    #: An exact number of timed frames, in place of `seconds`.
    frames: int | None = None
    #: Stop once the median is known to within this share of itself.
    precision: float | None = None
    warmup_seconds: float = 0.0
    round_seconds: float = 0.0125
    least_rounds: int = 2
    #: Each frame is submitted by itself and waited for, and the host times that round trip.
    alone: bool = False
    #: The device's caches are emptied before each frame.
    cold: bool = False
    #: Each frame is a submission of its own, with this many queued at once.
    flights: int | None = None
    #: The frames differ, and repeat after this many. The window holds whole periods where one fits.
    period: int | None = None
    #: Each shader's time is told apart.
    per_pass: bool = False
    #: Only a score's frames are shown in a window or captured, and not those of `job.time()`.
    is_scored: bool = False

    def in_whole_periods(self, frame_seconds: float) -> "Schedule":
        fit = self.seconds / frame_seconds / self.period if self.period and not self.frames else 0
        if not self.period or not 1 <= fit < math.inf:
            return self
        return replace(self, frames=round(fit) * self.period, precision=None)

    @property
    def in_flight(self) -> int:
        return 1 if self.alone else self.flights or IN_FLIGHT


@dataclass(frozen=True)
class Timing:
    #: Seconds a frame, one value a round.
    rounds: list[float]
    #: Seconds a frame, one value for each interval of a second or more.
    intervals: list[float]
    frames: int
    #: The sum over the timed frames, by the clock in use.
    seconds: float
    wall_seconds: float
    #: Why the wall clock was used; None for GPU timestamps.
    wall_clock_reason: str | None
    longest_submission: float
    #: By GPU timestamps, the same for each shader alone if that was asked for, or else for the compute and the render
    #: passes of a job that draws.
    parts: dict[str, "Timing"] = field(default_factory=dict)
    #: How often a canary came out the same.
    canary_checks: int | None = None

    def part(self, name: str | None) -> "Timing":
        """The whole, where the parts were not told apart."""
        return self.parts.get(name or "", self)

    @property
    def mean(self) -> float:
        return self.seconds / self.frames

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)


@dataclass(frozen=True)
class Pulse:
    """The latest second or so of a score's frames."""

    #: When it ended, from the start of the warm-up.
    at_seconds: float
    is_warm_up: bool
    fps: float
    #: Seconds a frame in each part, by GPU timestamps. Empty where those cannot be used.
    parts: dict[str, float]


@dataclass(frozen=True)
class Progress:
    phase: str
    #: The share done, where it is known.
    share: float | None = None
    #: It waits for something outside this run, perhaps for ever.
    is_blocked: bool = False
    pulse: Pulse | None = None
