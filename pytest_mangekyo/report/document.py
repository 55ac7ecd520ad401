"""The report as Markdown, with its charts and pictures as files beside it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote

from ..history.markdown import escaped, table
from ..text import counted
from . import captures, comparisons, originals
from .charts import Chart
from .contents import Report
from .drawing import own_font, png_of
from .grid import Cell, Grid
from .health import Health, Notice

#: Only files with such names are ever removed from the folder.
FILE_PATTERN = r"chart-\d+\.png|picture-\d+\.jpg"


def _folded(title: str, blocks: Sequence[str]) -> Sequence[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"] if any(blocks) else []


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()) -> str:
    return "\n".join(table(heads, rows, right))


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(item)}" for item in items)


def _verdicts(everyone: Iterable[Health]) -> Iterator[tuple[str, ...]]:
    for health in everyone:
        for verdict, what, why in health.findings or [Notice(health.verdict, "", health.grounds)]:
            yield verdict.upper(), health.card.title, what, why


def _grid(grid: Grid) -> Iterator[str]:
    def drawn(tests: Mapping[str, Sequence[Cell | None]]) -> str:
        rows = [(test, *(cell.text if cell else "" for cell in cells)) for test, cells in tests.items()]
        return _table(("test", *(card.title for card in grid.cards)), rows)

    yield "## Tests\n\nHow each last ended on each card."
    others = counted(len(grid.folded), "test") + " without trouble"
    yield drawn(grid.tests | ({others: grid.sums} if grid.folded else {}))
    yield from _folded(f"The {others}", [drawn(grid.folded)])


class Document:
    def __init__(self, contents: Report, folder_name: str) -> None:
        self._folder = quote(folder_name, errors="surrogateescape")
        #: By name.
        self.files: dict[str, bytes] = {}
        with own_font() as self._font:
            self.text = "\n\n".join(filter(None, self._blocks(contents))) + "\n"

    def _image(self, pattern: str, data: bytes, title: str) -> str:
        name = pattern.format(len(self.files) + 1)
        self.files[name] = data
        return f"![{escaped(title)}]({self._folder}/{name})"

    def _charts(self, charts: Iterable[Chart]) -> Iterator[str]:
        for chart in charts:
            yield self._image("chart-{:03}.png", png_of(chart, self._font), chart.title)
            yield _listed(chart.notes)

    def _comparison(self, comparison: comparisons.ScoreTable) -> Iterator[str]:
        yield f"### {escaped(comparison.title)}"
        yield escaped(comparison.subtitle)
        yield _table(comparisons.HEADS, [line.cells for line in comparison.lines], ("score", "noise"))
        yield from self._charts(comparison.charts)
        yield from _folded(counted(len(comparison.folded), "chart"), list(self._charts(comparison.folded)))

    def _blocks(self, contents: Report) -> Iterator[str]:
        yield f"# GPU report\n\n**{escaped(contents.headline)}**\n\n{escaped(contents.summary)}"
        yield _table(("verdict", "card", "finding", "details"), _verdicts(contents.health))
        if contents.grid:
            yield from _grid(contents.grid)
        yield "## Inventory" * bool(contents.inventory)
        for card, facts in contents.inventory.items():
            yield f"### {escaped(card.title)}"
            yield _listed(f"{name}: {value}" for name, value in facts.items())
        for part in contents.parts:
            yield f"## {part.title}\n\n{part.remark}"
            for comparison in part.comparisons:
                yield from self._comparison(comparison)
        yield "## Pictures" * bool(contents.gallery.pictures or contents.gallery.notes)
        yield _listed(contents.gallery.notes)
        for picture in contents.gallery.pictures:
            title = f"{picture.workload}: {picture.device}"
            yield f"{self._image('picture-{:03}.jpg', picture.jpeg, title)}\n\n{escaped(f'{title}; {picture.caption}')}"
        if contents.originals:
            yield f"## {originals.TITLE}\n\n{originals.REMARK}"
            yield _table(originals.HEADS, contents.originals.rows, ("score", "records"))
            yield from self._charts(contents.originals.charts)
        if contents.captures:
            yield f"## Captures\n\n{captures.REMARK}"
            yield _table(captures.HEADS, contents.captures, captures.HEADS[1:-1])
        if contents.problems:
            yield "## Left out"
            yield _listed(contents.problems)
