"""What the parent may ask of a device's process."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from ..backend.vulkan import renderdoc
from ..backend.vulkan.display import Display
from ..backend.vulkan.frame import Frame
from ..backend.vulkan.instance import Instance, need_renderdoc
from ..backend.vulkan.logical import LogicalDevice
from ..backend.vulkan.memory import Memory
from ..backend.vulkan.physical import physical_devices
from ..backend.vulkan.pipelines import Pipelines
from ..backend.vulkan.screen import Screen
from ..errors import GpuError, Unsupported
from ..info import DeviceInfo
from ..job.plan import Step
from ..job.viewing import Capturing, Showing
from ..measure.conditions import Shown
from ..measure.schedule import Progress, Schedule, Timing
from .canary import Canary
from .observers import Observers
from .player import Player

_HEARTBEAT_SECONDS = 0.25
Steps = Sequence[Step]


class Discovery:
    def __init__(self, _notify: Callable[[Any], None]) -> None:
        pass

    def devices(self, validate: bool, captures: bool, captures_later: bool) -> list[DeviceInfo]:
        """RenderDoc hides what it cannot record, so a run under it must list the devices under it too."""
        instance = Instance(validate, captures)
        if captures_later:
            need_renderdoc()
        return [device.info for device in physical_devices(instance)]


class DeviceService:
    def __init__(self, notify: Callable[[Progress], None]) -> None:
        self._notify = notify
        self._progress = Progress("running")
        self._last_beat = time.perf_counter()
        self._display: Display | str = "no window was asked for"
        self.stage = Observers(self.report)

    def open(
        self, wanted: DeviceInfo, validate: bool, timeout: float, submission_seconds: float, shows: bool, captures: bool
    ) -> None:
        self._submission_seconds = submission_seconds
        # GLFW calls Vulkan too.
        renderdoc.switch(captures)
        if shows:
            try:
                self._display = Display()
            except Unsupported as lack:
                self._display = str(lack)
        surfaces = self._display.extensions if isinstance(self._display, Display) else []
        self._instance = instance = Instance(validate, captures, surfaces)
        for physical in physical_devices(self._instance):
            if (physical.info._identity, physical.info._occurrence) == (wanted._identity, wanted._occurrence):
                break
        else:
            raise GpuError("the driver no longer lists this device")
        if surfaces and not ("graphicsQueue" in physical.info.features and physical.enable("VK_KHR_swapchain")):
            self._display = "the device lacks VK_KHR_swapchain or a graphics queue"
        with self._checked():
            self._device = LogicalDevice(physical, timeout, self._heartbeat, instance.handle if captures else None)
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

            def one_frame() -> None:
                for player in players:
                    player.once()

            self.stage.start(one_frame)
            timings = players[0].measure(schedule, players[1:], between, canary, self.stage)
            self.stage.finish()
            return [(player.frames_played, timing) for player, timing in zip(players, timings, strict=True)]

    def set_stage(self, showing: Showing | None, capturing: Capturing | None) -> str | None:
        """For the next measurement. Returns why the window cannot be had, if so."""
        screen = None
        if showing:
            if not isinstance(self._display, Display):
                return self._display
            try:
                with self._checked():
                    screen = Screen(self._display, self._instance.handle, self._device, self._memory, showing)
            except Unsupported as lack:
                return str(lack)
        self.stage = Observers(self.report, screen, self._instance.renderdoc, capturing)
        return None

    def clear_stage(self) -> tuple[Shown | None, list[str]]:
        """What became of the window, and the captures' paths."""
        stage, self.stage = self.stage, Observers(self.report)
        with self._checked():
            return stage.close()

    def capture(self, dispatches: Steps, frames: int, is_brief: bool, stem: str) -> str:
        """Plays `frames` frames and captures the last. A brief one is not cut up, which is easier to read."""
        assert self._instance.renderdoc
        with self._players([dispatches], math.inf if is_brief else None) as (player,):
            if frames > 1:
                player.run(frames - 1)
            return self._instance.renderdoc.capture(stem, player.once)

    def report(self, progress: Progress) -> None:
        self._progress = progress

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
    def _players(self, jobs: Sequence[Steps], limit: float | None = None) -> Iterator[list[Player]]:
        owner = ExitStack()
        with self._checked():
            frames = [Frame(self._device, owner, self._pipelines, self._memory, steps) for steps in jobs]
        with self._checked():
            yield [Player(self._device, frame, limit or self._submission_seconds, self.report) for frame in frames]
            owner.close()
        self._progress = Progress("running")

    def _heartbeat(self) -> None:
        if (now := time.perf_counter()) - self._last_beat > _HEARTBEAT_SECONDS:
            self._last_beat = now
            self.stage.poll()
            self._notify(self._progress)
