"""A score. It is built once, where it was measured, and every file format is a pair of functions to and from it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any

from ..host import Machine
from .conditions import Captured, Paired, Windowed
from .counts import Counts
from .key import ScoreKey
from .rates import rate_text
from .times import Times
from .variants import Contender

#: These say what a reader must check in a file that anything may have written.
Positive = Annotated[float, "positive"]
Curve = Annotated[Sequence[tuple[float, float]], "curve"]

UNDATED = datetime(1980, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Rate:
    #: The declared work.
    count: Positive
    value: float = 0
    unit: str = ""


@dataclass(frozen=True, slots=True)
class Spread:
    """Seconds a frame."""

    avg: float
    min: float
    max: float


@dataclass(frozen=True, slots=True)
class Sensed:
    """What the card reported meanwhile."""

    source: str = ""
    core_mhz: Positive | None = None
    memory_mhz: Positive | None = None
    celsius: float | None = None
    watts: float | None = None
    throttled: Mapping[str, float] = field(default_factory=dict)
    link: str | None = None
    joules_per_unit: float | None = None
    rivals: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class LimitShare:
    name: str = ""
    value: float = 0
    basis: str = ""
    share: Positive


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """What only the run that measured a score knows. Each format takes what it has a place for."""

    #: Seconds for one unit of declared work.
    rounds: Sequence[float] = ()
    #: The tier of its workload's case, even where the score is only a preview.
    tier: str | None = None
    #: The workload's parameters.
    values: Mapping[str, Any] = field(default_factory=dict)
    #: Whether its workload gave a main score before it.
    is_lesser: bool = False
    validated: bool = False
    in_flight: int = 0
    warmup_seconds: float = 0
    #: The device's name, numbered if it has twins, and its memory.
    listed_name: str = ""
    memory_bytes: int = 0
    machine: Machine = field(default_factory=Machine)
    #: As pytest-benchmark means them.
    group: str | None = None
    param: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    extra_info: Mapping[str, Any] = field(default_factory=dict)


_UNKNOWN_SETUP = Setup()


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ScoreRecord:
    """A field that a file does not hold has its default."""

    #: Two records with one id are one score. Blank in files from before there were ids.
    id: str = ""
    key: ScoreKey
    api: str = ""
    times: Times
    setup: Setup = _UNKNOWN_SETUP
    #: When its run was saved, and in which file.
    moment: datetime = UNDATED
    source: str = ""
    #: That format rounds the times, declares no work, and names the host by its model.
    from_results_json: bool = False
    #: gpu_benchmark itself measured it, with its own shaders and rules.
    is_original: bool = False

    # A saved run has each of the rest under the same name. docs/scores.md says what they mean.
    score: Positive
    unit: str = ""
    statistic: str = "median"
    rates: Mapping[str, Rate] = field(default_factory=dict)
    #: Of a counted score, whose `times` are only its score in other words.
    counts: Counts | None = None
    noise: float | None = None
    stable_score: float | None = None
    stable_variance_pct: float | None = None
    throttle_pct: float | None = None
    decline_pct: float | None = None
    canary_checks: int | None = None
    parts: Mapping[str, Spread] = field(default_factory=dict)
    passes: Mapping[str, float] = field(default_factory=dict)
    scored_part: str | None = None
    frames: int = 0
    scale: Positive = 1
    clock: str = ""
    clock_note: str | None = None
    timed_seconds: float = 0
    wall_seconds: Positive = 0
    busy: float | None = None
    longest_submission: float = 0
    device_name: str = ""
    device_kind: str = ""
    #: Only where the name, and so the id, is that of several kinds of GPU.
    chip: str | None = None
    driver: str = ""
    driver_version: str = ""
    translated: str | None = None
    host: str = ""
    telemetry: Sensed | None = None
    limit: LimitShare | None = None
    #: "compared" or "read".
    proof: str = ""
    review: Sequence[str] = ()
    kind: str = "preview"
    preview_reason: str | None = None
    contract: str | None = None
    image: Sequence[int] | None = None
    shaders: Mapping[str, str] = field(default_factory=dict)
    conditions: Sequence[str] = ()
    window: Windowed | None = None
    renderdoc: Captured | None = None
    pair: Paired | None = None
    info: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    curves: Mapping[str, Curve] = field(default_factory=dict)
    variants: Sequence[Contender] = ()
    others_cpu: Positive | None = None
    features: str = ""
    commit: str = ""
    regression: str = ""

    @property
    def work(self) -> float | None:
        """The declared count that gives the score."""
        return next((rate.count for rate in self.rates.values()), None)

    @property
    def place(self) -> str:
        """The device, with its host where that is part of what it is. A plain benchmark has only its host."""
        if not self.key.device and self.host:
            return f"python@{self.host}"
        return f"{self.key.device}@{self.key.host}" if self.key.host else self.key.device

    @property
    def route(self) -> str:
        """What WebGPU ran on, unless that was Vulkan."""
        return found[1] if (found := re.search(r"-(dx12|metal)-webgpu$", self.key.device)) else ""

    @property
    def shares_cpu(self) -> bool:
        """Whether every other process on the host competes with it, or with the clock that timed it."""
        return self.device_kind in ("software", "cpu") or self.clock == "wall"

    @property
    def driver_text(self) -> str:
        return f"{self.driver} {self.driver_version}".strip()

    @property
    def shader_hash(self) -> str:
        """One short hash for all passes."""
        each = sorted(self.shaders.values())
        return (hashlib.sha256(" ".join(each).encode()).hexdigest() if len(each) > 1 else "".join(each))[:8]

    @property
    def facts(self) -> Mapping[str, Any]:
        return {**self.info, **self.details}

    @property
    def score_text(self) -> str:
        return rate_text("", self.score, self.unit, self.noise)
