"""What the parent may ask of a device's process."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..errors import GpuError
from ..info import DeviceInfo
from ..job.plan import Step
from ..measure.schedule import Progress, Schedule, Timing
from .canary import Canary
from .frame import Frame
from .instance import Instance
from .logical import Device
from .memory import Memory
from .physical import physical_devices
from .pipelines import Pipelines
from .player import Player

_HEARTBEAT_SECONDS = 0.25
Steps = Sequence[Step]


class Discovery:
    def __init__(self, _notify: Callable[[Any], None]) -> None:
        pass

    def devices(self, validate: bool) -> list[DeviceInfo]:
        return [device.info for device in physical_devices(Instance(validate))]


class DeviceService:
    def __init__(self, notify: Callable[[Progress], None]) -> None:
        self._notify = notify
        self._progress = Progress("running")
        self._last_beat = time.perf_counter()

    def open(self, wanted: DeviceInfo, validate: bool, timeout: float, submission_seconds: float) -> None:
        self._submission_seconds = submission_seconds
        self._instance = Instance(validate)
        for physical in physical_devices(self._instance):
            if (physical.info.identity, physical.info.occurrence) == (wanted.identity, wanted.occurrence):
                break
        else:
            raise GpuError("the driver no longer lists this device")
        with self._checked():
            self._device = Device(physical, timeout, self._heartbeat)
            self._memory = Memory(self._device)
            self._pipelines = Pipelines(self._device)

    def memory(self, method: str, *args: Any) -> Any:
        with self._checked():
            return getattr(self._memory, method)(*args)

    def run(self, dispatches: Steps, frames: int) -> None:
        with self._players([dispatches]) as (player,):
            player.run(frames)

    def measure(
        self, jobs: Sequence[Steps], schedule: Schedule, watch: tuple[Steps, dict[int, int]] | None
    ) -> list[tuple[int, Timing]]:
        """For each job, the number of frames played, warm-up included, and the timing.

        With a cold schedule the last job is the one that evicts, and gets no timing. `watch` is a canary's
        steps, and the sizes of the buffers that they write.
        """
        with self._players([*jobs, watch[0]] if watch else jobs) as players:
            canary = None
            if watch:
                own = players.pop()
                canary = Canary(own.name, own.once, self._memory, watch[1])
            between = players.pop() if schedule.cold else None
            timings = players[0].measure(schedule, players[1:], between, canary)
            return [(player.frames_played, timing) for player, timing in zip(players, timings, strict=True)]

    def census(self) -> dict[str, int]:
        return {"buffers": len(self._memory), "pipelines": len(self._pipelines)}

    def release(self) -> None:
        with self._checked():
            self._memory.free_all()
            self._pipelines.clear()

    def close(self) -> None:
        """Destroys everything in order, which lets the validation layer report leaks."""
        with self._checked():
            self._pipelines.clear()
            self._memory.close()
            self._device.close()
            self._instance.close()

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except GpuError as error:
            # What the layer saw is likely to be the cause.
            try:
                self._instance.raise_validation_errors()
            except GpuError as objections:
                raise GpuError(f"{error}, after {objections}") from None
            raise
        self._instance.raise_validation_errors()

    @contextmanager
    def _players(self, jobs: Sequence[Steps]) -> Iterator[list[Player]]:
        owner = ExitStack()
        with self._checked():
            frames = [Frame(self._device, owner, self._pipelines, self._memory, steps) for steps in jobs]
        with self._checked():
            yield [Player(self._device, frame, self._submission_seconds, self._report) for frame in frames]
            owner.close()
        self._progress = Progress("running")

    def _report(self, progress: Progress) -> None:
        self._progress = progress

    def _heartbeat(self) -> None:
        if (now := time.perf_counter()) - self._last_beat > _HEARTBEAT_SECONDS:
            self._last_beat = now
            self._notify(self._progress)
