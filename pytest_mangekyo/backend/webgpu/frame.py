"""A job's steps bound to their pipelines and buffers, ready to be recorded."""

import functools
import itertools
from collections.abc import Sequence
from contextlib import ExitStack

from wgpu import BufferUsage

from ...job.plan import Copy, Draw, Piece, Step, Triple, name_of
from .device import Device, WebGpuSubmission
from .encoding import Call, call, compute_pass, timestamp
from .memory import WebGpuMemory
from .native import reporting
from .pipelines import WebGpuPipelines
from .steps import WebGpuCopying, WebGpuDispatching, WebGpuDrawing


class WebGpuFrame:
    def __init__(
        self, device: Device, owner: ExitStack, pipelines: WebGpuPipelines, memory: WebGpuMemory, steps: Sequence[Step]
    ) -> None:
        def recorder(step: Step) -> WebGpuCopying | WebGpuDispatching | WebGpuDrawing:
            if isinstance(step, Copy):
                return WebGpuCopying(device, memory, step)
            return (
                WebGpuDrawing(device, memory, pipelines, step)
                if isinstance(step, Draw)
                else WebGpuDispatching(device, memory, pipelines, step)
            )

        self._device, self._steps = device, steps
        self._prepared = functools.cache(self._prepare)
        owner.callback(self._prepared.cache_clear)
        with reporting(f"wgpu cannot bind {name_of(steps)}"):
            self._recorders = [recorder(step) for step in steps]
        owner.callback(self._recorders.clear)

    def record(self, owner: ExitStack, pieces: Sequence[Piece], *, timed: bool) -> WebGpuSubmission:
        device, what = self._device, name_of(self._steps[piece.step] for piece in pieces)
        laps = [0, *(at for at, piece in enumerate(pieces) if timed and piece.starts_lap), len(pieces)]
        with reporting(f"wgpu cannot record {what}"):
            stretches = [self._calls(pieces[start:end]) for start, end in itertools.pairwise(laps)]
            if not timed:
                return WebGpuSubmission(device, what, stretches[0], None)
            nbytes, queries = 8 * len(laps), device.handle.create_query_set(type="timestamp", count=len(laps))
            resolved = device.buffer(nbytes, BufferUsage.QUERY_RESOLVE | BufferUsage.COPY_SRC)
            fetched = device.buffer(nbytes, BufferUsage.MAP_READ)
        # The calls hold only handles, which this also keeps alive.
        for one in (queries, resolved, fetched):
            owner.callback(one.destroy)
        calls = []
        for number, stretch in enumerate([[], *stretches]):
            calls += [*stretch, timestamp(queries, number)]
            if device.info.software:
                # Mesa 22 reads its clock only when the answer is wanted, which may be after the work that follows.
                calls.append(call("CommandEncoderResolveQuerySet", queries, number, 1, resolved, 0))
        calls.append(call("CommandEncoderResolveQuerySet", queries, 0, len(laps), resolved, 0))
        calls.append(call("CommandEncoderCopyBufferToBuffer", resolved, 0, fetched, 0, nbytes))
        return WebGpuSubmission(device, what, calls, (fetched, nbytes))

    def _calls(self, pieces: Sequence[Piece]) -> list[Call]:
        """Dispatches in a row share a pass. wgpu puts barriers between them."""
        calls: list[Call] = []
        in_pass: list[Call] = []
        bound = None
        for step, first, extent, _ in pieces:
            setup, own = self._prepared(step, first, extent)
            if not setup:
                calls += own
                bound = None
                continue
            if bound is None:
                calls.append(compute_pass(in_pass := []))
            in_pass += own if bound == (step, first) else setup + own
            bound = step, first
        return calls

    def _prepare(self, step: int, first: Triple, extent: Triple) -> tuple[list[Call], list[Call]]:
        """For a dispatch, the calls that bind it. Then those of the piece itself."""
        recorder = self._recorders[step]
        return recorder.setup(first) if isinstance(recorder, WebGpuDispatching) else [], recorder.calls(first, extent)
