"""A job's steps bound to their programs and resources, ready to be turned into calls."""

from collections.abc import Sequence
from contextlib import ExitStack

from ...job.plan import Copy, Draw, Piece, Step, Triple, name_of
from ..watchdog import Watchdog
from .api import Call, State, gl, made
from .drawing import OpenGlDrawing
from .khronos import GL
from .memory import OpenGlMemory
from .programs import Programs
from .steps import Action, OpenGlCopying, OpenGlDispatching
from .submission import OpenGlSubmission


class OpenGlFrame:
    def __init__(
        self,
        owner: ExitStack,
        programs: Programs,
        memory: OpenGlMemory,
        steps: Sequence[Step],
        watchdog: Watchdog,
        is_software: bool,
    ) -> None:
        def player(step: Step) -> OpenGlCopying | OpenGlDispatching | OpenGlDrawing:
            if isinstance(step, Copy):
                return OpenGlCopying(memory, step)
            if isinstance(step, Draw):
                return OpenGlDrawing(owner, programs, memory, step)
            return OpenGlDispatching(owner, programs, memory, step)

        self._steps, self._watchdog, self._is_software = steps, watchdog, is_software
        self._players = [player(step) for step in steps]

    def record(self, owner: ExitStack, pieces: Sequence[Piece], *, timed: bool) -> OpenGlSubmission:
        calls: list[Call] = []
        timestamps: list[int] = []
        in_force: State = {}
        known: dict[tuple[int, Triple, Triple], list[Action]] = {}

        def mark() -> None:
            if timed:
                timestamps.append(made(owner, gl.CreateQueries, gl.DeleteQueries, GL.TIMESTAMP))
                # llvmpipe reads its clock when it next draws, which may be after the dispatches that follow.
                calls.extend([(gl.QueryCounter, timestamps[-1], GL.TIMESTAMP), *[(gl.Finish,)] * self._is_software])

        mark()
        for at, (number, first, extent, starts_lap) in enumerate(pieces):
            if starts_lap:
                mark()
            player = self._players[number]
            calls.append(player.barrier if at else (gl.MemoryBarrier, GL.ALL_BARRIER_BITS))
            if (number, first, extent) not in known:
                known[number, first, extent] = player.actions(owner, first, extent)
            for state, action in known[number, first, extent]:
                # The device waits while Python calls, so state is set only where it changes.
                calls += [call for key, call in state.items() if in_force.get(key) != call]
                in_force |= state
                calls.append(action)
        mark()
        what = name_of(self._steps[piece.step] for piece in pieces)
        return OpenGlSubmission(self._watchdog, what, calls, timestamps)
