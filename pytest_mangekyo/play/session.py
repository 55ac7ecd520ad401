"""What the parent may ask of one device."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from .. import backend
from ..backend.protocol import Backend, contents
from ..backend.settings import Settings
from ..backend.watchdog import Watchdog
from ..errors import Unsupported
from ..info import DeviceInfo
from ..job.plan import TRANSFER_BYTES, Draw, Resource, Step
from ..job.restoring import Restore
from ..job.viewing import Capturing, Sharing, Showing
from ..measure.conditions import Shown
from ..measure.schedule import Progress, Schedule, Timing
from ..proof.speed_up import MUCH_FASTER, speed_up
from .canary import Canary
from .observers import Observers
from .pair import PairPlayer, seconds_alone
from .player import Player, Queue
from .pulses import Pulses

_HEARTBEAT_SECONDS = 0.25
_POLLING_SECONDS = 0.0005
#: A twentieth of Windows' 2 s watchdog, and short enough to keep a desktop responsive.
_SUBMISSION_SECONDS = 0.1

Steps = Sequence[Step]


class Session:
    backend: Backend

    def __init__(self, notify: Callable[[Progress], None], partner: "Session | None" = None) -> None:
        self._notify, self._partner = notify, partner
        self._progress = Progress("running")
        self._last_beat = time.perf_counter()
        self.observers = Observers(self._report)

    def open(self, device: DeviceInfo, settings: Settings) -> None:
        # Polling would take a core from a software device.
        watchdog = Watchdog(settings.timeout, self._heartbeat, 0 if device.software else _POLLING_SECONDS)
        self.backend = backend.load(device.api)(device, settings, watchdog)
        # A software device has no watchdog, and slicing a dispatch would leave its threads idle.
        limit = settings.submission_seconds or (math.inf if device.software else _SUBMISSION_SECONDS)
        self._queue = Queue(device, self.backend.timer, watchdog, limit)

    def check(self) -> None:
        if hasattr(self, "backend"):
            self.backend.check()

    def run(self, steps: Steps, frames: int, start: Restore | None = None) -> float:
        """With a `start`, each frame begins from there. Returns about how many seconds one took."""
        with self._players([steps]) as (player,):
            owner = ExitStack()
            player.restore = self._restorer(owner, start) if start else None
            seconds = player.run(frames)
            owner.close()
        return seconds

    def contents(self, sizes: Mapping[int, int]) -> dict[int, bytes]:
        """Of several resources, each with so many bytes."""
        return {resource: contents(self.backend.memory, resource, nbytes) for resource, nbytes in sizes.items()}

    def run_in_order(self, steps: Steps, backwards: bool, seconds: float) -> None:
        with self._players([steps]) as (player,):
            player.run_in_order(backwards, seconds)

    def restore(self, start: Restore) -> None:
        self._restorer(owner := ExitStack(), start)()
        owner.close()

    def speed_up(self, steps: Steps, start: Restore, end: Restore, usual: float) -> float | None:
        """How many times faster a frame is from `end` than from `start`, if that is much."""
        with self._players([steps]) as (player,):
            owner = ExitStack()
            first, last = self._restorer(owner, start), self._restorer(owner, end)

            def timed(restore: Callable[[], None], enough: float = 0) -> float:
                player.restore = restore
                return player.time_one_frame(enough)

            ratio = speed_up(partial(timed, first, MUCH_FASTER * usual), partial(timed, last), usual)
            owner.close()
        return ratio

    def measure(
        self,
        jobs: Sequence[Steps],
        schedule: Schedule,
        watch: tuple[Steps, Sequence[Resource]] | None,
        starts: Sequence[Restore | None] = (),
    ) -> list[tuple[int, Timing]]:
        """For each job, the number of frames played, warm-up included, and the timing.

        With a cold schedule the last job is the one that evicts, and gets no timing. `watch` is a canary's
        steps, and what they write. A job with one of the `starts` begins each frame from there.
        """
        with self._players([*jobs, watch[0]] if watch else jobs) as players:
            canary, owner = None, ExitStack()
            for player, start in zip(players, starts, strict=False):
                player.restore = self._restorer(owner, start) if start else None
            if watch:
                own = players.pop()
                canary = Canary(own.name, own.once, self.backend.memory, watch[1])
            between = players.pop() if schedule.cold else None

            def one_frame() -> None:
                for player in players:
                    player.once()

            self.observers.start(one_frame)
            timings = players[0].measure(schedule, players[1:], between, canary, self.observers)
            self.observers.finish()
            owner.close()
            return [(player.frames_played, timing) for player, timing in zip(players, timings, strict=True)]

    def share(self, jobs: Sequence[Steps], sharing: Sharing, schedule: Schedule) -> tuple[int, Timing, list[float]]:
        """With the partner: the frames played, the pair's timing, and each one's seconds a frame when it is alone."""
        assert self._partner
        both, alone = (self, self._partner), "measuring each device alone"

        def reporter(phase: str) -> Callable[[float | None], None]:
            def report(share: float | None) -> None:
                for session in both:
                    session._report(Progress(phase, share))

            return report

        with self._players(jobs[:1], phase=alone) as first, both[1]._players(jobs[1:], phase=alone) as second:
            players = first + second
            seconds = [seconds_alone(player, schedule) for player in players]
            played = max(player.frames_played for player in players)
            for session, steps, player in zip(both, jobs, players, strict=True):
                # The slower catches up. Draws leave nothing behind but their picture, so the other passes are enough.
                others = [step for step in steps if not isinstance(step, Draw)]
                if others and played > player.frames_played:
                    session.run(others, played - player.frames_played)
            owner, paces = ExitStack(), [player.pace(schedule) for player in players]
            shared = self.backend.share(owner, both[1].backend, sharing, [pace.frame for pace in paces])
            pair = PairPlayer(shared, paces, sharing, schedule.in_flight)
            self.observers.start()
            warm_up = Schedule(schedule.warmup_seconds, round_seconds=schedule.round_seconds, least_rounds=1)
            pulses = Pulses(self._report if schedule.is_scored else lambda _: None)
            pair.play(warm_up, self.observers, reporter("warming up"), pulses)
            pulses.begin_phase(is_warm_up=False)
            timing = pair.play(schedule, self.observers, reporter("measuring"), pulses)
            if sharing.previous is not None:
                pair.leave_previous(sharing.previous)
            owner.close()
        return played + pair.frames_played, timing, seconds

    def add_observers(self, showing: Showing | None, capturing: Capturing | None) -> str | None:
        """For the next measurement. Returns why the window cannot be had, if so."""
        try:
            screen = self.backend.open_screen(showing) if showing else None
        except Unsupported as lack:
            return str(lack)
        self.observers = Observers(self._report, screen, self.backend, capturing)
        return None

    def remove_observers(self) -> tuple[Shown | None, list[str]]:
        """What became of the window, and the captures' paths."""
        observers, self.observers = self.observers, Observers(self._report)
        return observers.close()

    def capture(self, steps: Steps, frames: int, is_brief: bool, stem: str) -> str:
        """Plays `frames` frames and captures the last. A brief one is not cut up, which is easier to read."""
        with self._players([steps], math.inf if is_brief else None) as (player,):
            if frames > 1:
                player.run(frames - 1)
            return self.backend.capture(stem, player.once)

    @contextmanager
    def _players(self, jobs: Sequence[Steps], limit: float | None = None, phase: str = "") -> Iterator[list[Player]]:
        """`phase` replaces the players' own reports."""
        owner, queue = ExitStack(), replace(self._queue, limit=limit) if limit else self._queue
        report = (lambda _: self._report(Progress(phase))) if phase else self._report
        players = [Player(queue, self.backend.bind(owner, steps), steps, report) for steps in jobs]
        # Work that is invalid may take the driver down.
        self.backend.check()
        yield players
        owner.close()
        self._progress = Progress("running")

    def _restorer(self, owner: ExitStack, start: Restore) -> Callable[[], None]:
        memory, copies = self.backend.memory, start.copies
        copier = Player(self._queue, self.backend.bind(owner, copies), copies, self._report) if copies else None

        def restore() -> None:
            for resource, stored in start.uploads:
                memory.clear(resource)
                for offset in range(0, len(stored or b""), TRANSFER_BYTES):
                    memory.write(resource, offset, (stored or b"")[offset : offset + TRANSFER_BYTES])
            if copier:
                copier.once()

        return restore

    def _report(self, progress: Progress) -> None:
        # A heartbeat carries only the latest, and no pulse may be lost.
        if progress.pulse:
            self._notify(progress)
        else:
            self._progress = progress

    def _heartbeat(self) -> None:
        if (now := time.perf_counter()) - self._last_beat > _HEARTBEAT_SECONDS:
            self._last_beat = now
            self.observers.poll()
            self._notify(self._progress)
