"""One test's scores as records, with their keys, until the test has proved them."""

from typing import Any

import pytest

from ..errors import explains_itself
from ..info import DeviceInfo
from ..measure.declared import Declared, check_part, plain
from ..measure.health import health
from ..measure.measurement import Measurement
from ..measure.record import Record, measured
from ..text import printable
from .benchmark import has_own_row, settings
from .cases import Case
from .items import CASE, CUDA, DEVICE, id_without, parameters
from .options import Options

__tracebackhide__ = explains_itself


class PendingScores:
    def __init__(self, item: pytest.Item, options: Options, benchmark: Any) -> None:
        self._item = item
        self._options = options
        self._benchmark = benchmark
        self._case: Case | None = parameters(item).get(CASE)
        self._measurements: list[Measurement] = []
        self._is_closed = False
        self.records: dict[str | None, Record] = {}

    def unused_name(self, name: object, cold: bool) -> str | None:
        """A cold score has a name of its own, and so never shares a history with a warm one."""
        label = ",".join([*([] if name is None else [printable(str(name))]), *["cold"] * bool(cold)]) or None
        if label in self.records:
            raise ValueError("give each score of one test its own name=")
        return label

    def keep(self, name: str | None, measurement: Measurement, statistic: str, declared: Declared) -> None:
        from ..legacy.results.encoding import members
        from ..legacy.results.entry import Entry

        if self._is_closed:
            pytest.fail("score() was called after the test's body had ended, too late to be recorded", pytrace=False)
        device, schedule, conditions = measurement.device, measurement.schedule, measurement.conditions
        check_part(declared.by, measurement)
        rounds, extra_info = measured(measurement.timing, declared, statistic, device, schedule.per_pass)
        why_preview = self._why_preview() or declared.preview or conditions.why_preview
        if schedule.period and (frames := measurement.timing.frames) % schedule.period:
            why_preview = why_preview or f"no whole period: {frames:,} of {schedule.period:,} frames"
        extra_info |= health(measurement.telemetry, declared.limit, extra_info) | {
            "kind": "preview" if why_preview else "formal",
            "preview_reason": why_preview,
            "contract": self._case.contract if self._case else None,
            "image": measurement.image_size and list(measurement.image_size),
            "shaders": dict(measurement.programs),
            **conditions.stored(measurement.timing.wall_seconds / measurement.timing.frames),
            **declared.notes,
        }
        extra_info["review"] += [*declared.review, *filter(None, [conditions.disturbance])]
        record = self._record(name, device, rounds, extra_info)
        # Mangekyo would rank a workload's lesser scores together with its main one.
        if measurement.for_results and not (self._case and None in self.records):
            values = self._case.values if self._case else record["params"] or {}
            values = {**values, "tier": "quick"} if self._case and self._case.tier == "quick" else values
            entry = members(record, values, device, schedule, self._options.settings.validate)
            record["results_entry"] = entry
            # From the values as they are stored, so that `mangekyo --results` gives the same reasons.
            extra_info["review"] = Entry._of(entry).review
        self._measurements.append(measurement)
        self.records[name] = record

    def proven(self) -> list[Record]:
        """The records, once the test's body has passed."""
        self._is_closed = True
        # Let go of, or their jobs' buffers would be fetched to be kept for a later test.
        measurements, self._measurements = self._measurements, []
        for measurement in measurements:
            if not measurement.was_read():
                pytest.fail(
                    f"no score without proof: the test never looked at what {measurement.what} wrote, "
                    "or only after it was overwritten. "
                    "Check a buffer of job.run(), or of the result that score() returns.",
                    pytrace=False,
                )
        for record in self.records.values():
            given = plain({"extra_info": self._benchmark.extra_info, "group": self._benchmark.group})
            record["extra_info"] = given["extra_info"] | record["extra_info"]
            record["group"] = given["group"] or record["group"]
            if record["key"] == self._item.nodeid and has_own_row(self._benchmark):
                record["key"] += "/score"
                record["name"] += "/score"
        return list(self.records.values())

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
        fell_back = extra_info["clock"] == "wall" and device.kind != "cpu"
        apart = extra_info["conditions"] + ["validated"] * self._options.settings.validate + ["wall-clock"] * fell_back
        if case:
            title = case.contract
            group = "/".join(filter(None, (title, "quick" if case.tier == "quick" else extra_info["kind"], label)))
            key = short_name = "/".join((group, *apart, device.id))
        else:
            title, group = item.nodeid.partition("[")[0], None
            short_name = "/".join(filter(None, (item.name, name, *apart)))
            # Not the node id, to which older xdist appends the worker group.
            key = f"{title.rpartition('::')[0]}::{short_name}"
        params = {key: value for key, value in parameters(item).items() if key not in (CASE, CUDA, DEVICE)}
        return Record(
            key=key,
            name=short_name,
            group=group,
            title=title,
            case=label,
            param=self._benchmark.param,
            params=plain(params) | {"gpu": device.id},
            options=plain(settings(item) | {"timer": extra_info["clock"]}),
            autosave=bool(case and case.tier == "formal"),
            rounds=rounds,
            extra_info=extra_info,
            results_entry=None,
        )
