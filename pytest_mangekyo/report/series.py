"""Every score as a line of CSV."""

import os
from collections.abc import Iterable, Iterator

from ..history.values import moment_text, positive
from ..measure.rates import rate
from ..measure.record import UNDATED, ScoreRecord
from ..text import csv_cell

COLUMNS = (
    *("run_date", "commit", "features", "category", "method", "throughput", "us_per_step"),
    *("avg_accept_len", "feature_dim", "device", "unit"),
)


def _step_seconds(score: ScoreRecord) -> float | None:
    """A rate alone gives the time of a step only if it counts single steps, unlike GB/s."""
    if score.counts:
        return None
    if not score.times.are_measured:
        counts_steps = score.unit.endswith(("/s", "FPS")) and rate("", 1, 1, score.unit)[0] == 1
        return 1 / score.score if counts_steps else None
    return score.times.centre(score.statistic)


def _cells(score: ScoreRecord) -> Iterator[str]:
    key, facts, seconds = score.key, score.facts, _step_seconds(score)
    yield "" if score.moment == UNDATED else moment_text(score.moment, "%Y-%m-%dT%H:%M:%S")
    method = "/".join(filter(None, (key.title, key.tier, key.case)))
    yield from map(
        csv_cell, (score.commit, score.features or "(none)", str(facts.get("category", key.workload)), method)
    )
    for number in (score.score, seconds and 1e6 * seconds, positive(facts.get("avg_accept_len"))):
        yield "" if number is None else f"{number:.9g}"
    yield from map(csv_cell, (str(facts.get("feature_dim", "")), score.place, score.unit))


def chunks(scores: Iterable[ScoreRecord]) -> Iterator[bytes]:
    yield (",".join(COLUMNS) + os.linesep).encode()
    for score in scores:
        yield (",".join(_cells(score)) + os.linesep).encode(errors="backslashreplace")
