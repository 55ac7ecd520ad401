"""One run's steps with probes in their shaders, and the buffers that the probes report to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..backend.protocol import contents
from ..job.job import Job
from ..job.plan import Binding, BufferSpec, Dispatch, Draw, Program, Step
from ..job.resources import Buffer, zeroed_buffer
from ..proof.strays import stray_text
from ..shader.probes import printing
from ..shader.probes.blanks import filled
from ..shader.probes.bounds import SITE_WORDS, Site, with_bounds

if TYPE_CHECKING:
    from .executor import Executor

#: The largest offset alignment that Vulkan allows.
_ALIGNMENT = 256
_UNPROBED = {"WGSL": "WGSL, whose stray indices WebGPU hides", "PTX": "PTX, whose reads are not checked"}
_STAGES = {"program": None, "vertex": "vertexPipelineStoresAndAtomics", "fragment": "fragmentStoresAndAtomics"}

#: The blanks that start as poison, by their shader's code.
Poison = Mapping[bytes, frozenset[int]]


def programs_of(step: Step) -> dict[str, Program]:
    """By the step's field."""
    return {field: getattr(step, field) for field in _STAGES if getattr(step, field, None)}


def any_prints(steps: Sequence[Step]) -> bool:
    return any(map(printing.prints, {one.code for step in steps for one in programs_of(step).values()}))


def any_kernel_prints(steps: Sequence[Step]) -> bool:
    programs = (step.program for step in steps if isinstance(step, Dispatch))
    return any(one.language == "PTX" and b"vprintf" in one.code for one in programs)


class Probes:
    def __init__(self, executor: "Executor", job: Job, steps: Sequence[Step], prints: bool, poison: Poison | None):
        """With a `poison`, however empty, bounds are checked and all other blanks start as zeros."""
        self._executor, self._job, self._prints, self._poison = executor, job, prints, poison
        self._report, self._log = zeroed_buffer(1, np.uint8), zeroed_buffer(1, np.uint8)
        #: By code: where its part of the report starts, its sites, and the first step that runs it.
        self._sections: dict[bytes, tuple[int, list[Site], Dispatch | Draw]] = {}
        self._report_bytes = 0
        self._messages: dict[int, printing.Message] = {}
        #: Why some shaders have no probes.
        self.lacks: dict[str, None] = {}
        self.steps = [self._probed(step) if isinstance(step, Dispatch | Draw) else step for step in steps]
        self._add(self._report, "stray indices", self._report_bytes)
        self._add(self._log, "printf", printing.LOG_BYTES * bool(self._messages))

    def printed(self) -> tuple[list[str], int]:
        """The lines that found room, and the number of all."""
        return (
            printing.printed(self._read(self._log, printing.LOG_BYTES), self._messages) if self._messages else ([], 0)
        )

    def strays(self) -> list[str]:
        return list(dict.fromkeys(self._strays()))

    def _strays(self) -> Iterator[str]:
        report = self._read(self._report, self._report_bytes)
        for start, sites, step in self._sections.values():
            found = np.frombuffer(report, np.uint32, SITE_WORDS * len(sites), start).reshape(-1, SITE_WORDS)
            for number in np.flatnonzero(found.any(axis=1)):
                site = sites[number]
                yield stray_text(step.name, site, self._name_of(step, site), *found[number].tolist())

    def _name_of(self, step: Dispatch | Draw, site: Site) -> str | None:
        """What the test calls the resource."""
        owners = (
            each for each in self._job._passes if any(programs_of(one) == programs_of(step) for one in each.steps)
        )
        slots = (one for each in owners for one in each.arguments.slots.items())
        return next((block.names[0] for block, slot in slots if slot == site.slot), None)

    def _probed(self, step: Dispatch | Draw) -> Step:
        info, bindings, changes = self._executor.info, list(step.bindings), {}
        free = 1 + max((binding.number for binding in bindings if binding.set == 0), default=-1)
        log = Binding(0, free, "storage", self._log._id, 0, printing.LOG_BYTES)
        for number, (field, program) in enumerate(programs_of(step).items(), free + 1):
            code, prints = program.code, self._prints and printing.prints(program.code)
            needed = (self._poison is not None) + (prints and log not in bindings)
            if not (needed or prints):
                continue
            if program.language != "SPIR-V":
                self.lacks[f"{step.name} is {_UNPROBED[program.language]}"] = None
                continue
            if (feature := _STAGES[field]) and feature not in info.features:
                self.lacks[f"{info.id} lacks {feature}, which {step.name} would need"] = None
                continue
            if (count := needed + sum(one.kind == "storage" for one in bindings)) > info.limits.storage_buffers:
                self.lacks[f"{info.id} lacks the {count} storage buffers that {step.name} would need"] = None
                continue
            if self._poison is not None:
                # wgpu's translation of an image's size leaves its layers out.
                code, sites = with_bounds(code, number, checks_layered=info.api != "webgpu")
                code = filled(code, program.entry, program.constants, self._poison.get(program.code, frozenset()))
                bindings.append(self._section(program.code, sites, step, number))
            if prints:
                code, messages = printing.with_printing(code, log.number)
                self._messages |= messages
                bindings += [log] * (log not in bindings)
            changes[field] = replace(program, code=code)
        # Each band of rows would run the vertex shader again, and print again.
        divisible = step.divisible and not (isinstance(step, Draw) and log in bindings)
        return replace(step, bindings=tuple(bindings), divisible=divisible, **changes)  # type: ignore[arg-type]

    def _section(self, code: bytes, sites: list[Site], step: Dispatch | Draw, number: int) -> Binding:
        size = -(-4 * SITE_WORDS * max(1, len(sites)) // _ALIGNMENT) * _ALIGNMENT
        if code not in self._sections:
            self._sections[code] = (self._report_bytes, sites, step)
            self._report_bytes += size
        return Binding(0, number, "storage", self._report._id, self._sections[code][0], size)

    def _add(self, holder: Buffer, name: str, nbytes: int) -> None:
        if nbytes:
            self._executor.allocate(holder, BufferSpec(holder._id, name, nbytes))
            self._executor.connection.session.backend.memory.clear(holder._id)

    def _read(self, holder: Buffer, nbytes: int) -> bytes:
        return contents(self._executor.connection.session.backend.memory, holder._id, nbytes)
