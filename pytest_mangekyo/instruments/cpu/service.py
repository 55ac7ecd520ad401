"""Runs in the child, where a kernel that crashes costs one case."""

from pathlib import Path

from . import membw, storage, target
from .mixed import Mixed
from .native import NativeProgram
from .outcome import CpuOutcome, Notify
from .topology import Topology


class CpuService:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify

    def mixed(self, topology: Topology, together: bool, seconds: float, warmup: float, lap: int) -> CpuOutcome:
        work = Mixed(NativeProgram(target.host().at(None), "mixed"), topology, seconds, warmup, lap, self._notify)
        return work.on_all() if together else work.on_each()

    def membw(self, topology: Topology, ceiling: int, bits: int | None, seconds: float, by_curve: bool) -> CpuOutcome:
        program = NativeProgram(target.host().at(bits), "memory", "chase", "touch")
        return membw.measure(program, topology, ceiling, seconds, by_curve, self._notify)

    def storage(self, topology: Topology, folder: Path, nbytes: int, seconds: float) -> CpuOutcome:
        program = NativeProgram(target.host().at(None), "requests")
        return storage.measure(program, topology, folder, nbytes, seconds, self._notify)
