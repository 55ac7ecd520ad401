"""What the `cpu` fixture gives a test."""

import importlib.util
import numbers
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from os import PathLike, fspath
from typing import Any

from ...errors import Unsupported, explains_itself
from ...info import DeviceInfo
from ...instruments.cpu import detect, drive
from ...instruments.cpu.call import Call
from ...instruments.cpu.caller import Caller
from ...instruments.cpu.errors import CpuError
from ...instruments.cpu.outcome import CpuOutcome, Notify
from ...instruments.cpu.timed import Timed
from ...job.job import Job
from ...process.child import Child, ChildLost
from .lacks import skips_on_a_lack

__tracebackhide__ = explains_itself

#: Added to the timeout for starting Python and LLVM, and for filling and checking the largest blocks.
_GRACE_SECONDS = 60.0
_LEAST_SECONDS = 0.03


def _check(name: str, value: Any, low: float, high: float, kind: type = numbers.Real) -> None:
    if not isinstance(value, kind) or isinstance(value, bool) or not low <= value <= high:  # type: ignore[operator]
        what = "a number" if kind is numbers.Real else "a whole number"
        raise CpuError(f"{name} must be {what} from {low:,} to {high:,}, not {value!r}")


class Cpu:
    """This machine's processors. Each method returns what `score` takes; all but `job` measure in a new process."""

    def __init__(
        self,
        exclusively: Callable[[DeviceInfo], AbstractContextManager[None]],
        notify: Notify,
        timeout: float,
        seconds: float | None,
    ) -> None:
        self._topology = detect.topology()
        self._device = detect.device(self._topology)
        self._exclusively = exclusively
        self._notify = notify
        self._timeout = timeout
        self._seconds = seconds

    def job(self, function: Callable[..., object], /, **arguments: Any) -> Job:
        """One frame is `function(**arguments)`, in this process. Writable arrays are copied afresh for every run."""
        return Call(Caller(self._device, self._exclusively, self._notify), function, arguments)

    def mixed(self, *, cores: str, seconds: float, warmup: float, lap: int) -> Timed:
        """The dependent chain, on "all" processors at once or on "each" in turn, in laps of `lap` units.

        The test must hold the result's `checksums` to a reference.
        """
        if cores not in ("all", "each"):
            raise CpuError(f'cores must be "all" or "each", not {cores!r}')
        seconds = max(self._seconds, _LEAST_SECONDS) if self._seconds else seconds
        _check("seconds", seconds, _LEAST_SECONDS, 3600)
        _check("warmup", warmup, 0, 60)
        _check("lap", lap, 1, 1 << 24, numbers.Integral)
        return self._timed("mixed", 1, self._topology, cores == "all", seconds, warmup, lap)

    def membw(
        self,
        *,
        max_mib: int,
        sample_ms: float,
        vector: int | None = None,
        curve_levels: bool = False,
        classes: int = 0,
        hide_llc: bool = False,
    ) -> Timed:
        """Bandwidth and latency from 4 KiB to `max_mib`, and page mapping. Wrong output raises.

        To try the sweep as on another CPU, `classes` deals the cores into so many, and `hide_llc` drops the last cache.
        """
        _check("max_mib", max_mib, 1, 65536, numbers.Integral)
        _check("sample_ms", sample_ms, 0.1, 1000)
        if vector not in (None, 128, 256, 512):
            raise CpuError(f"vector must be 128, 256 or 512, not {vector!r}")
        _check("classes", classes, 0, 1024, numbers.Integral)
        topology = self._topology.disguised(int(classes), hide_llc)
        timed = self._timed("membw", 10**9, topology, int(max_mib) << 20, vector, sample_ms / 1e3, curve_levels)
        timed.preview = "a forced vector width" if vector else timed.preview
        timed.preview = "a made-up topology" if classes or hide_llc else timed.preview
        return timed

    def storage(self, *, mib: int, random_seconds: float, folder: str | PathLike[str] = "") -> Timed:
        """Direct I/O on a file in `folder`, by default that of results.json. Wrong data raises."""
        _check("mib", mib, 32, 65536, numbers.Integral)
        _check("random_seconds", random_seconds, 0.01, 60)
        place = drive.folder_for(fspath(folder))
        return self._timed("storage", 10**9, self._topology, place, int(mib) << 20, random_seconds)

    @skips_on_a_lack
    def _timed(self, method: str, work: float, *arguments: Any) -> Timed:
        if importlib.util.find_spec("llvmlite") is None:
            raise Unsupported('the CPU kernels need llvmlite: pip install "pytest-mangekyo[cpu]"')
        with self._exclusively(self._device):
            started = time.monotonic()
            outcome = self._call(method, *arguments)
            seconds = time.monotonic() - started
        outcome.info |= self._topology.restrictions
        return Timed(f"cpu.{method}()", self._device, outcome, work, seconds)

    def _call(self, method: str, *arguments: Any) -> CpuOutcome:
        child = Child("pytest_mangekyo.instruments.cpu.service:CpuService")
        try:
            return child.call(method, *arguments, patience=self._timeout + _GRACE_SECONDS, on_note=self._notify)
        except ChildLost as loss:
            raise CpuError(f"the process of cpu.{method}() {loss}") from None
        finally:
            child.kill()

    def __repr__(self) -> str:
        return f"<Cpu {self._device.id}>"
