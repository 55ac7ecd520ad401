"""The counters of instrumented shaders on one device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..backend.protocol import contents
from ..errors import Unsupported, explains_itself
from ..job.plan import Binding, BufferSpec, Dispatch, Draw, Program, Step
from ..job.resources import Buffer, zeroed_buffer
from ..shader.counting.counted import CountedShader, counted_shader
from ..shader.counting.tallies import Visits
from .probes import programs_of

if TYPE_CHECKING:
    from .executor import Executor

__tracebackhide__ = explains_itself

_DRAW_FEATURES = ("vertexPipelineStoresAndAtomics", "fragmentStoresAndAtomics")


@dataclass(frozen=True, eq=False)
class Meter:
    """Counts for every step that runs one program."""

    name: str
    #: "compute" or "render".
    part: str
    program: Program
    shader: CountedShader
    #: The device keeps the counters for as long as this lives.
    holder: Buffer


class Meters:
    def __init__(self, executor: "Executor") -> None:
        self._executor = executor
        self._meters: dict[tuple[Program, str], Meter] = {}

    def __iter__(self) -> Iterator[Meter]:
        return iter(self._meters.values())

    def instrumented(self, steps: Sequence[Step]) -> list[Step]:
        return [self._with_counters(step) if isinstance(step, Dispatch | Draw) else step for step in steps]

    def take(self) -> dict[Meter, Visits]:
        """What has run since the last call."""
        memory, found = self._executor.connection.session.backend.memory, {}
        for meter in self:
            number, nbytes = meter.holder._id, meter.shader.counter_bytes
            found[meter] = meter.shader.visits(contents(memory, number, nbytes))
            memory.clear(number)
        return found

    def forget(self) -> None:
        self._meters.clear()

    def _with_counters(self, step: Dispatch | Draw) -> Step:
        if any(program.language != "SPIR-V" for program in programs_of(step).values()):
            return step
        programs = {field.replace("program", "compute"): program for field, program in programs_of(step).items()}
        self._check_support(step, len(programs))
        meters = [self._meter(step, program, stage) for stage, program in programs.items()]
        taken = max([*(one.number for one in step.bindings), *(meter.shader.last_binding for meter in meters)])
        bindings, changed = list(step.bindings), []
        for number, (meter, program) in enumerate(zip(meters, programs.values(), strict=True), taken + 1):
            bindings.append(Binding(0, number, "storage", meter.holder._id, 0, meter.shader.counter_bytes))
            changed.append(replace(program, code=meter.shader.instrumented(number, program.code), unsplit=None))
        return replace(step, bindings=tuple(bindings), **dict(zip(programs_of(step), changed, strict=True)))  # type: ignore[arg-type]

    def _check_support(self, step: Dispatch | Draw, counters: int) -> None:
        device = self._executor.info
        missing = [name for name in _DRAW_FEATURES if isinstance(step, Draw) and name not in device.features]
        if (needed := counters + sum(one.kind == "storage" for one in step.bindings)) > device.limits.storage_buffers:
            missing.append(f"maxPerStageDescriptorStorageBuffers of {needed} (it has {device.limits.storage_buffers})")
        if missing:
            raise Unsupported(f"{device.id} lacks what counting {step.name} needs: {'; '.join(missing)}")

    def _meter(self, step: Dispatch | Draw, program: Program, stage: str) -> Meter:
        whole = replace(program, code=program.unsplit or program.code, unsplit=None)
        if (whole, stage) not in self._meters:
            shader, holder = counted_shader(whole.code, whole.entry, stage), zeroed_buffer(1, np.uint8)
            self._executor.allocate(holder, BufferSpec(holder._id, f"counters of {step.name}", shader.counter_bytes))
            self._executor.connection.session.backend.memory.clear(holder._id)
            self._meters[whole, stage] = Meter(step.name, step.part, whole, shader, holder)
        return self._meters[whole, stage]
