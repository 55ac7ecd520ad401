"""What the `score` fixture gives a test."""

import json
import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import explains_itself
from ..info import DeviceInfo
from ..measure.record import Record, measured
from ..measure.schedule import Schedule
from .benchmark import has_own_row, is_disabled, settings
from .cases import Case
from .items import CASE, DEVICE, id_without, parameters
from .options import Options

if TYPE_CHECKING:
    from ..job.job import Job
    from ..job.result import Result

__tracebackhide__ = explains_itself

FORMAL_SECONDS, FORMAL_WARMUP_SECONDS = 15.0, 2.0
_PRECISION = 0.005
_QUICK = Schedule(seconds=0.1, precision=_PRECISION, warmup_seconds=0.02, round_seconds=0.002)
_USER_WARMUP_SECONDS = 0.1
_NOT_WORK = {"frames", "rounds", "seconds", "time", "warmup"}


def _window(total_seconds: float) -> Schedule:
    warmup = min(FORMAL_WARMUP_SECONDS, total_seconds / 4)
    window = total_seconds - warmup
    return Schedule(seconds=window, warmup_seconds=warmup, round_seconds=min(Schedule.round_seconds, window / 20))


class Score:
    def __init__(self, item: pytest.Item, options: Options, benchmark: Any) -> None:
        self._item = item
        self._options = options
        self._benchmark = benchmark
        self._case: Case | None = parameters(item).get(CASE)
        self._jobs: dict[str | None, Job] = {}
        self._records: list[Record] = []

    def __call__(
        self,
        job: "Job",
        /,
        *,
        name: str | None = None,
        scale: float = 1,
        info: Mapping[str, Any] | None = None,
        **work: float,
    ) -> "Result":
        """Warms the job up, times it, and returns its buffers as the timed frames left them.

        `work` is what one frame does, such as `bytes=` or `flops=`; the first gives the score. A frame that
        holds that work several times over, or a part of it, says so with `scale`. `name` tells several scores
        of one test apart, and `info` is stored beside the score.
        """
        from ..history.entry import Entry
        from ..history.scores import members
        from ..job.job import Job

        if not isinstance(job, Job):
            raise TypeError(f"score() takes a job from gpu.job(), not {job!r}")
        if mistaken := _NOT_WORK & work.keys():
            raise TypeError(
                f"score(): {min(mistaken)}= would be taken for work done in each frame; "
                "--gpu-frames and --gpu-time set how long a score runs"
            )
        name = None if name is None else str(name)
        if name in self._jobs:
            raise ValueError("give each score of one test its own name=")
        counts = {key: _positive(key, count) for key, count in (work or {"frames": 1}).items()}
        scale = _positive("scale", scale)
        notes = _plain(info or {})
        self._jobs[name] = job
        if is_disabled(self._item.config):
            return job.run()

        schedule = self._schedule()
        result, timing = job._executor.measure(job, schedule)
        device = job._executor.info
        # A fixed window is a contract about sustained work, so its slow stretches count.
        rounds, extra_info = measured(timing, counts, scale, "median" if schedule.precision else "mean", device)
        why_preview = self._why_preview()
        extra_info |= {
            "kind": "preview" if why_preview else "formal",
            "preview_reason": why_preview,
            "contract": self._case.contract if self._case else None,
            "shaders": {step.name: step.shader_hash for step in job._passes},
            "info": notes,
        }
        record = self._record(name, device, rounds, extra_info)
        values = self._case.values if self._case else record["params"] or {}
        record["results_entry"] = members(record, values, device, schedule, self._options.settings.validate)
        # From the values as they are stored, so that `mangekyo --results` gives the same reasons.
        extra_info["review"] = Entry._of(record["results_entry"]).review
        self._records.append(record)
        return result

    def _proven(self) -> list[Record]:
        """The records, once the test's body has passed."""
        jobs, self._jobs = self._jobs, {}
        for job in jobs.values():
            if not job._executor.output_was_read(job):
                pytest.fail(
                    f"no score without proof: the test never looked at what {job._name} wrote. "
                    "Check a buffer of job.run(), or of the result that score() returns.",
                    pytrace=False,
                )
        for record in self._records:
            record["extra_info"] = _plain(self._benchmark.extra_info) | record["extra_info"]
            record["group"] = self._benchmark.group or record["group"]
            if record["key"] == self._item.nodeid and has_own_row(self._benchmark):
                record["key"] += "/score"
                record["name"] += "/score"
        return self._records

    def _schedule(self) -> Schedule:
        options = self._options
        if options.seconds:
            return _window(options.seconds)
        if self._case and self._case.tier == "formal":
            schedule = _window(FORMAL_SECONDS)
        elif self._case:
            schedule = _QUICK
        else:
            given = settings(self._item)
            schedule = Schedule(
                seconds=float(given["max_time"]),
                precision=float(given.get("precision") or _PRECISION),
                warmup_seconds=_USER_WARMUP_SECONDS,
                round_seconds=max(_QUICK.round_seconds, float(given["min_time"])),
                least_rounds=int(given["min_rounds"]),
            )
        return replace(schedule, frames=options.frames, precision=None) if options.frames else schedule

    def _why_preview(self) -> str | None:
        options, case = self._options, self._case
        reasons = {
            "--gpu-set": case and case.overridden,
            "--gpu-time": options.seconds,
            "--gpu-frames": options.frames,
            "--gpu-validate": options.settings.validate,
            "quick tier": case and case.tier == "quick",
            "no contract": case is None,
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def _record(self, name: str | None, device: DeviceInfo, rounds: list[float], extra_info: dict[str, Any]) -> Record:
        item, case = self._item, self._case
        own_parameters = id_without(item, device.id, *([case.id] if case else []))
        label = ",".join(filter(None, (case.values_text if case else "", own_parameters, name)))
        # Scores that must never be compared with the usual ones get keys of their own.
        apart = ["validated"] * self._options.settings.validate + ["wall-clock"] * (extra_info["clock"] == "wall")
        if case:
            title = case.contract
            group = "/".join(filter(None, (title, "quick" if case.tier == "quick" else extra_info["kind"], label)))
            key = short_name = "/".join((group, *apart, device.id))
        else:
            title, group = item.nodeid.partition("[")[0], None
            short_name = "/".join(filter(None, (item.name, name, *apart)))
            # Not the node id, to which older xdist appends the worker group.
            key = f"{title.rpartition('::')[0]}::{short_name}"
        params = {key: value for key, value in parameters(item).items() if key not in (CASE, DEVICE)}
        return Record(
            key=key,
            name=short_name,
            group=group,
            title=title,
            case=label,
            param=self._benchmark.param,
            params=_plain(params) | {"gpu": device.id},
            options=_plain(settings(item) | {"timer": extra_info["clock"]}),
            autosave=bool(case and case.tier == "formal"),
            rounds=rounds,
            extra_info=extra_info,
            results_entry={},
        )


def _positive(name: str, count: object) -> float:
    if isinstance(count, bool) or not isinstance(count, numbers.Real) or not 0 < float(count) < math.inf:
        raise ValueError(f"score(): {name}= must be a number above 0, not {count!r}")
    return int(count) if isinstance(count, numbers.Integral) else float(count)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Built-in types only: anything else on a report takes an xdist run down."""

    def fallback(value: Any) -> Any:
        return value.item() if getattr(value, "ndim", None) == 0 else str(value)

    return dict(json.loads(json.dumps(dict(values), default=fallback, skipkeys=True)))
