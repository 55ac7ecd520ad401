"""Draws a chart as SVG. The page holds that drawing, and a PNG file is a picture of it."""

import functools
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
from PIL import ImageFont

from .charts import Chart, Line
from .palette import DARK, LIGHT

HERE = Path(__file__).parent
#: The units of the lines, in the proportions of a PNG file's plot. A page stretches them.
_WIDTH, _HEIGHT = 1600, 520


def _spots(chart: Chart, line: Line) -> list[str]:
    return [f"{_WIDTH * chart.x.share(x):.0f} {_HEIGHT * (1 - chart.y.share(y)):.0f}" for x, y, *_ in line.points]


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["percent"] = "{:.2%}".format
    palette = list(zip(LIGHT, DARK, strict=True))
    environment.globals |= {"spots": _spots, "palette": palette, "WIDTH": _WIDTH, "HEIGHT": _HEIGHT}
    return environment


@contextmanager
def own_font() -> Iterator[Path]:
    """Pillow's, as a file, since a server may have no font at all."""
    font = ImageFont.load_default(14)
    with tempfile.TemporaryDirectory() as folder:
        source = getattr(font, "path", None)
        (path := Path(folder, "font.ttf")).write_bytes(source.getvalue() if isinstance(source, io.BytesIO) else b"")
        yield path


def png_of(chart: Chart, font: Path) -> bytes:
    """Its ground is white, so it reads in either theme."""
    from resvg_py import svg_to_bytes

    drawing = templates().get_template("framed.svg").render(chart=chart)
    # That font has little beyond ASCII, and looking through the system's takes time.
    is_enough = drawing.isascii() and font.stat().st_size > 0
    return svg_to_bytes(drawing, background="white", font_files=[str(font)], skip_system_fonts=is_enough)
