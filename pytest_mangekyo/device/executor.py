"""Runs jobs on one device, and keeps track of which buffers are there and what they hold."""

import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..backend.settings import Settings
from ..errors import GpuError, ShaderError, Unsupported, explains_itself
from ..info import DeviceInfo
from ..job.job import Job
from ..job.plan import Draw, ImageSpec, Resource, Step
from ..job.resources import Buffer, DataBuffer, copy_of
from ..job.result import Cut, Result
from ..job.textures import Image
from ..measure.measurement import Measurement
from ..measure.schedule import Progress, Schedule
from ..proof.scrutiny import Scrutiny
from ..telemetry.recorder import Recorder, sensors_of
from ..telemetry.sample import Sensors
from .connection import Connection
from .counting import Covering, counted
from .evict import eviction
from .examiner import Examiner
from .lock import LINK, DeviceLock
from .placing import Placement, fetched, little_outputs
from .replay import Play, ReplayLog, captured_again
from .viewing import Viewing, capture_stem, picture_of
from .watcher import Watcher

__tracebackhide__ = explains_itself


class Executor:
    """Holds the device's lock from `lock`, or a first run, until `end_test`."""

    def __init__(
        self,
        info: DeviceInfo,
        settings: Settings,
        on_progress: Callable[[Progress], None],
        test: Callable[[], str] = lambda: "job",
        connection: Connection | None = None,
        lock: DeviceLock | None = None,
        scrutiny: Scrutiny | None = None,
    ) -> None:
        """`test` gives a name for windows and captures. A device of a pair is handed its `connection` and `lock`."""
        self.info = info
        self.connection = connection or Connection(info, settings, on_progress)
        self._on_progress = on_progress
        self._test = test
        self._lock = lock or DeviceLock(info)
        self.replay_log = ReplayLog(settings.capture_failed)
        #: Files that scores have made, for the plugin to take.
        self.captures: list[str] = []
        #: Ids of the buffers on the device, with the objects that keep them there.
        self._resident: dict[int, weakref.ref[Buffer]] = {}
        #: How each of them was made, and the edition that it was filled with.
        self._filled: dict[int, tuple[Resource, int]] = {}
        self._changed: set[int] = set()
        self._results: weakref.WeakSet[Result] = weakref.WeakSet()
        #: Changes whenever the device's buffers are gone, which tells an old Result so.
        self._generation = 0
        #: The passes that something which this test has read depends on, a bit for each.
        self._seen = 0
        self.is_closed = False
        self.scrutiny = scrutiny or Scrutiny()
        self.covering = Covering(self)
        self.examiner = Examiner(self, self.scrutiny)
        self.watcher = Watcher(self, self.scrutiny)

    def run(self, job: Job, frames: int) -> Result:
        steps = self.prepare(job)
        start = self.examiner.before(job, steps, is_timed=False)
        play = self.replay_log.began(job, steps)
        brought, results = dict[int, bytes](), list[Result]()
        with self.watcher.watching(job, steps, frames) as watched:
            self.connection.later.run(watched, frames, start.restore if start else None)
            self.connection.meanwhile = lambda: results.append(self.result(job, frames, None, play, brought))
            brought |= little_outputs(self.connection, job._written)
            play.ended(1 if start else frames)
        return results[0]

    def measure(self, jobs: Sequence[Job], schedule: Schedule, canary: Job | None = None) -> list[Result]:
        """Several jobs take turns."""
        if self.scrutiny.counts and not self.scrutiny.rehearsal:
            return [counted(self, job, schedule) for job in jobs]
        if schedule.cold and any(all(step.shader_hash is None for step in job._passes) for job in jobs):
            raise ValueError("cold= times single frames, and the host's clock is too coarse for a single copy")
        played = [*jobs, eviction(self)] if schedule.cold else jobs
        steps = [self.prepare(job) for job in played]
        if schedule.per_pass:
            steps = [[replace(step, part=step.name) for step in each] for each in steps]
        if len(queues := {each[0].queue for each in steps}) > 1:
            raise ValueError(f"work that takes turns must share a queue, and not use {' and '.join(sorted(queues))}")
        compared = [one._described("") for one in canary._written if not one._scratch] if canary else []
        if canary and not compared:
            raise ValueError("the canary writes nothing that could be compared")
        watch = (self.prepare(canary), compared) if canary else None
        starts = [self.examiner.before(job, own, is_timed=True) for job, own in zip(jobs, steps, strict=False)]
        if rehearsal := self.scrutiny.rehearsal:
            schedule = rehearsal.shortest(schedule)
            if canary:
                rehearsal.note_canary(canary)
        # Presenting one of two rivals would burden the other.
        viewing = Viewing(self.connection, self._test(), schedule, picture_of(jobs[0]) if len(jobs) == 1 else None)
        schedule = viewing.schedule
        plays = [self.replay_log.began(job, own_steps) for job, own_steps in zip(jobs, steps, strict=False)]
        restores = [start.restore if start else None for start in starts]
        with ExitStack() as watching:
            for number, job in enumerate(jobs):
                steps[number] = list(watching.enter_context(self.watcher.watching(job, steps[number], None)))
            if canary and watch:
                watch = (list(watching.enter_context(self.watcher.watching(canary, watch[0], None))), watch[1])
            with self._turn_on_the_link(jobs, schedule), Recorder(self.sensors) as recorder:
                timed = self.connection.session.measure(steps, schedule, watch, restores)
        conditions = viewing.finish(self.captures)
        telemetry = recorder.last(sum(timing.wall_seconds for _, timing in timed))
        if telemetry and len(played) > 1:
            # The power was drawn by all of them.
            telemetry = replace(telemetry, watts=None)
        results = []
        for job, play, (frames, timing) in zip(jobs, plays, timed, strict=False):
            play.ended(1 if job._restored else frames)
            was_read = partial(self.output_was_read, job)
            size = next((step.size for step in reversed(play.steps) if isinstance(step, Draw)), None)
            measurement = Measurement(
                job._name,
                self.info,
                schedule,
                timing,
                job._programs,
                was_read,
                telemetry,
                size,
                conditions=conditions,
                examine=self.examiner.examining(job, play.steps),
            )
            results.append(self.result(job, frames, measurement, play))
        return results

    def _turn_on_the_link(self, jobs: Sequence[Job], schedule: Schedule) -> AbstractContextManager[None]:
        """Cards that are timed against system memory, or by their round trips, would slow each other."""
        uses_link = schedule.alone or any(
            isinstance(one, DataBuffer) and one._on_host for job in jobs for one in job._buffers
        )
        return DeviceLock(LINK).held(self._on_progress) if uses_link and not self.info.software else nullcontext()

    def capture_failure(self) -> list[tuple[str | None, str]]:
        """A capture of the job that the test last used, with what it holds; or None, with why there is none."""
        settings, play = self.connection.settings, self.replay_log.suspect
        if not (play and settings.captures_folder):
            return []
        self.lock()
        connection = Connection(
            self.info, replace(settings, renderdoc=True, validate=False, window=False), self._on_progress
        )
        try:
            connection.open()
            return [captured_again(play, connection, capture_stem(settings.captures_folder, f"failed-{self._test()}"))]
        except Unsupported as lack:
            return [(None, f"there is none: {lack}")]
        except (GpuError, RuntimeError) as problem:
            return [(None, f"there is none, because {play.name} also failed under RenderDoc: {problem}")]
        finally:
            connection.kill()

    def output_was_read(self, job: Job) -> bool:
        return all(self._seen >> step.id & 1 for step in job._passes)

    @cached_property
    def sensors(self) -> Sensors | None:
        return sensors_of(self.info)

    def free_bytes(self, on_host: bool) -> int:
        self._open()
        self._free_unused()
        return self.connection.session.backend.memory.free_bytes(on_host)

    def lock(self) -> None:
        self._lock.acquire(self._on_progress)

    def end_test(self) -> None:
        try:
            self.empty()
        finally:
            self._lock.release()

    def empty(self) -> None:
        """Empties the device, after saving what a wider fixture still holds, which then also survives a crash."""
        try:
            if self.connection.is_open and self._resident:
                self.covering.collect()
                self._keep_results(self._changed)
                if not self.scrutiny.rehearsal:
                    self.save_buffers()
                self.connection.session.backend.release()
        finally:
            self._forget_buffers()
            self._seen = 0
            self.examiner.start_over()
            self.watcher = Watcher(self, self.scrutiny)

    def save_buffers(self) -> None:
        for buffer in filter(None, [self._resident[number]() for number in self._changed]):
            if buffer._outlasts_a_test and self.connection.is_open:
                buffer._initial = self._contents(self._generation, {}, {}, buffer)

    def abandon(self) -> None:
        """Stops at once, whatever the device is doing."""
        self.connection.kill()
        self.end_test()

    def close(self) -> None:
        self.is_closed = True
        self.end_test()
        self.connection.close()

    def _open(self) -> None:
        # It would wait for ever for a lock that this very test holds, or score one device in another's name.
        if self.is_closed:
            raise GpuError(f"this job was made for {self.info.id}, whose tests are over: keep jobs in fixtures")
        self.lock()
        if not self.connection.is_open:
            self._forget_buffers()
            self.connection.open()

    def _free_unused(self) -> None:
        for number in [number for number, buffer in self._resident.items() if buffer() is None]:
            self.connection.later.backend.memory.free(number)
            del self._resident[number]
            self._filled.pop(number, None)
            self._changed.discard(number)
            self.replay_log.freed(number)

    def prepare(self, job: Job) -> list[Step]:
        self._open()
        job._follow_addresses()
        buffers = job._buffers
        labels = job._labels
        for part in (part for buffer in buffers for part in buffer._links.values()):
            part._root._offer_address()
        for buffer in buffers:
            self._bring_up_to_date(buffer)
        stale = {buffer._id for buffer in buffers if buffer._restarts} & self._changed
        written = {buffer._id for buffer in job._written}
        self._free_unused()
        if any(step.arguments.writes_anywhere for step in job._passes):
            reachable = (*buffers, *(buffer() for buffer in self._resident.values()))
            written |= {one._id for one in reachable if isinstance(one, DataBuffer) and one._is_addressed}
        self._keep_results(stale | written)
        for buffer in buffers:
            buffer._sent_links = tuple(part._link for part in buffer._links.values())
        unfilled = [buffer for buffer in buffers if buffer._id not in self._filled or buffer._id in stale]
        placements = [Placement.of(buffer, labels.get(buffer, "buffer"), buffer._initial) for buffer in unfilled]
        # All must have their addresses before any is filled.
        for buffer, placement in zip(unfilled, placements, strict=True):
            self.allocate(buffer, placement.resource)
        for buffer, placement in zip(unfilled, placements, strict=True):
            self._upload(buffer, placement)
        self._changed |= written
        rehearsal = self.scrutiny.rehearsal
        return (rehearsal.steps_of(job) or self.prepare(self._idle)) if rehearsal else job._steps

    @cached_property
    def _idle(self) -> Job:
        """Stands in for a job of which no pass is left."""
        return eviction(self, is_smallest=True)

    def result(
        self,
        job: Job,
        frames: int,
        measurement: Measurement | None,
        play: Play,
        brought: Mapping[int, bytes] | None = None,
    ) -> Result:
        job._note_run(frames)
        if rehearsal := self.scrutiny.rehearsal:
            rehearsal.note_run(job, is_only_timed=bool(measurement and not measurement.schedule.is_scored))
        made_by = {buffer: buffer._made_by for buffer in job._buffers}
        untouched = {buffer: buffer._initial for buffer in job._buffers if buffer._id not in self._changed}

        note_read = self.examiner.reader(job)

        def on_read(buffer: Buffer, name: str | None, array: np.ndarray, cut: Cut) -> np.ndarray:
            self._seen |= made_by[buffer]
            self.replay_log.looked_at(play)
            self.scrutiny.doubt(*self.watcher.sanitizer.doubts.get(buffer, ()))
            return note_read(buffer, name, array, cut)

        download = partial(self._contents, self._generation, untouched, {} if brought is None else brought)
        result = Result(frames, job._outputs, job._buffers, download, on_read, measurement)
        result._is_fresh = job._is_fresh
        self._results.add(result)
        return result

    def _keep_results(self, buffer_ids: Collection[int]) -> None:
        """Lets results that are still held fetch buffers that are about to change or go."""
        for result in list(self._results):
            for buffer in result._arrays:
                if buffer._id in buffer_ids and buffer._id in self._changed and not buffer._scratch:
                    result._fetch(buffer)

    def _forget_buffers(self) -> None:
        for buffer in (reference() for reference in self._resident.values()):
            if isinstance(buffer, Image):
                # It starts blank, and has contents here only if it was made anew as a storage image.
                buffer._initial = None
        self._resident.clear()
        self._filled.clear()
        self._changed.clear()
        self._results.clear()
        self.replay_log.clear()
        self.examiner.forget_copies()
        self.covering.forget()
        self._generation += 1

    def allocate(self, buffer: Buffer, resource: Resource) -> None:
        """It stays on the device for as long as `buffer` lives."""
        if buffer._id not in self._resident:
            self.connection.later.backend.memory.add(resource)
            self._resident[buffer._id] = weakref.ref(buffer)

    def _upload(self, buffer: Buffer, placement: Placement) -> None:
        if buffer._restarts:
            buffer._made_by = 0
        placement.fill(self.connection)
        self._filled[buffer._id] = (buffer._described(""), buffer._edition)
        self.replay_log.filled(placement)

    def _bring_up_to_date(self, buffer: Buffer) -> None:
        """Takes in what the host has written to it, and makes it anew if a later job needs more of it."""
        resource, edition = self._filled.get(buffer._id, (None, buffer._edition))
        is_outgrown = resource is not None and resource != buffer._described("")
        if not (buffer._edits or is_outgrown or edition != buffer._edition):
            return
        if isinstance(resource, ImageSpec) and resource.geometry.samples > 1 and buffer._id in self._changed:
            raise ShaderError(
                f"{buffer} has to be made anew as a storage image, and pytest-mangekyo cannot carry its samples over: "
                "make the job that binds it before you run the draw"
            )
        self._keep_results({buffer._id})
        is_replaced = bool(buffer._edits) and buffer._edits[0][0]._is_all
        if is_replaced:
            buffer._made_by = 0
        elif buffer._id in self._changed and edition == buffer._edition and not buffer._restarts:
            buffer._initial = fetched(self.connection, buffer)
        if buffer._edits:
            buffer._initial, buffer._edits, buffer._edition = buffer._edited(), [], buffer._edition + 1
        if is_outgrown:
            self.connection.later.backend.memory.free(buffer._id)
            del self._resident[buffer._id]
        self._filled.pop(buffer._id, None)
        self._changed.discard(buffer._id)

    def _contents(
        self,
        generation: int,
        untouched: Mapping[Buffer, np.ndarray | None],
        brought: Mapping[int, bytes],
        buffer: Buffer,
    ) -> np.ndarray:
        if buffer in untouched:
            initial = untouched[buffer]
            return buffer._blank() if initial is None else copy_of(initial)
        if generation != self._generation or not self.connection.is_open:
            raise GpuError(f"{self.info.id}: this result was lost when the device failed")
        return fetched(self.connection, buffer, brought.get(buffer._id))
