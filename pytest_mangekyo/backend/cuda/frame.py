"""A job's steps, and their submissions. One that is timed or long is a graph, which the card runs without the host."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...errors import GpuError, Unsupported
from ...info import DeviceInfo
from ...job.plan import Copy, Dispatch, Draw, Piece, Step, name_of
from ...measure.clock import Reading
from ...shader.cuda.flow import writes
from ...shader.cuda.signatures import last_name
from .driver import DriverRefusal, call, cu
from .memory import CudaMemory
from .modules import CudaModules, LoadedKernel
from .steps import Command, CudaCopy, CudaLaunch, Loaded
from .stream import event

#: So few commands take less time to give than a graph takes to make.
_MOST_DIRECT = 4


class CudaFrame:
    def __init__(
        self, info: DeviceInfo, owner: ExitStack, memory: CudaMemory, modules: CudaModules, steps: Sequence[Step]
    ) -> None:
        self._memory, self._name = memory, name_of(steps)
        self._bound: list[CudaCopy | CudaLaunch] = []
        loaded: Loaded = {}
        for step in steps:
            if isinstance(step, Draw):
                raise Unsupported("CUDA cannot draw")
            if isinstance(step, Copy):
                self._bound.append(CudaCopy(memory, step))
            else:
                self._bound.append(CudaLaunch(owner, memory, modules, loaded, step, info.limits.groups))
            memory.stream.heartbeat()
        _check_variables(steps, self._bound)
        writers: dict[int, list[Step]] = {}
        for step in steps:
            for resource in step.program.launch.written if isinstance(step, Dispatch) and step.program.launch else ():
                writers.setdefault(resource, []).append(step)
        self._exposed = {resource: name_of(own) for resource, own in writers.items()}

    def record(self, owner: ExitStack, pieces: Sequence[Piece], *, timed: bool) -> "CudaSubmission":
        stream, marks, commands = self._memory.stream.handle, list[Any](), list[Command]()

        def mark() -> None:
            marks.append(made := event())
            owner.callback(call, "cuEventDestroy", made)
            commands.append(("cuEventRecordWithFlags", made, stream, cu.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL))

        by_box: dict[tuple[object, ...], list[Command]] = {}
        for number, piece in enumerate(pieces):
            if timed and (piece.starts_lap or not number):
                mark()
            if (box := piece[:3]) not in by_box:
                by_box[box] = list(self._bound[piece.step].commands(stream, piece.first, piece.extent))
            commands += by_box[box]
        if timed:
            mark()
        # Copies are timed by the host, and go straight into the stream, as other programs' do.
        has_kernels = any(isinstance(bound, CudaLaunch) for bound in self._bound)
        if timed or (len(commands) > _MOST_DIRECT and has_kernels):
            commands = [("cuGraphLaunch", _graph(owner, self._name, stream, commands), stream)]
        return CudaSubmission(owner, self._memory, self._name, commands, marks, self._exposed)


def _check_variables(steps: Sequence[Step], bound: Sequence[CudaCopy | CudaLaunch]) -> None:
    """Each loaded kernel has its own copy of its file's variables, where under nvcc they would share one."""
    users: dict[tuple[str, str], dict[int, LoadedKernel]] = {}
    for step, one in zip(steps, bound, strict=True):
        if isinstance(one, CudaLaunch):
            for variable in sorted(one.kernel.ptx.state):
                users.setdefault((step.name, variable), {})[id(one.kernel)] = one.kernel
    for (name, variable), kernels in users.items():
        if len(kernels) > 1 and any(writes(kernel.ptx, variable) for kernel in kernels.values()):
            raise GpuError(
                f"passes of {name} would each have their own __device__ variable {last_name(variable)}, since "
                "pytest-mangekyo cannot share one between kernels: pass a gpu.buffer in its place"
            )


def _graph(owner: ExitStack, name: str, stream: Any, commands: Sequence[Command]) -> Any:
    call("cuStreamBeginCapture", stream, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
    _give(name, commands)
    graph = call("cuStreamEndCapture", stream)
    ready = call("cuGraphInstantiate", graph, 0)
    call("cuGraphDestroy", graph)
    owner.callback(call, "cuGraphExecDestroy", ready)
    call("cuGraphUpload", ready, stream)
    return ready


def _give(name: str, commands: Sequence[Command]) -> None:
    try:
        for command in commands:
            call(*command)
    except DriverRefusal as refusal:
        raise refusal.about(name) from None


class CudaSubmission:
    def __init__(
        self,
        owner: ExitStack,
        memory: CudaMemory,
        name: str,
        commands: Sequence[Command],
        marks: Sequence[Any],
        exposed: dict[int, str],
    ) -> None:
        self._memory, self._stream, self._name = memory, memory.stream, name
        self._commands, self._marks, self._exposed = commands, marks, exposed
        self._done, self._submitted = event(), 0.0
        owner.callback(lambda: call("cuEventDestroy", self._done))

    def submit(self) -> None:
        self._submitted = time.perf_counter()
        self._stream.has_failed = True
        _give(self._name, [*self._commands, ("cuEventRecord", self._done, self._stream.handle)])
        self._stream.has_failed = False

    def wait(self) -> Reading:
        last_seen_running, seen_done = self._stream.wait(self._name, self._done)
        self._memory.exposed |= self._exposed
        ticks = None
        if self._marks:
            ticks, self._done = self._stream.ticks(self._marks, self._done)
        return Reading(self._submitted, last_seen_running, seen_done, ticks)
