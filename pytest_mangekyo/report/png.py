"""Draws a chart as a PNG file, for Markdown. Its ground is white, so it reads in either theme."""

import functools
import io
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from .charts import Bars, Chart
from .palette import LIGHT

_WIDTH, _PLOT_HEIGHT, _ROW = 900, 260, 24
_LEFT, _RIGHT, _TOP = 72, 24, 62
_TEXT, _FAINT, _RULE, _BAND = "#1b1f27", "#5b6472", "#e1e4ea", "#f0f1f4"
#: Lines are drawn this much larger and shrunk, since Pillow does not smooth them.
_FINER = 2


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _spelled(text: str) -> str:
    """Pillow's own font has little beyond ASCII. The Markdown has the names in full."""
    letters = unicodedata.normalize("NFKD", text.replace("µ", "u"))
    return (
        "".join(letter for letter in letters if not unicodedata.combining(letter))
        .encode(errors="replace", encoding="ascii")
        .decode()
    )


class _Canvas:
    def __init__(self, title: str, height: int) -> None:
        self.image = Image.new("RGB", (_WIDTH, height), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.text(12, 20, title, "lm", _TEXT, size=17)

    def text(
        self, x: float, y: float, text: str, anchor: str, fill: str = _FAINT, size: int = 14, room: float = _WIDTH - 24
    ) -> None:
        shown = _spelled(text[:200])
        if len(shown) * size > room and (length := _font(size).getlength(shown)) > room:
            shown = shown[: int(len(shown) * room / length) - 3] + "..."
        self.draw.text((x, y), shown, fill, _font(size), anchor)

    def png(self) -> bytes:
        self.image.save(out := io.BytesIO(), "PNG", compress_level=4)
        return out.getvalue()


def _colour(number: int) -> str:
    return LIGHT[number % len(LIGHT)]


def bars_png(figure: Bars) -> bytes:
    canvas = _Canvas(figure.title, 48 + _ROW * len(figure.bars))
    for number, bar in enumerate(figure.bars):
        y = 52 + _ROW * number
        canvas.text(330, y, bar.label, "rm", _TEXT, room=318)
        canvas.draw.rectangle((340, y - 7, 341 + 380 * bar.share, y + 7), _colour(bar.colour))
        canvas.text(349 + 380 * bar.share, y, bar.value, "lm", _TEXT)
    return canvas.png()


def _plot(chart: Chart, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)

    def upright(x: float, top: float, fill: str) -> None:
        draw.line((width * chart.x.share(x), top, width * chart.x.share(x), height), fill, _FINER)

    for band in chart.bands:
        draw.rectangle((width * chart.x.share(band.low) - 4, 0, width * chart.x.share(band.high) + 4, height), _BAND)
    for value, _ in chart.y.ticks:
        y = height * (1 - chart.y.share(value))
        draw.line((0, y, width, y), _RULE, _FINER)
    for value, _ in chart.x.ticks:
        upright(value, 0, _RULE)
    for mark in chart.marks:
        upright(mark.x, 0, _FAINT)
    for commit in chart.commits:
        upright(commit, 0.965 * height, _FAINT)
    for line in chart.lines:
        spots = [(width * chart.x.share(x), height * (1 - chart.y.share(y))) for x, y, *_ in line.points]
        draw.line(spots, _colour(line.colour), 2 * _FINER)
        for x, y in spots if len(spots) <= 40 else ():
            draw.ellipse((x - 6, y - 6, x + 6, y + 6), _colour(line.colour))
    return image


def _legend(chart: Chart) -> Sequence[tuple[str, str]]:
    return [(line.label, _colour(line.colour)) for line in chart.lines] + [("new commit", _FAINT)] * bool(chart.commits)


def chart_png(chart: Chart) -> bytes:
    legend, foot, width = _legend(chart), _TOP + _PLOT_HEIGHT, _WIDTH - _LEFT - _RIGHT
    canvas = _Canvas(chart.title, foot + 40 + _ROW * ((len(legend) + 1) // 2))
    canvas.image.paste(_plot(chart, _FINER * width, _FINER * _PLOT_HEIGHT).reduce(_FINER), (_LEFT, _TOP))
    for value, label in chart.y.ticks:
        canvas.text(_LEFT - 8, foot - _PLOT_HEIGHT * chart.y.share(value), label, "rm")
    for value, label in chart.x.ticks:
        share = chart.x.share(value)
        canvas.text(_LEFT + width * share, foot + 14, label, "rm" if share > 0.96 else "mm")
    above = [((chart.x.share(low) + chart.x.share(high)) / 2, label) for low, high, label in chart.bands]
    for share, label in above + [(chart.x.share(x), letters) for x, letters in chart.marks]:
        canvas.text(_LEFT + width * share, _TOP - 12, label, "mm", _TEXT)
    for number, (label, colour) in enumerate(legend):
        x, y = _LEFT + width / 2 * (number % 2), foot + 44 + _ROW * (number // 2)
        canvas.draw.rectangle((x, y - 2, x + 16, y + 2), colour)
        canvas.text(x + 24, y, label, "lm", room=width / 2 - 32)
    return canvas.png()
