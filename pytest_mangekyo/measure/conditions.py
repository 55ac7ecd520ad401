"""What went on around a score's frames: a window, RenderDoc, or a second device."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..text import counted
from ..units import number_text

#: Matches each of `Conditions.apart`.
APART = r"windowed|vsync|disturbed|renderdoc|flights\d+"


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
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shared:
    #: "afr" or "sfr".
    mode: str
    #: Wall seconds a frame, by the id of the device that drew them all alone.
    alone: Mapping[str, float] = field(default_factory=dict)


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

    def stored(self, frame_seconds: float) -> dict[str, Any]:
        """The members of `extra_info`. `frame_seconds` is by the wall clock."""
        shown, captured, shared = self.shown, self.captured, self.shared
        members: dict[str, Any] = {"conditions": self.apart, "window": None, "renderdoc": None, "pair": None}
        if shown:
            members["window"] = {
                "size": list(shown.size),
                "present_mode": shown.present_mode,
                "display_paced": shown.is_paced,
                "fps": 1 / frame_seconds,
            }
        if captured:
            members["renderdoc"] = {"at_seconds": captured.at_seconds, "captures": list(captured.files)}
        if shared:
            members["pair"] = {
                "mode": shared.mode,
                "alone_fps": {device: 1 / seconds for device, seconds in shared.alone.items()},
                # The display's pace says nothing of the pair's.
                "speed_up": None if shown and shown.is_paced else min(shared.alone.values()) / frame_seconds,
            }
        return members


def remarks(extra: Mapping[str, Any]) -> Iterator[str]:
    """For a score's row in the summary."""
    if window := extra.get("window"):
        yield f"windowed at {number_text(window['fps'])} FPS" + ", display-paced" * window["display_paced"]
    if renderdoc := extra.get("renderdoc"):
        yield f"under RenderDoc, {counted(len(renderdoc['captures']), 'capture')}"
    if (pair := extra.get("pair")) and pair["speed_up"]:
        yield f"{number_text(pair['speed_up'])}x {max(pair['alone_fps'], key=pair['alone_fps'].get)} alone"
