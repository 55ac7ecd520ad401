"""Counts what a job's frames execute, for a score or for coverage."""

import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import GpuError, ShaderError, explains_itself
from ..job.job import Job
from ..job.plan import Copy, Draw, Step
from ..job.result import Result
from ..job.shaders import Shader
from ..measure.counts import COUNTS, CountedLine, Counts
from ..measure.measurement import Measurement
from ..measure.schedule import Schedule, Timing
from ..shader.counting.counted import counted_shader
from ..shader.counting.coverage import Coverage
from ..shader.counting.tallies import Visits
from ..shader.source import read_text
from .meters import Meter, Meters
from .probes import programs_of
from .spares import can_spare, spare_of

if TYPE_CHECKING:
    from .executor import Executor

__tracebackhide__ = explains_itself

Reading = Mapping[Meter, Visits]


class Covering:
    """With --gpu-cov, puts counters into all that a test runs, and collects them as the test ends."""

    def __init__(self, executor: "Executor") -> None:
        self._scrutiny, self._meters = executor.scrutiny, Meters(executor)
        self.forget = self._meters.forget

    @property
    def _coverage(self) -> Coverage | None:
        """Damaged work may take branches that the test's own does not."""
        return None if self._scrutiny.rehearsal else self._scrutiny.coverage

    def learn(self, shader: Shader, kind: str) -> None:
        """Of one that a job is made of, which may never run."""
        if coverage := self._coverage:
            program = shader._stage(kind).program
            if program.language != "SPIR-V":
                coverage.unmeasured[shader._name] = f"is {program.language}, which cannot be given counters"
                return
            own = counted_shader(program.code, program.entry, kind)
            coverage.add(own.flow, own.positions)
            if not own.positions:
                coverage.unmeasured[shader._name] = "has no line information"

    def steps(self, steps: Sequence[Step]) -> Sequence[Step]:
        return self._meters.instrumented(steps) if self._coverage else steps

    def collect(self) -> None:
        self.note(self._meters.take())

    def note(self, reading: Reading) -> None:
        for meter, seen in reading.items():
            if self._coverage:
                self._coverage.add(meter.shader.flow, meter.shader.positions, seen)


def counted(executor: "Executor", job: Job, schedule: Schedule) -> Result:
    """Stands in for timing a job. It plays the same frames in every run, so that later jobs get the same input too."""
    steps = executor.prepare(job)
    for step in steps:
        if other := next((one.language for one in programs_of(step).values() if one.language != "SPIR-V"), None):
            raise ShaderError(f"{step.name} is {other}, which --gpu-count cannot count: time it, or deselect its test")
    fresh = executor.examiner.before(job, steps, is_timed=True)
    play, session, meters = executor.replay_log.began(job, steps), executor.connection.session, Meters(executor)
    # Each band of a long draw would go through all vertices again.
    metered = meters.instrumented(
        [replace(step, divisible=False) if isinstance(step, Draw) else step for step in steps]
    )
    each_frame, frames = fresh.restore if fresh else None, schedule.frames or 1
    played = frames
    may_vary = any(meter.shader.may_vary for meter in meters)
    goes_back = (may_vary or not schedule.is_scored) and can_spare(executor, job._carried)
    start = spare_of(executor, job._carried) if goes_back else None

    def count() -> tuple[Reading, float]:
        began = time.perf_counter()
        session.run(metered, frames, each_frame)
        seconds = time.perf_counter() - began
        return meters.take(), seconds

    reading, seconds = count()
    executor.covering.note(reading)
    _check_sums(reading, executor.info.id)
    varies = _waiting(reading)
    if start and may_vary and not varies:
        session.restore(start.restore)
        again, seconds = count()
        varies = _difference(reading, again)
    timing = Timing([seconds / frames], [], frames, seconds, seconds, "it was counted", seconds)
    # The caller of job.time() may choose its sizes by the time, so that must be true.
    if not schedule.is_scored:
        ((timed_frames, timing),) = session.measure([steps], schedule, None, [each_frame])
        if start:
            session.restore(start.restore)
            session.run(steps, frames, each_frame)
        else:
            played += timed_frames
    play.ended(1 if fresh else played)
    measurement = Measurement(
        job._name,
        executor.info,
        schedule,
        timing,
        _hashes(meters),
        partial(executor.output_was_read, job),
        image_size=next((step.size for step in reversed(steps) if isinstance(step, Draw)), None),
        examine=executor.examiner.examining(job, None),
        counts=_by_part(reading, steps, frames, varies, executor.info.subgroup_size),
    )
    return executor.result(job, played, measurement, play)


def _check_sums(reading: Reading, device: str) -> None:
    for meter, seen in reading.items():
        if min(seen.ways.values(), default=0) < 0:
            raise GpuError(
                f"{device}: the counts of {meter.name} do not add up, so the driver strayed from its branches"
            )


def _where(meter: Meter, places: Sequence[int]) -> str:
    positions = meter.shader.positions
    return next(
        (f"{Path(positions[at].file).name}:{positions[at].line}" for at in places if at in positions), meter.name
    )


def _waiting(reading: Reading) -> str | None:
    for meter, seen in reading.items():
        if (at := meter.shader.waits_at) is not None and any(at in one.span and n for one, n in seen.blocks.items()):
            return f"{_where(meter, [at])} waits for other threads in a loop"
    return None


def _difference(first: Reading, second: Reading) -> str | None:
    for meter, seen in first.items():
        differing = [block for block in meter.shader.flow.live if seen.blocks[block] != second[meter].blocks[block]]
        if differing:
            return f"two runs on the same input differ at {_where(meter, [at for one in differing for at in one.span])}"
    return None


def _hashes(meters: Meters) -> dict[str, str]:
    found = defaultdict(set)
    for meter in meters:
        found[meter.name].add(meter.shader.hash)
    return {name: "+".join(sorted(hashes)) for name, hashes in found.items()}


def _by_part(
    reading: Reading, steps: Sequence[Step], frames: int, varies: str | None, subgroup_size: int
) -> dict[str, Counts]:
    parts: dict[str, dict[tuple[str, int], Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for meter, seen in reading.items():
        constants = {number: int.from_bytes(value, "little") for number, value in meter.program.constants}
        for line, costs in meter.shader.costs(seen, constants, subgroup_size).items():
            for part in ("", meter.part):
                parts[part][line or (meter.name, 0)].update(costs)
    for copy in (step for step in steps if isinstance(step, Copy)):
        for part in ("", copy.part):
            parts[part][copy.name, 0].update(bytes_loaded=frames * copy.nbytes, bytes_stored=frames * copy.nbytes)
    return {part: _a_frame(lines, frames, varies) for part, lines in parts.items()}


def _a_frame(lines: Mapping[tuple[str, int], Counter[str]], frames: int, varies: str | None) -> Counts:
    def mean(counts: Counter[str]) -> dict[str, int]:
        return {name: count for name in COUNTS if (count := (counts[name] + frames // 2) // frames)}

    marks = {file: _marks(Path(file)) for file in {file for file, number in lines if number}}
    own = [
        CountedLine(file=file, number=number, mark=marks.get(file, {}).get(number, ""), counts=mean(counts))
        for (file, number), counts in sorted(lines.items())
    ]
    return Counts(totals=mean(sum(lines.values(), Counter())), lines=own, varies=varies)


def _marks(file: Path) -> dict[int, str]:
    try:
        lines = read_text(file).split("\n")
    except ShaderError:
        return {}
    return {number: f"{zlib.crc32(''.join(line.split()).encode()):08x}" for number, line in enumerate(lines, 1)}
