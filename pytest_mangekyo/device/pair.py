"""What the `gpu_pair` fixture gives a test: two devices in one process, under both their locks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ..errors import explains_itself
from ..job.arguments import Arguments
from ..job.job import Job
from ..job.passes import Pass
from ..job.plan import Draw
from ..job.resources import Buffer, blank_image
from ..job.result import Result
from ..job.viewing import LEAST_FLIGHTS, SHARING_MODES, Picture, Sharing
from ..measure.conditions import Shared
from ..measure.measurement import Measurement
from ..measure.schedule import Progress, Schedule
from ..plugin.api.gpu import Gpu
from ..process.child import Child
from ..shader.compiler import Compiler
from .connection import Connection, Settings
from .executor import Executor, programs_of
from .lock import DeviceLock
from .selection import PairInfo
from .viewing import Viewing

__tracebackhide__ = explains_itself


class _Seat(Connection):
    """One device of the process that it shares with `other`."""

    number = 0
    other: "_Seat"

    def _spawn(self) -> Child:
        return (
            self.other.child
            if self.other.child and self.other.is_open
            else Child("pytest_mangekyo.play.pair_session:PairService")
        )

    def _request(self, method: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return (method, *args) if method == "share" else ("on", self.number, method, *args)

    def _culprit(self, method: str) -> str:
        return f"{self.info.id}+{self.other.info.id}" if method == "share" else self.info.id


class PairExecutor:
    def __init__(
        self, info: PairInfo, settings: Settings, on_progress: Callable[[Progress], None], test: Callable[[], str]
    ) -> None:
        self.info, self._test = info, test
        self.sensors = None
        # RenderDoc records one device at a time, and would slow both.
        settings = replace(settings, renderdoc=False)
        first = _Seat(info.members[0], settings, on_progress)
        second = _Seat(info.members[1], replace(settings, window=False), on_progress)
        first.other, second.other, second.number = second, first, 1
        self._lock = DeviceLock(*info.members)
        self.members = [
            Executor(seat.info, seat.settings, on_progress, test, seat, self._lock) for seat in (first, second)
        ]
        self.captures: list[str] = []

    def measure(self, jobs: Sequence[Job], sharing: Sharing, schedule: Schedule) -> Result:
        members, link = self.members, self.members[0].link
        steps = [member.prepare(job) for member, job in zip(members, jobs, strict=True)]
        shown = sharing.composed if sharing.composed.dtype != "uint32" else None
        staging = Viewing(link, self._test(), schedule, shown, LEAST_FLIGHTS[sharing.mode])
        plays = [member.journal.began(job, own) for member, job, own in zip(members, jobs, steps, strict=True)]
        frames, timing, alone = link.call("share", steps, sharing, staging.schedule)
        for play in plays:
            play.ended(frames)
        shared = Shared(sharing.mode, {member.info.id: seconds for member, seconds in zip(members, alone, strict=True)})
        conditions = replace(staging.finish(self.captures), shared=shared)
        was_read = partial(members[0].output_was_read, jobs[0])
        programs, size = programs_of(jobs[0]), sharing.composed.size
        measurement = Measurement(
            jobs[0]._name, self.info, staging.schedule, timing, programs, was_read, None, size, conditions=conditions
        )
        return members[0].result(jobs[0], frames, measurement, plays[0])

    def capture_failure(self) -> list[tuple[str | None, str]]:
        return [found for member in self.members for found in member.capture_failure()]

    def lock(self) -> None:
        self.members[0].lock()

    def end_test(self) -> None:
        try:
            self.members[1].empty()
        finally:
            self.members[0].end_test()

    def abandon(self) -> None:
        for member in self.members:
            member.link.kill()
        self.end_test()

    def close(self) -> None:
        for member in self.members:
            member.is_closed = True
        try:
            self.end_test()
            for member in self.members:
                if member.link.is_open:
                    member.link.call("close")
        finally:
            self.abandon()


class GpuPair:
    """Two devices. `info` describes them as one, and `info.members` each."""

    def __init__(self, executor: PairExecutor, compiler: Compiler, test_folder: Callable[[], Path]) -> None:
        self.info = executor.info
        self._executor = executor
        self._gpus = [Gpu(member, compiler, test_folder) for member in executor.members]

    def share(self, mode: str, make: Callable[[Gpu], Job]) -> "SharedJob":
        """A job for `score`, whose draws the two devices divide: by frames for "afr", and by halves for "sfr".

        `make(gpu)` builds the whole frame, once for each device. Both run every pass that is not a draw. The
        result's `image` is the last composed frame. For "afr", `previous` is the other device's last.
        """
        if mode not in SHARING_MODES:
            raise ValueError(f"share(): the mode is {' or '.join(SHARING_MODES)}, not {mode!r}")
        jobs = [make(gpu) for gpu in self._gpus]
        for job, gpu in zip(jobs, self._gpus, strict=True):
            if not isinstance(job, Job) or job._executor is not gpu._executor:
                raise TypeError(f"share(): the function must return a job of the gpu that it is given, not {job!r}")
        first, second = images = [_drawn_image(job) for job in jobs]
        if (first.shape, first.dtype) != (second.shape, second.dtype):
            raise ValueError(f"share(): both devices must draw one kind of image, not {first} and {second}")
        height, width, channels = first.shape
        if mode == "sfr" and height < 2:
            raise ValueError("share(): an image of one row cannot be split")
        names = ("image", "previous") if mode == "afr" else ("image",)
        composed = {name: blank_image((width, height), first.dtype) for name in names}
        jobs[0] = Job(jobs[0]._executor, (*jobs[0]._passes, *(_composing(first, *each) for each in composed.items())))
        picture = Picture(composed["image"]._id, (width, height), first.dtype.name)
        previous = composed["previous"]._id if mode == "afr" else None
        drawn = (images[0]._id, images[1]._id)
        return SharedJob(self._executor, jobs, Sharing(mode, drawn, picture, previous, channels * first.dtype.itemsize))

    def __repr__(self) -> str:
        return f"<GpuPair {self.info.id}>"


class SharedJob:
    def __init__(self, executor: PairExecutor, jobs: Sequence[Job], sharing: Sharing) -> None:
        self._executor, self._jobs, self._sharing = executor, jobs, sharing

    def run(self) -> Result:
        """Plays a few frames; the result's `frames` says how many."""
        result = self._executor.measure(self._jobs, self._sharing, Schedule(frames=2))
        result._measurement = None
        return result

    def _measure(self, schedule: Schedule) -> Result:
        if schedule.alone or schedule.cold:
            raise TypeError("score(): a job that two devices share takes neither alone= nor cold=")
        # Frames of two devices arrive in bursts, so only their mean is a rate; the median could be anything.
        return self._executor.measure(self._jobs, self._sharing, replace(schedule, precision=None))

    def _measure_watched(self, _schedule: Schedule, _canary: Job) -> NoReturn:
        raise TypeError("score(): a job that two devices share takes no canary=")


def _drawn_image(job: Job) -> Buffer:
    """Refuses a job whose frames would come out differently once a device leaves rows out."""
    images: list[Buffer] = []
    for step in job._passes:
        if isinstance(draw := step.dispatches[0], Draw):
            image = step.arguments.outputs["image"][0]
            if step.written != {image}:
                raise ValueError(f"share(): {step.name} writes a buffer, of which each device would get only a part")
            if draw.clear is None and image not in images:
                raise ValueError(
                    f"share(): {step.name} draws over the last frame, of which each device has only a part"
                )
            images.append(image)
    if not images:
        raise ValueError(f"share() divides a job's draws, and {job._name} has none")
    if (count := len(set(images))) > 1:
        raise ValueError(f"share(): {job._name} draws into {count} images, and only one can be composed and checked")
    return images[0]


def _composing(drawn: Buffer, name: str, composed: Buffer) -> Pass:
    """Stands for the copies that fill it, so that the test must look at each device's work."""
    composed._restarts = True
    arguments = Arguments(outputs={name: (composed, None)})
    return Pass(f"the composed `{name}`", None, arguments, (), (drawn, composed), frozenset({composed}))
