"""A finished measurement, in the form that `score` takes."""

from ...info import DeviceInfo
from ...measure.measurement import Measurement
from ...measure.schedule import Schedule, Timing
from .outcome import CpuOutcome


class Timed:
    """Give `info`, `details`, `curves` and `preview` to `score`, with `work` as the count of MWork or of bytes."""

    def __init__(self, what: str, device: DeviceInfo, outcome: CpuOutcome, work: float, wall_seconds: float) -> None:
        self.work = work
        self.info = outcome.info
        self.details = outcome.details
        self.curves = outcome.curves
        self.preview = outcome.preview
        self._checksums = outcome.checksums
        # Other work has been held to its reference in the child, which raises on a mismatch.
        self._was_read = outcome.checksums is None
        rounds = [work / rate for rate in outcome.rates]
        timing = Timing(rounds, [], len(rounds), sum(rounds), wall_seconds, "native code", max(rounds))
        self._measurement = Measurement(what, device, Schedule(), timing, outcome.programs, lambda: self._was_read)

    @property
    def checksums(self) -> list[tuple[int, int]]:
        """Of `mixed`: each thread's count of laps, and the sum of their checksums modulo 2**64."""
        self._was_read = True
        return self._checksums or []
