"""Runs jobs on two devices in one process, under both their locks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from ..backend.settings import Settings
from ..errors import explains_itself
from ..job.arguments import Arguments
from ..job.job import Job
from ..job.passes import Pass
from ..job.plan import Draw
from ..job.resources import Buffer, Image
from ..job.result import Result
from ..job.viewing import LEAST_FLIGHTS, Picture, Sharing
from ..measure.conditions import Shared
from ..measure.measurement import Measurement
from ..measure.schedule import Progress, Schedule
from ..proof.scrutiny import Scrutiny
from ..shader.access import Access
from .connection import Connection
from .executor import Executor
from .lock import DeviceLock
from .selection import PairInfo
from .viewing import Viewing

__tracebackhide__ = explains_itself


class PairExecutor:
    def __init__(
        self,
        info: PairInfo,
        settings: Settings,
        on_progress: Callable[[Progress], None],
        test: Callable[[], str],
        scrutiny: Scrutiny | None = None,
    ) -> None:
        self.info, self._test = info, test
        self.sensors = None
        # RenderDoc records one device at a time, and would slow both.
        settings = replace(settings, renderdoc=False)
        first = Connection(info.members[0], settings, on_progress)
        second = Connection(info.members[1], replace(settings, window=False), on_progress, beside=first)
        self._lock = DeviceLock(*info.members)
        self.members = [
            Executor(seat.info, seat.settings, on_progress, test, seat, self._lock, scrutiny)
            for seat in (first, second)
        ]
        self.captures: list[str] = []

    def measure(self, jobs: Sequence[Job], sharing: Sharing, schedule: Schedule) -> Result:
        members, connection = self.members, self.members[0].connection
        steps = [member.prepare(job) for member, job in zip(members, jobs, strict=True)]
        shown = sharing.composed if sharing.composed.dtype != "uint32" else None
        viewing = Viewing(connection, self._test(), schedule, shown, LEAST_FLIGHTS[sharing.mode])
        plays = [member.replay_log.began(job, own) for member, job, own in zip(members, jobs, steps, strict=True)]
        first, second = (members[seat].watcher.watching(jobs[seat], steps[seat], None) for seat in range(2))
        with first as own, second as others:
            frames, timing, alone = connection.session.share([own, others], sharing, viewing.schedule)
        for play in plays:
            play.ended(frames)
        shared = Shared(sharing.mode, {member.info.id: seconds for member, seconds in zip(members, alone, strict=True)})
        conditions = replace(viewing.finish(self.captures), shared=shared)
        was_read = partial(members[0].output_was_read, jobs[0])
        programs, size = jobs[0]._programs, sharing.composed.size
        measurement = Measurement(
            jobs[0]._name, self.info, viewing.schedule, timing, programs, was_read, None, size, conditions=conditions
        )
        measurement = replace(measurement, examine=members[0].examiner.examining(jobs[0], None))
        return members[0].result(jobs[0], frames, measurement, plays[0])

    def capture_failure(self) -> list[tuple[str | None, str]]:
        return [found for member in self.members for found in member.capture_failure()]

    def lock(self) -> None:
        self.members[0].lock()

    def save_buffers(self) -> None:
        for member in self.members:
            member.save_buffers()

    def end_test(self) -> None:
        try:
            self.members[1].empty()
        finally:
            self.members[0].end_test()

    def abandon(self) -> None:
        for member in self.members:
            member.connection.kill()
        self.end_test()

    def close(self) -> None:
        for member in self.members:
            member.is_closed = True
        try:
            self.end_test()
            for member in self.members:
                member.connection.close()
        finally:
            self.abandon()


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


def shared_job(executor: PairExecutor, mode: str, jobs: list[Job]) -> SharedJob:
    """`jobs` are the whole frame, once for each device."""
    if any(job._restored for job in jobs):
        raise TypeError("share() takes no fresh() job")
    first, second = images = [_drawn_image(job) for job in jobs]
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        raise ValueError(f"share(): both devices must draw one kind of image, not {first} and {second}")
    height, width, channels = first.shape
    if mode == "sfr" and height < 2:
        raise ValueError("share(): an image of one row cannot be split")
    names = ("image", "previous") if mode == "afr" else ("image",)
    composed = {name: Image((width, height), first.dtype, restarts=True) for name in names}
    jobs[0] = Job(jobs[0]._executor, (*jobs[0]._passes, *(_composing(first, *each) for each in composed.items())))
    picture = Picture(composed["image"]._id, (width, height), first.dtype.name)
    previous = composed["previous"]._id if mode == "afr" else None
    drawn = (images[0]._id, images[1]._id)
    return SharedJob(executor, jobs, Sharing(mode, drawn, picture, previous, channels * first.dtype.itemsize))


def _drawn_image(job: Job) -> Buffer:
    """Refuses a job whose frames would come out differently once a device leaves rows out."""
    images: list[Buffer] = []
    for step in job._passes:
        if isinstance(draw := step.steps[0], Draw):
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
    arguments = Arguments(outputs={name: (composed, None)})
    return Pass(f"the composed `{name}`", None, arguments, (), {drawn: Access.READ, composed: Access.BOTH})
