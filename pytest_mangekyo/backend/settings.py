"""How a run wants its devices driven."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    timeout: float = 60.0
    validate: bool = False
    #: The longest that a submission should last; None picks by the kind of device.
    submission_seconds: float | None = None
    window: bool = False
    vsync: bool = False
    flights: int | None = None
    #: Whether RenderDoc is loaded, and how far into each score it takes a capture unasked.
    renderdoc: bool = False
    capture_seconds: float | None = None
    capture_failed: bool = False
    captures_folder: Path | None = None
