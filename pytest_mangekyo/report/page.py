"""The report as one HTML file that needs nothing else."""

import base64
import hashlib

from . import captures, comparisons, originals
from .charts import Chart
from .contents import Report
from .drawing import HERE, templates


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def page(contents: Report) -> str:
    #: Each text that goes with a value, numbered. Most are the same for every score of a run.
    notes: dict[str, int] = {}
    charts: list[list[object]] = []

    def enrol(chart: Chart) -> int:
        """Keeps its values for the script, and gives their number."""
        charts.append([])
        for line in chart.lines:
            numbers = [notes.setdefault(point.note, len(notes)) for point in line.points]
            charts[-1].append([line.label, [point.value for point in line.points], numbers])
        return len(charts) - 1

    script = (HERE / "page.js").read_text("utf-8")
    template = templates().get_template("page.html")
    return template.render(
        contents=contents,
        captures=captures,
        originals=originals,
        score_heads=comparisons.HEADS,
        base64=_base64,
        enrol=enrol,
        values=lambda: {"notes": list(notes), "charts": charts},
        style=(HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
