"""One test's scores, with their keys, until the test has proved them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from ..errors import explains_itself
from ..measure.counted_score import counted_record
from ..measure.declared import Declared, check_part, plain
from ..measure.key import ScoreKey, workload_key
from ..measure.measurement import Measurement, Proof
from ..measure.record import ScoreRecord, Setup
from ..measure.scoring import record_of
from ..proof.ceilings import impossible_rates
from ..text import printable
from .benchmark import has_own_row, settings
from .cases import Case
from .items import CASE, CUDA, DEVICE, id_without, parameters
from .options import Options
from .runtime import RUNTIME

__tracebackhide__ = explains_itself


class PendingScores:
    def __init__(self, item: pytest.Item, options: Options, benchmark: Any) -> None:
        self._item = item
        self._options = options
        self._benchmark = benchmark
        self._case: Case | None = parameters(item).get(CASE)
        self._measurements: list[tuple[Measurement, Callable[[], Proof]]] = []
        self._is_closed = False
        #: By name; the main score has a blank one.
        self.records: dict[str, ScoreRecord] = {}
        #: How many --gpu-count left out, because they are not of one device's shaders.
        self.uncounted = 0
        #: Why some are left out, once the test has passed.
        self.withheld: list[str] = []

    def unused_name(self, name: object, cold: bool, job: object) -> str:
        """A cold or a fresh score has a name of its own, and so never shares a history with a plain one."""
        ways = ["cold"] * bool(cold) + ["fresh"] * getattr(job, "_is_fresh", False)
        label = ",".join([*([] if name is None else [printable(str(name))]), *ways])
        if label in self.records:
            raise ValueError("give each score of one test its own name=")
        return label

    def keep(self, name: str, timed: Any, statistic: str, declared: Declared) -> None:
        measurement: Measurement = timed._measurement
        if self._is_closed:
            pytest.fail("score() was called after the test's body had ended, too late to be recorded", pytrace=False)
        if self._item.config.stash[RUNTIME].scrutiny.rehearsal or self._options.sanitize:
            return
        if self._options.count and not measurement.counts:
            self.uncounted += 1
            return
        check_part(declared.by, measurement)
        item, case = self._item, self._case
        why_preview = self._why_preview() or declared.preview or measurement.why_preview
        params = {key: value for key, value in parameters(item).items() if key not in (CASE, CUDA, DEVICE)}
        setup = Setup(
            tier=case.tier if case else None,
            values=dict(case.values) if case else {},
            is_lesser=bool(case) and "" in self.records,
            validated=self._options.settings.validate,
            param=self._benchmark.param,
            params=plain(params) | {"gpu": measurement.device.id},
            options=plain(settings(item)),
        )
        key = self._key(name, measurement, "preview" if why_preview else "formal")
        rules = case.rules if case else ()
        if measurement.counts:
            record = counted_record(measurement, declared, key, setup, item.config.rootpath)
        else:
            record = record_of(measurement, declared, statistic, key, setup, why_preview, rules)
        self._measurements.append((measurement, measurement.examine(timed)))
        self.records[name] = record

    def proven(self, others_cpu: float | None) -> list[ScoreRecord]:
        """The records, once the test's body has passed, with what is known only then."""
        self._is_closed = True
        # Let go of, or their jobs' buffers would be fetched to be kept for a later test.
        measurements, self._measurements = self._measurements, []
        for measurement, _ in measurements:
            if not measurement.was_read():
                pytest.fail(
                    f"no score without proof: the test never looked at what {measurement.what} wrote, "
                    "or only after it was overwritten. "
                    "Check a buffer of job.run(), or of the result that score() returns.",
                    pytrace=False,
                )
        own = plain({"extra_info": self._benchmark.extra_info, "group": self._benchmark.group})
        kept = []
        for (name, record), (_, proof_now) in zip(self.records.items(), measurements, strict=True):
            if (proof := proof_now()).withheld:
                self.withheld.append(f"the score{f' {name}' * bool(name)} is withheld: {proof.withheld}")
                continue
            review = [*record.review, *proof.doubts, *impossible_rates(record)]
            record = replace(record, proof="compared" if proof.is_compared else "read", review=review)
            key, setup = self._unshared(record.key), replace(record.setup, **own)
            kept.append(replace(record, key=key, setup=setup, others_cpu=others_cpu))
        return kept

    def _why_preview(self) -> str | None:
        options, case = self._options, self._case
        reasons = {
            "--gpu-count": options.count,
            "--gpu-cov": options.coverage,
            "--gpu-set": case and case.overridden,
            "--gpu-time": options.seconds,
            "--gpu-frames": options.frames,
            "--gpu-validate": options.settings.validate,
            "quick tier": case and case.tier == "quick",
            "no contract": case is None,
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def _key(self, name: str, measurement: Measurement, kind: str) -> ScoreKey:
        item, case, device = self._item, self._case, measurement.device
        own = id_without(item, device.id, *([case.id] if case else []))
        fell_back = bool(measurement.timing.wall_clock_reason) and device.kind != "cpu"
        apart = (
            measurement.conditions.apart + ["validated"] * self._options.settings.validate + ["wall-clock"] * fell_back
        )
        apart += ["covered"] * bool(self._options.coverage)
        if measurement.counts:
            frames = measurement.schedule.frames or 1
            apart = ["counted" + f"-{frames}-frames" * (frames > 1)]
        if case:
            values = ",".join(filter(None, (case.values_text, own)))
            return workload_key(
                case.contract, "quick" if case.tier == "quick" else kind, values, name, apart, device.id
            )
        # Not the node id, to which older xdist appends the worker group.
        parent = item.nodeid.partition("[")[0].rpartition("::")[0]
        title = f"{parent}::{item.name.partition('[')[0]}"
        return ScoreKey(
            text="/".join(filter(None, (f"{parent}::{item.name}", name, *apart))),
            title=title,
            workload=title,
            is_test=True,
            parameters=own,
            name=name,
            apart=apart,
            device=device.id,
            path=_lasting_path(item.path),
        )

    def _unshared(self, key: ScoreKey) -> ScoreKey:
        """A test that also calls `benchmark` has a row under its node id already."""
        if key.text == self._item.nodeid and has_own_row(self._benchmark):
            return replace(key, text=f"{key.text}/score", apart=["score"])
        return key


def _lasting_path(file: Path) -> str:
    """From the root of its repository, or else of the disk."""
    file = file.resolve()
    root = next((folder for folder in file.parents if any((folder / mark).exists() for mark in (".git", ".hg"))), None)
    return printable((file.relative_to(root) if root else file).as_posix())
