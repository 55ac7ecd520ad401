"""A Python callable as a job: its arguments, its calls, and what they left behind."""

import hashlib
import inspect
import itertools
import time
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from ...errors import explains_itself
from ...job.job import Job, JobRunner
from ...job.result import Result
from ...measure.clock import Reading
from ...measure.measurement import Measurement
from ...measure.schedule import Schedule
from ...proof.drift import NonFinite
from .evidence import CallEvidence, non_finite_by_name

__tracebackhide__ = explains_itself

#: A vector that straddles two cache lines loads more slowly, so where an array happens to start would move its score.
_ALIGNMENT = 64


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    if type(array) is not np.ndarray or array.dtype.hasobject or not array.nbytes:
        return array.copy(order="K")
    memory = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    offset = -memory.ctypes.data % _ALIGNMENT
    copy = np.ndarray(array.shape, array.dtype, memory, offset, order="F" if np.isfortran(array) else "C")
    copy[...] = array
    return copy


def _with_copies(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An array that is given under two names stays one array."""
    arrays = {id(value): value for value in arguments.values() if isinstance(value, np.ndarray)}
    copies = {key: _aligned_copy(array) for key, array in arrays.items() if array.flags.writeable}
    return {name: copies.get(id(value), value) for name, value in arguments.items()}


def seconds_on_copies(function: Callable[..., object], arguments: Mapping[str, Any]) -> float:
    copies = _with_copies(arguments)
    started = time.perf_counter()
    function(**copies)
    return time.perf_counter() - started


class Call(Job):
    """Made by `cpu.job`. One frame is one call."""

    def __init__(self, executor: JobRunner, function: Callable[..., object], arguments: Mapping[str, Any]) -> None:
        if not callable(function):
            raise TypeError(f"cpu.job() takes a function and then its arguments by name, not {function!r}")
        is_lazy = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        if any(test(function) for test in is_lazy):
            raise TypeError("cpu.job() takes no generator or async function, since calling one does none of its work")
        super().__init__(executor, ())
        self._function = function
        self._arguments = _with_copies(arguments)
        # Shared with its fresh() twin.
        self._evidence = CallEvidence()

    def then(self, *others: Job) -> NoReturn:
        raise TypeError("then() chains shaders; on the CPU, write one function that calls the others")

    def _measure_watched(self, schedule: Schedule, canary: Job) -> NoReturn:
        raise TypeError("score(): canary= is for a device, and not for a job of the CPU")

    def _check_apart(self, other: Job, both: str) -> None:
        if not isinstance(other, Call):
            raise TypeError(f"{both} must both come from cpu.job(), or both from one gpu")

    @property
    def _name(self) -> str:
        return f"{getattr(self._innermost, '__name__', type(self._innermost).__name__)}()"

    @property
    def _programs(self) -> dict[str, str]:
        """Of the function's own source, where it has any."""
        try:
            return {self._name: hashlib.sha256(inspect.getsource(self._innermost).encode()).hexdigest()[:16]}
        except (OSError, TypeError):
            return {}

    @property
    def _innermost(self) -> Any:
        return self._function.func if isinstance(self._function, partial) else self._function


class Calling:
    """One run of a call, on fresh copies of its arrays. It begins with one frame, in which a JIT may compile."""

    def __init__(self, job: Call) -> None:
        self.job = job
        self.arguments = _with_copies(job._arguments)
        self.frames = 0
        self.returned: object = None
        self._call = partial(job._function, **self.arguments)
        first = self.play(1)
        self.first_seconds = first.seen_done - first.submitted
        # Noted now as well as later, since work in place may come back to where it began.
        self._written = {name for name in self.arguments if self._differs(name)}
        self.first_non_finite = self.non_finite()

    def non_finite(self) -> dict[str, NonFinite]:
        return non_finite_by_name({name: self.arguments[name] for name in self._written} | {"returned": self.returned})

    @property
    def changes_an_array(self) -> bool:
        return bool(self._written)

    def restore(self) -> None:
        """Gives the arrays their first contents again."""
        for name, array in self.arguments.items():
            if array is not self.job._arguments[name]:
                array[...] = self.job._arguments[name]

    def play(self, frames: int) -> Reading:
        """A fresh job must be played a frame at a time."""
        if self.job._is_fresh and self.frames:
            self.restore()
        call, returned = self._call, None
        started = time.perf_counter()
        for _ in itertools.repeat(None, frames):
            returned = call()
        ended = time.perf_counter()
        self.frames += frames
        self.returned = returned
        return Reading(started, None, ended, None)

    def wrote(self, name: str) -> bool:
        return name in self._written or self._differs(name)

    @property
    def has_output(self) -> bool:
        return self.returned is not None or any(map(self.wrote, self.arguments))

    def _differs(self, name: str) -> bool:
        now, before = self.arguments[name], self.job._arguments[name]
        return now is not before and now.tobytes() != before.tobytes()


class Called(Result):
    """Gives each array argument by its name, and the last call's value as `returned`."""

    def __init__(self, calling: Calling, measurement: Measurement | None) -> None:
        super().__init__(calling.frames, {}, (), np.asarray, lambda buffer, name, array, cut: array, measurement)
        self._is_fresh = calling.job._is_fresh
        self._calling, self._run = calling, object()
        self._wrote = cache(calling.wrote)

    @property
    def returned(self) -> Any:
        if (returned := self._calling.returned) is not None:
            self._calling.job._evidence.note_read(self._run, "returned", returned)
        return returned

    def __getitem__(self, key: object) -> np.ndarray:
        calling = self._calling
        arrays = {name: value for name, value in calling.arguments.items() if isinstance(value, np.ndarray)}
        if not isinstance(key, str) or key not in arrays:
            raise KeyError(f"{calling.job._name} was given no array {key!r}; it has {', '.join(arrays) or 'none'}")
        if self._wrote(key):
            calling.job._evidence.note_read(self._run, key, arrays[key])
        return arrays[key]
