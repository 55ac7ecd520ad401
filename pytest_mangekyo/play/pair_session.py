"""What the parent may ask of a process that drives two devices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..job.plan import Draw
from ..job.viewing import Sharing
from ..measure.schedule import Progress, Schedule, Timing
from .observers import Observers
from .pair_player import Member, PairPlayer
from .player import Player
from .session import DeviceService, Steps

#: A handful of short frames would be mostly latency, and flatter the pair.
_LEAST_SECONDS_ALONE = 0.1


class _Seat(DeviceService):
    def report(self, progress: Progress) -> None:
        """Its players only ever run by themselves."""
        self.announce(Progress("measuring each device alone"))

    def announce(self, progress: Progress) -> None:
        super().report(progress)

    @contextmanager
    def playing(self, steps: Steps) -> Iterator[Player]:
        with self._players([steps]) as (player,):
            yield player

    def member(self, player: Player, schedule: Schedule) -> Member:
        return Member(self._device, self._memory, player.pace(schedule))

    def catch_up(self, steps: Steps, frames: int) -> None:
        """Draws leave nothing behind but their picture, so the other passes are enough."""
        if frames and (others := [step for step in steps if not isinstance(step, Draw)]):
            self.run(others, frames)


class PairService:
    def __init__(self, notify: Callable[[Progress], None]) -> None:
        def notify_and_poll(progress: Progress) -> None:
            """The window is the first device's, and must also answer while the second works alone."""
            self._seats[0].stage.poll()
            notify(progress)

        self._seats: list[_Seat] = [_Seat(notify), _Seat(notify_and_poll)]

    def on(self, seat: int, method: str, *args: Any) -> Any:
        return getattr(self._seats[seat], method)(*args)

    def share(self, jobs: Sequence[Steps], sharing: Sharing, schedule: Schedule) -> tuple[int, Timing, list[float]]:
        """The number of frames played, the pair's timing, and each device's seconds a frame when it is alone."""
        seats, stage = self._seats, self._seats[0].stage
        with seats[0].playing(jobs[0]) as first, seats[1].playing(jobs[1]) as second:
            players = (first, second)
            alone = [self._alone(player, schedule) for player in players]
            played = max(player.frames_played for player in players)
            for seat, steps, player in zip(seats, jobs, players, strict=True):
                seat.catch_up(steps, played - player.frames_played)
            members = [seat.member(player, schedule) for seat, player in zip(seats, players, strict=True)]
            owner = ExitStack()
            relay = PairPlayer(owner, members, sharing, schedule.in_flight)
            stage.start()
            warm_up = Schedule(schedule.warmup_seconds, round_seconds=schedule.round_seconds, least_rounds=1)
            relay.play(warm_up, stage, lambda share: self._report(Progress("warming up", share)))
            timing = relay.play(schedule, stage, lambda share: self._report(Progress("measuring", share)))
            if sharing.previous is not None:
                relay.leave_previous(members[0].memory.image(sharing.previous))
            owner.close()
        return played + relay.frames_played, timing, alone

    def _alone(self, player: Player, schedule: Schedule) -> float:
        """For as long as the warm-up: offscreen, with nothing to compose, and by the same clock as the pair."""
        seconds = max(schedule.warmup_seconds, _LEAST_SECONDS_ALONE * schedule.is_scored)
        own = Schedule(seconds, warmup_seconds=seconds / 2, flights=schedule.flights)
        (timing,) = player.measure(own, [], None, None, Observers(self._report))
        return timing.wall_seconds / timing.frames

    def _report(self, progress: Progress) -> None:
        for seat in self._seats:
            seat.announce(progress)
