"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
from pathlib import Path

import jinja2

from . import captures
from .charts import Bars, Chart, Line
from .contents import Report
from .palette import DARK, LIGHT

_HERE = Path(__file__).parent
#: Longer lines would be a smear of dots.
_MOST_DOTS = 40


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def page(contents: Report) -> str:
    #: Each text that hovering shows, numbered. Most are the same for every score of a run.
    notes: dict[str, int] = {}
    hovers: list[list[object]] = []

    def places(chart: Chart, line: Line) -> list[tuple[int, int]]:
        return [(round(1000 * chart.x.share(x)), round(1000 - 1000 * chart.y.share(y))) for x, y, *_ in line.points]

    def paths(chart: Chart) -> tuple[int, list[tuple[int, str, str]]]:
        """The chart's number, and each line's colour, points and dots."""
        drawn = []
        hovers.append([])
        for line in chart.lines:
            spots = [f"{x} {y}" for x, y in places(chart, line)]
            dots = "".join(f"M{spot}h0" for spot in spots) if len(spots) <= _MOST_DOTS else ""
            drawn.append((line.colour, " ".join(spots), dots))
            numbers = [notes.setdefault(point.note, len(notes)) for point in line.points]
            hovers[-1].append([line.label, [point.value for point in line.points], numbers])
        return len(hovers) - 1, drawn

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {"base64": _base64, "percent": "{:.2%}".format}
    environment.tests["bars"] = lambda figure: isinstance(figure, Bars)
    script = (_HERE / "page.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        contents=contents,
        captures=captures,
        paths=paths,
        hover_data=lambda: {"notes": list(notes), "charts": hovers},
        palette=list(zip(LIGHT, DARK, strict=True)),
        style=(_HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
