"""Builds the record of a measurement."""

import platform
import uuid
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from .. import host
from ..info import chip_of, listed_name
from .declared import Declared
from .health import health
from .key import ScoreKey
from .measurement import Measurement
from .rates import rate
from .record import Rate, ScoreRecord, Setup, Spread
from .rounds import noise
from .rules import reasons_for_review
from .schedule import Timing
from .stability import STRETCH, stability
from .times import times_of


def record_of(
    measurement: Measurement,
    declared: Declared,
    statistic: str,
    key: ScoreKey,
    setup: Setup,
    why_preview: str | None = None,
    rules: Collection[str] = (),
) -> ScoreRecord:
    schedule, conditions = measurement.schedule, measurement.conditions
    whole, scale = measurement.timing, declared.scale
    timing = whole.part(declared.by)
    rounds = [seconds / scale for seconds in timing.rounds]
    seconds = (timing.mean if statistic == "mean" else timing.median) / scale
    first = next(iter(declared.counts))
    rates = {
        name: Rate(count, *rate(name, count, seconds, declared.unit if name == first else None))
        for name, count in declared.counts.items()
    }
    steady = stability(scale / interval for interval in timing.intervals)
    parts, passes = ({}, whole.parts) if schedule.per_pass else (whole.parts, {})
    busy = None if timing.wall_clock_reason else whole.seconds / whole.wall_seconds
    telemetry, limit, warnings = health(measurement, declared, rates, busy)
    record = ScoreRecord(
        **described(measurement, declared, key, replace(setup, rounds=rounds), why_preview),
        times=times_of(rounds, statistic),
        score=rates[first].value,
        unit=rates[first].unit,
        statistic=statistic,
        rates=rates,
        noise=noise(rounds),
        stable_score=steady.score and rate(first, rates[first].count, 1 / steady.score, declared.unit)[0],
        stable_variance_pct=steady.variance_pct,
        throttle_pct=steady.throttle_pct,
        decline_pct=steady.decline_pct,
        canary_checks=whole.canary_checks,
        parts={name: _spread(part) for name, part in [*parts.items(), ("frame", whole)] if parts},
        passes={name: part.mean for name, part in passes.items()},
        scored_part=declared.by if declared.by in whole.parts else None,
        frames=timing.frames,
        clock="wall" if timing.wall_clock_reason else "gpu",
        clock_note=timing.wall_clock_reason,
        timed_seconds=whole.seconds,
        wall_seconds=timing.wall_seconds,
        busy=busy,
        longest_submission=timing.longest_submission,
        telemetry=telemetry,
        limit=limit,
        conditions=conditions.apart,
        window=conditions.windowed(whole.wall_seconds / whole.frames),
        renderdoc=conditions.captured,
        pair=conditions.paired(whole.wall_seconds / whole.frames),
    )
    if why_preview and len(timing.intervals) < STRETCH:
        # It could not have held steady for that long, and is called a preview already.
        rules = set(rules) - {"stable"}
    review = [*reasons_for_review(record, rules), *warnings, *declared.review, *filter(None, [conditions.disturbance])]
    return replace(record, review=review)


def described(
    measurement: Measurement, declared: Declared, key: ScoreKey, setup: Setup, why_preview: str | None
) -> dict[str, Any]:
    """The fields that say what ran and where, whether it was timed or counted."""
    device, schedule = measurement.device, measurement.schedule
    return dict(
        id=uuid.uuid4().hex,
        key=key,
        api=device.api,
        setup=replace(
            setup,
            in_flight=schedule.in_flight,
            warmup_seconds=schedule.warmup_seconds,
            listed_name=listed_name(device),
            memory_bytes=device.memory_bytes,
            machine=host.machine(),
        ),
        scale=declared.scale,
        device_name=device.name,
        device_kind=device.kind,
        chip=chip_of(device),
        driver=device.driver,
        driver_version=device.driver_version,
        translated=device.translated,
        host=platform.node(),
        kind="preview" if why_preview else "formal",
        preview_reason=why_preview,
        contract=None if key.is_test else key.title,
        image=measurement.image_size,
        shaders=dict(measurement.programs),
        info=declared.info,
        details=declared.details,
        curves=declared.curves,
        variants=declared.variants,
    )


def _spread(timing: Timing) -> Spread:
    return Spread(timing.mean, min(timing.rounds), max(timing.rounds))
