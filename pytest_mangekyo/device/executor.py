"""Runs jobs on one device, and keeps track of which buffers are there and what they hold."""

import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..errors import GpuError, explains_itself
from ..info import DeviceInfo
from ..job.buffer import Buffer
from ..job.job import Job
from ..job.plan import TRANSFER_BYTES, Draw, Step
from ..job.result import Result
from ..measure.measurement import Measurement
from ..measure.schedule import Progress, Schedule
from ..telemetry.recorder import Recorder, sensors_of
from ..telemetry.sample import Sensors
from .evict import eviction
from .link import Link, Settings
from .lock import DeviceLock

__tracebackhide__ = explains_itself


class Executor:
    """Holds the device's lock from `lock`, or a first run, until `end_test`."""

    def __init__(self, info: DeviceInfo, settings: Settings, on_progress: Callable[[Progress], None]) -> None:
        self.info = info
        self.link = Link(info, settings, on_progress)
        self._on_progress = on_progress
        self._lock = DeviceLock(info)
        #: Ids of the buffers on the device, with the objects that keep them there.
        self._resident: dict[int, weakref.ref[Buffer]] = {}
        self._changed: set[int] = set()
        self._results: weakref.WeakSet[Result] = weakref.WeakSet()
        #: Changes whenever the device's buffers are gone, which tells an old Result so.
        self._generation = 0
        #: Ids of the passes that something which a test has read depends on.
        self._seen: set[int] = set()

    def run(self, job: Job, frames: int) -> Result:
        self.link.call("run", self._prepare(job), frames)
        return self._result(job, frames, None)

    def measure(self, jobs: Sequence[Job], schedule: Schedule, canary: Job | None = None) -> list[Result]:
        """Several jobs take turns."""
        if schedule.cold and any(all(step.shader_hash is None for step in job._passes) for job in jobs):
            raise ValueError("cold= times single frames, and the host's clock is too coarse for a single copy")
        played = [*jobs, eviction(self)] if schedule.cold else jobs
        steps = [self._prepare(job) for job in played]
        if schedule.per_pass:
            steps = [[replace(step, part=step.name) for step in each] for each in steps]
        if len(queues := {each[0].queue for each in steps}) > 1:
            raise ValueError(f"work that takes turns must share a queue, and not use {' and '.join(sorted(queues))}")
        compared = {one._id: one._layout.nbytes for one in canary._written if not one._scratch} if canary else {}
        if canary and not compared:
            raise ValueError("the canary writes nothing that could be compared")
        watch = (self._prepare(canary), compared) if canary else None
        with Recorder(self.sensors) as recorder:
            timed = self.link.call("measure", steps, schedule, watch)
        telemetry = recorder.last(sum(timing.wall_seconds for _, timing in timed))
        if telemetry and len(played) > 1:
            # The power was drawn by all of them.
            telemetry = replace(telemetry, watts=None)
        results = []
        for job, own_steps, (frames, timing) in zip(jobs, steps, timed, strict=False):
            programs = {step.name: step.shader_hash for step in job._passes if step.shader_hash}
            was_read = partial(self.output_was_read, job)
            size = next((step.size for step in reversed(own_steps) if isinstance(step, Draw)), None)
            measurement = Measurement(job._name, self.info, schedule, timing, programs, was_read, telemetry, size)
            results.append(self._result(job, frames, measurement))
        return results

    def output_was_read(self, job: Job) -> bool:
        return all(step.id in self._seen for step in job._passes)

    @cached_property
    def sensors(self) -> Sensors | None:
        return sensors_of(self.info)

    def free_bytes(self, on_host: bool) -> int:
        self._open()
        self._free_unused()
        return int(self.link.call("memory", "free_bytes", on_host))

    def lock(self) -> None:
        self._lock.acquire(lambda: self._on_progress(Progress("waiting for the device")))

    def end_test(self) -> None:
        """Empties the device, after saving what a wider fixture still holds, which then also survives a crash."""
        try:
            if self.link.is_open and self._resident:
                self._keep_results(self._changed)
                for buffer in filter(None, (self._resident[number]() for number in self._changed)):
                    if not (buffer._restarts or buffer._scratch or buffer._is_image):
                        buffer._initial = self._contents(self._generation, {}, buffer)
                self.link.call("release")
        finally:
            self._forget_buffers()
            self._lock.release()

    def abandon(self) -> None:
        """Stops at once, whatever the device is doing."""
        if self.link.child:
            self.link.child.kill()
        self.end_test()

    def _open(self) -> None:
        self.lock()
        if not self.link.is_open:
            self._forget_buffers()
            self.link.open()

    def _free_unused(self) -> None:
        for number in [number for number, buffer in self._resident.items() if buffer() is None]:
            self.link.call("memory", "free", number)
            del self._resident[number]
            self._changed.discard(number)

    def _prepare(self, job: Job) -> list[Step]:
        self._open()
        buffers = job._buffers
        stale = {buffer._id for buffer in buffers if buffer._restarts} & self._changed
        written = {buffer._id for buffer in job._written}
        self._keep_results(stale | written)
        self._free_unused()
        for buffer in buffers:
            if buffer._id not in self._resident:
                self.link.call("memory", "allocate", buffer._id, buffer._layout.nbytes, buffer._on_host)
                if buffer._is_image:
                    height, width, _ = buffer.shape
                    self.link.call("memory", "add_image", buffer._id, width, height, buffer.dtype.name)
                self._resident[buffer._id] = weakref.ref(buffer)
            elif buffer._id not in stale:
                continue
            self._upload(buffer)
        self._changed |= written
        return [dispatch for step in job._passes for dispatch in step.dispatches]

    def _result(self, job: Job, frames: int, measurement: Measurement | None) -> Result:
        # In a second frame, the first passes see what the last ones wrote.
        for step in job._passes * min(frames, 2):
            step.note_run()
        made_by = {buffer: buffer._made_by for buffer in job._buffers}
        untouched = {buffer: buffer._initial for buffer in job._buffers if buffer._id not in self._changed}

        def on_read(buffer: Buffer) -> None:
            self._seen |= made_by[buffer]

        download = partial(self._contents, self._generation, untouched)
        result = Result(frames, job._outputs, job._buffers, download, on_read, measurement)
        self._results.add(result)
        return result

    def _keep_results(self, buffer_ids: Collection[int]) -> None:
        """Lets results that are still held fetch buffers that are about to change or go."""
        for result in list(self._results):
            for buffer in result._arrays:
                if buffer._id in buffer_ids and buffer._id in self._changed and not buffer._scratch:
                    result._fetch(buffer)

    def _forget_buffers(self) -> None:
        self._resident.clear()
        self._changed.clear()
        self._results.clear()
        self._generation += 1

    def _upload(self, buffer: Buffer) -> None:
        if buffer._restarts:
            buffer._made_by = frozenset()
        if buffer._initial is None:
            self.link.call("memory", "clear", buffer._id)
            return
        memory = buffer._layout.pack(buffer._initial)
        for offset in range(0, memory.size, TRANSFER_BYTES):
            self.link.call("memory", "write", buffer._id, offset, memory[offset : offset + TRANSFER_BYTES].tobytes())

    def _contents(self, generation: int, untouched: Mapping[Buffer, np.ndarray | None], buffer: Buffer) -> np.ndarray:
        if buffer in untouched:
            initial = untouched[buffer]
            return np.zeros(buffer.shape, buffer.dtype) if initial is None else initial.copy()
        if generation != self._generation or not self.link.is_open:
            raise GpuError(f"{self.info.id}: this result was lost when the device failed")
        memory = np.empty(buffer._layout.nbytes, np.uint8)
        for offset in range(0, memory.size, TRANSFER_BYTES):
            part = memory[offset : offset + TRANSFER_BYTES]
            part[:] = np.frombuffer(self.link.call("memory", "read", buffer._id, offset, part.size), np.uint8)
        return buffer._layout.unpack(memory, buffer.shape, buffer.dtype)
