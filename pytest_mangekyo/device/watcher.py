"""Puts into each run the probes that it is due, and acts on what they report."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from ..errors import ShaderError, explains_itself
from ..job.job import Job
from ..job.plan import Step
from ..proof.scrutiny import Scrutiny
from .printer import Printer
from .probes import Probes, any_kernel_prints, any_prints
from .sanitizer import Sanitizer

if TYPE_CHECKING:
    from .executor import Executor

__tracebackhide__ = explains_itself

_FAULTS_SHOWN = 8


class Watcher:
    """Of one test on one device."""

    def __init__(self, executor: "Executor", scrutiny: Scrutiny) -> None:
        self._executor, self._scrutiny = executor, scrutiny
        self._printer = Printer()
        self.sanitizer = Sanitizer(executor)

    def watching(self, job: Job, steps: Sequence[Step], frames: int | None) -> AbstractContextManager[Sequence[Step]]:
        """Gives the steps to run in place of `steps`. Timed frames have no number."""
        is_heard = self._executor.info.api == "cuda" and not self._scrutiny.rehearsal and any_kernel_prints(steps)
        return (self._listening if is_heard else self._probing)(job, steps, frames)

    @contextmanager
    def _listening(self, job: Job, steps: Sequence[Step], frames: int | None) -> Iterator[Sequence[Step]]:
        with self._probing(job, steps, frames) as watched:
            # Those of earlier frames, timed or tried.
            self._executor.connection.printed()
            yield watched
            lines = self._executor.connection.printed()
        if frames is None:
            self._printer.note(f"the timed frames of {job._name} pay for its printf, and only job.run() shows it")
        else:
            self._printer.show(lines, len(lines))

    @contextmanager
    def _probing(self, job: Job, steps: Sequence[Step], frames: int | None) -> Iterator[Sequence[Step]]:
        sanitizes, prints = self._scrutiny.sanitizes, not self._scrutiny.rehearsal and any_prints(steps)
        if prints and frames is None:
            self._printer.note(f"the timed frames of {job._name} print nothing; job.run() does")
            prints = False
        steps = self._executor.covering.steps(steps)
        if not (sanitizes or prints):
            yield steps
            return
        faults = self.sanitizer.try_out(job, steps, frames) if sanitizes else []
        probes = Probes(self._executor, job, steps, prints, {} if sanitizes else None)
        yield probes.steps
        self._printer.show(*probes.printed())
        for lack in probes.lacks:
            if sanitizes:
                self._scrutiny.doubt(f"not sanitized: {lack}")
            else:
                self._printer.note(f"nothing is shown, since {lack}")
        if faults := probes.strays() or faults:
            more = [f"... and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
            raise ShaderError("\n".join([*faults[:_FAULTS_SHOWN], *more]))
