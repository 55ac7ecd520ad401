"""The report as Markdown, with its charts and pictures as files beside it."""

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from ..history.markdown import escaped, table
from . import captures
from .cards import Card, CardLine
from .charts import Bars, Chart
from .contents import Report
from .gates import Cell
from .png import bars_png, chart_png

#: Only files with such names are ever removed from the folder.
FILE_PATTERN = r"chart-\d+\.png|picture-\d+\.jpg"


def _folded(title: str, blocks: Sequence[str]) -> Sequence[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"] if any(blocks) else []


def _gates_table(devices: Sequence[str], tests: Mapping[str, Sequence[Cell | None]]) -> str:
    rows = [(test, *(cell.text if cell else "" for cell in cells)) for test, cells in tests.items()]
    return "\n".join(table(("test", *devices), rows))


class Document:
    def __init__(self, contents: Report, folder_name: str) -> None:
        self._folder = quote(folder_name, errors="surrogateescape")
        #: By name.
        self.files: dict[str, bytes] = {}
        self.text = "\n\n".join(filter(None, self._blocks(contents))) + "\n"

    def _image(self, pattern: str, data: bytes, title: str) -> str:
        name = pattern.format(len(self.files) + 1)
        self.files[name] = data
        return f"![{escaped(title)}]({self._folder}/{name})"

    def _figure(self, figure: Bars | Chart) -> Iterator[str]:
        data = bars_png(figure) if isinstance(figure, Bars) else chart_png(figure)
        yield self._image("chart-{:03}.png", data, figure.title)
        if isinstance(figure, Chart):
            yield "\n".join(f"- {escaped(note)}" for note in figure.notes)

    def _card(self, card: Card) -> Iterator[str]:
        yield f"### {escaped(card.workload)}"
        yield escaped(card.subtitle)
        rows = [(case.label, bar.label, bar.value, bar.note) for case in card.cases for bar in case.best]
        yield "\n".join(table(("case", "device", "best score", "notes"), rows, {"best score"}))
        yield from self._charts([case for case in card.cases if not case.is_folded], len(card.cases) > 1)
        folded = list(self._charts([case for case in card.cases if case.is_folded], len(card.cases) > 1))
        yield from _folded("Charts", folded)

    def _charts(self, cases: Sequence[CardLine], are_named: bool) -> Iterator[str]:
        for case in cases:
            figures = [Bars("Best score", case.best)] * (len(case.best) > 1) + case.figures
            if figures and are_named:
                yield f"#### {escaped(case.label)}"
            for figure in figures:
                yield from self._figure(figure)

    def _blocks(self, contents: Report) -> Iterator[str]:
        yield f"# GPU report\n\n{escaped(contents.summary)}"
        if contents.findings:
            yield "## Needs attention"
            yield "\n".join(table(("finding", "what", "device", "why"), contents.findings))
        for part in contents.parts:
            yield f"## {part.title}\n\n{part.remark}"
            for cards in part.cards.values():
                for card in cards:
                    yield from self._card(card)
        if ratios := contents.ratios:
            yield f"## APIs side by side\n\n{ratios.remark}"
            yield "\n".join(table(ratios.heads, ratios.rows, ratios.apis))
        if gates := contents.gates:
            yield f"## Gates\n\nHow each case last ended: {escaped(gates.totals)}."
            yield _gates_table(gates.devices, gates.tests)
            passed = _gates_table(gates.devices, gates.folded)
            yield from _folded(f"{len(gates.folded):,} tests passed everywhere", [passed])
        if contents.pictures:
            yield "## Pictures"
        for picture in contents.pictures:
            title = f"{picture.workload} on {picture.device}"
            yield f"{self._image('picture-{:03}.jpg', picture.jpeg, title)}\n\n{escaped(title)}"
        if contents.captures:
            yield f"## Captures\n\n{captures.REMARK}"
            yield "\n".join(table(captures.HEADS, contents.captures, captures.HEADS[1:-1]))
        if contents.problems:
            yield "## Left out"
            yield "\n".join(f"- {escaped(problem)}" for problem in contents.problems)
