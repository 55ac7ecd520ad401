"""What went on around a score's frames: a window, RenderDoc, or a second device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Shown:
    #: The picture's width and height.
    size: tuple[int, int]
    #: "immediate", "mailbox" or "fifo".
    present_mode: str
    #: How many of the timed frames reached the window.
    frames: int
    #: "resized", "minimised" and "held up", if that happened to the window while frames were timed.
    disturbances: tuple[str, ...]
    was_closed: bool

    @property
    def is_paced(self) -> bool:
        return self.present_mode == "fifo"


@dataclass(frozen=True)
class Captured:
    #: When the capture was due, after clamping; None if only a key takes them.
    at_seconds: float | None = None
    captures: Sequence[str] = ()


@dataclass(frozen=True)
class Shared:
    #: "afr" or "sfr".
    mode: str
    #: Wall seconds a frame, by the id of the device that drew them all alone.
    alone: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Windowed:
    """What a score keeps of its window."""

    size: Sequence[int]
    present_mode: str
    display_paced: bool
    fps: float


@dataclass(frozen=True)
class Paired:
    """What a score keeps of its two devices."""

    mode: str
    alone_fps: Mapping[str, float]
    speed_up: float | None = None


@dataclass(frozen=True)
class Conditions:
    shown: Shown | None = None
    #: Present whenever RenderDoc was loaded.
    captured: Captured | None = None
    shared: Shared | None = None
    #: The frames in flight, if --gpu-flights changed them.
    flights: int | None = None

    @property
    def apart(self) -> list[str]:
        """Each gives the score a history key and a contract of its own."""
        applies = {
            "windowed": self.shown,
            "vsync": self.shown and self.shown.is_paced,
            "disturbed": self.shown and self.shown.disturbances,
            "renderdoc": self.captured,
            f"flights{self.flights}": self.flights,
        }
        return [name for name, value in applies.items() if value]

    @property
    def disturbance(self) -> str | None:
        events = self.shown.disturbances if self.shown else ()
        return f"the window was {' and '.join(events)}" if events else None

    @property
    def why_preview(self) -> str | None:
        return self.disturbance or ("--gpu-flights" if self.flights else None)

    def windowed(self, frame_seconds: float) -> Windowed | None:
        """`frame_seconds` is by the wall clock."""
        shown = self.shown
        return Windowed(shown.size, shown.present_mode, shown.is_paced, 1 / frame_seconds) if shown else None

    def paired(self, frame_seconds: float) -> Paired | None:
        if not (shared := self.shared):
            return None
        # The display's pace says nothing of the pair's.
        speed_up = None if self.shown and self.shown.is_paced else min(shared.alone.values()) / frame_seconds
        return Paired(shared.mode, {device: 1 / seconds for device, seconds in shared.alone.items()}, speed_up)
