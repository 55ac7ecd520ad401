"""The records that gpu_benchmark itself wrote. We did not check them, so they get no verdict and no review."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..history.values import moment_text
from ..measure.record import ScoreRecord
from .charts import Chart
from .comparisons import naturally
from .curves import CurveLayout, curve_charts

TITLE = "The original's records"
REMARK = (
    "gpu_benchmark itself measured these, with its own shaders. They were not checked here, count in no verdict, "
    "and do not compare with the scores above. Each line is the newest of its kind."
)
HEADS = ("workload", "parameters", "device", "machine", "score", "date", "records")


@dataclass(frozen=True)
class Originals:
    #: A cell for each of the HEADS.
    rows: list[tuple[str, ...]]
    charts: list[Chart]


def originals_of(scores: Iterable[ScoreRecord], layout: CurveLayout) -> Originals | None:
    kinds = defaultdict(list)
    for score in scores:
        kinds[score.key.text, score.host, score.unit].append(score)
    found = Originals([], [])
    for records in sorted(kinds.values(), key=lambda each: naturally(each[-1])):
        last, count = records[-1], f"{len(records):,}"
        day = moment_text(last.moment, "%Y-%m-%d")
        found.rows.append((last.key.title, last.key.case, last.device_name, last.host, last.score_text, day, count))
        found.charts.extend(curve_charts(last, last.device_name, layout))
    return found if found.rows else None
