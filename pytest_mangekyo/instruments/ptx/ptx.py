"""What the `ptx` fixture gives a test."""

import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from ...errors import explains_itself
from ...info import DeviceInfo
from ...measure.schedule import Progress
from . import spec as specs
from .cards import CudaDevice
from .rows import rows_of
from .sweep import sweep
from .table import Table

__tracebackhide__ = explains_itself


class Ptx:
    """One CUDA device, whose lock the test holds."""

    def __init__(self, device: CudaDevice, folder: Path, timeout: float, show: Callable[[Progress], None]) -> None:
        self.info: DeviceInfo = device.info
        self._device = device
        self._folder = folder
        self._timeout = timeout
        self._show = show

    def time(self, spec: str | PathLike[str] | None = None, *, only: str = "") -> Table:
        """Checks and times the variants of a spec file, whose path is relative to the test's, or of the built-in one.

        `only` lists classes and the starts of mnemonics, with commas or plus signs between.
        """
        read = specs.load(specs.OWN if spec is None else self._folder / spec)
        entries, started = read.only(only), time.monotonic()
        findings = sweep(self._device, [entry.variant for entry in entries], self._timeout, self._show)
        return Table(read, rows_of(read, entries, findings), self._device, time.monotonic() - started)

    def __repr__(self) -> str:
        return f"<Ptx {self.info.id}>"
