"""Remembers how a test's buffers came to hold what they do, so that a failed job can be played again under RenderDoc.

Loading RenderDoc from the start would slow every test and hide device features from it.
"""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..job.job import Job
from ..job.plan import Step
from .connection import Connection
from .placing import Placement

#: A longer run is not played again in full.
_LONGEST_REPLAY_SECONDS = 30.0
#: A frame this short cannot trip a display's watchdog.
_BRIEF_SECONDS = 0.5


@dataclass(eq=False)
class Play:
    name: str
    steps: Sequence[Step]
    #: What each of its buffers came from.
    sources: list["Play | _Upload"]
    order: int
    #: Until it has ended, nothing is known but that it has a first frame.
    frames: int = 1
    seconds: float | None = None
    began: float = field(default_factory=time.perf_counter)

    def ended(self, frames: int) -> None:
        self.frames, self.seconds = frames, time.perf_counter() - self.began

    @property
    def replayed_frames(self) -> int:
        return self.frames if (self.seconds or 0) <= _LONGEST_REPLAY_SECONDS else 1


@dataclass(eq=False)
class _Upload:
    placement: Placement
    order: int


class ReplayLog:
    """Unless it `is_kept`, it holds on to nothing."""

    def __init__(self, is_kept: bool) -> None:
        self._is_kept = is_kept
        self._order = itertools.count()
        self._sources: dict[int, Play | _Upload] = {}
        #: The job that the test last ran, or last read a result of.
        self.suspect: Play | None = None

    def filled(self, placement: Placement) -> None:
        if self._is_kept:
            self._sources[placement.resource.id] = _Upload(placement, next(self._order))

    def freed(self, buffer_id: int) -> None:
        self._sources.pop(buffer_id, None)

    def began(self, job: Job, steps: Sequence[Step]) -> Play:
        sources = [self._sources[buffer._id] for buffer in job._buffers] if self._is_kept else []
        play = Play(job._name, steps, sources, next(self._order))
        if self._is_kept:
            self._sources |= {buffer._id: play for buffer in job._written}
        self.looked_at(play)
        return play

    def looked_at(self, play: Play) -> None:
        if self._is_kept:
            self.suspect = play

    def clear(self) -> None:
        self._sources.clear()
        self.suspect = None


def captured_again(play: Play, connection: Connection, stem: str) -> tuple[str, str]:
    """Plays all that led up to it, then captures its last frame. Returns the file, and what is in it."""
    earlier = _ancestors(play)
    # The last description of each asks the most of it.
    for resource in {
        one.placement.resource.id: one.placement.resource for one in earlier if isinstance(one, _Upload)
    }.values():
        connection.session.backend.memory.add(resource)
    for event in earlier:
        if isinstance(event, Play):
            connection.session.run(event.steps, event.replayed_frames)
        else:
            event.placement.fill(connection)
    frames = play.replayed_frames
    is_brief = play.seconds is not None and play.seconds / play.frames < _BRIEF_SECONDS
    path = connection.session.capture(play.steps, frames, is_brief, stem)
    what = f"frame {frames:,} of {play.name}, on {connection.info.id}"
    if any(isinstance(event, Play) and event.replayed_frames < event.frames for event in [*earlier, play]):
        what += f"; a run of over {_LONGEST_REPLAY_SECONDS:g} s was cut to one frame, so the buffers may differ"
    return path, what


def _ancestors(play: Play) -> list[Play | _Upload]:
    found: set[Play | _Upload] = set()
    waiting = list(play.sources)
    while waiting:
        if (event := waiting.pop()) not in found:
            found.add(event)
            waiting += event.sources if isinstance(event, Play) else []
    return sorted(found, key=lambda event: event.order)
