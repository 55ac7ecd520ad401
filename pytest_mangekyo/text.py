"""Text for a terminal or a spreadsheet. What is too long for the screen moves or folds, and is never cut off."""

import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

#: For a log or a pipe.
_USUAL_WIDTH = 100
_NARROWEST = 40
_GAP, _BENEATH = "  ", "    "
#: Narrower than these, a folded cell or a column of notes is hard to read.
_LEAST_FOLDED, _LEAST_FOR_NOTES = 26, 40
#: Where a line may end, the best first.
_BREAKS = ((", ", "; ", ": "), (" ",), ("/", ",", ";", "@", "::", "["), ("-", "_"))
#: A spreadsheet that expects semicolons or tabs starts a cell after each, whatever our quotes say.
_FORMULA_START = re.compile(
    r"(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|[\"\x00])*+[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=\s)"
)


def csv_cell(text: str) -> str:
    return '"' + _FORMULA_START.sub("'", text).replace('"', '""') + '"'


def printable(text: str) -> str:
    """Shows control characters, so that text from a file cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def screen_width() -> int:
    return max(_NARROWEST, shutil.get_terminal_size((_USUAL_WIDTH, 0)).columns)


def folded(text: str, width: int, indent: str = "", hanging: str = "") -> Iterator[str]:
    """Lines after the first start with both `indent` and `hanging`."""
    start, lead = 0, indent
    while len(text) - start > (room := max(1, width - len(lead))):
        end = start + _line_end(text[start : start + room + 1], room)
        yield lead + text[start:end].rstrip()
        start, lead = end + text.startswith(" ", end), indent + hanging
    yield lead + text[start:]


def _line_end(text: str, room: int) -> int:
    for share, marks in zip((0.6, 0.2, 0.3, 0.3), _BREAKS, strict=True):
        ends = (at + len(mark.strip()) for mark in marks if (at := text.rfind(mark, 0, room + (" " in mark))) > 0)
        if (end := max(ends, default=0)) > share * room:
            return end
    return room


def paragraph(text: str, indent: str = "") -> str:
    """Folded for a terminal. In a log it stays one line, which can be searched for."""
    if not sys.stdout.isatty():
        return indent + printable(text)
    return "\n".join(folded(printable(text), screen_width(), indent, _BENEATH))


@dataclass
class _Column:
    head: str
    cells: list[str]
    is_right: bool
    width: int

    @property
    def least_width(self) -> int:
        return self.width if self.is_right else min(self.width, _LEAST_FOLDED)

    def padded(self, cell: str) -> str:
        return cell.rjust(self.width) if self.is_right else cell.ljust(self.width)


def table(
    heads: Sequence[str],
    rows: Iterable[Sequence[str]],
    right: Collection[str],
    indent: str = "",
    width: int | None = None,
) -> Iterator[str]:
    """Leaves out the columns that are empty. Those whose heads are in `right` are aligned to the right.

    A last column of text holds notes, which go beneath their row if need be. A row that is one string is a heading.
    """
    width, given = width or screen_width(), list(rows)
    body = [row for row in given if not isinstance(row, str)]
    inner = indent + _GAP * (len(body) < len(given))
    columns = []
    for head, *cells in zip(heads, *body, strict=True):
        shown = list(map(printable, cells))
        columns.append(_Column(head, shown, head in right, max(map(len, [head, *shown]))))
    notes = _Column("", [""] * len(body), False, 0) if columns[-1].is_right else columns.pop()
    columns = [column for column in columns if any(column.cells)]
    if not columns and not any(notes.cells):
        return
    _fit(columns, notes, width - len(inner))
    room = width - len(inner) - sum(column.width + len(_GAP) for column in columns)
    has_head = any(0 < len(note) <= room or (note and room >= _LEAST_FOR_NOTES) for note in notes.cells)
    head = notes.head * (has_head and len(notes.head) <= room)
    yield from _lines(columns, [column.head for column in columns], head, inner, room, width)
    each = zip(*(column.cells for column in columns), notes.cells, strict=True)
    for row in given:
        if isinstance(row, str):
            yield from folded(printable(row), width, indent, _BENEATH)
        else:
            *cells, note = next(each)
            yield from _lines(columns, cells, note, inner, room, width)


def _fit(columns: list[_Column], notes: _Column, width: int) -> None:
    """The last columns join the notes until folding the others is enough."""
    while len(columns) > 1 and sum(column.least_width + len(_GAP) for column in columns) - len(_GAP) > width:
        last = columns.pop()
        told = (cell and f"{last.head} {cell}" for cell in last.cells)
        notes.cells = [", ".join(filter(None, both)) for both in zip(told, notes.cells, strict=True)]
        notes.head = "notes"
    for column in columns:
        column.width = min(column.width, width)
    while sum(column.width + len(_GAP) for column in columns) - len(_GAP) > width:
        max((each for each in columns if each.width > each.least_width), key=lambda each: each.width).width -= 1


def _lines(columns: list[_Column], cells: list[str], note: str, indent: str, room: int, width: int) -> Iterator[str]:
    is_beside = len(note) <= room or room >= _LEAST_FOR_NOTES
    if len(note) <= room and all(len(cell) <= column.width for column, cell in zip(columns, cells, strict=True)):
        yield (indent + _GAP.join([*map(_Column.padded, columns, cells), note])).rstrip()
        return
    stacks = [list(folded(cell, column.width, hanging=" ")) for column, cell in zip(columns, cells, strict=True)]
    stacks.append(list(folded(note, room)) if note and is_beside else [])
    for at in range(max(map(len, stacks))):
        *parts, last = (stack[at] if at < len(stack) else "" for stack in stacks)
        yield (indent + _GAP.join([*map(_Column.padded, columns, parts), last])).rstrip()
    if note and not is_beside:
        yield from folded(note, width, indent + _BENEATH)


def under_headings(rows: Iterable[tuple[str, Sequence[str]]]) -> Iterator[Sequence[str]]:
    """For `table`: each row comes with its heading, and those of one heading are gathered."""
    gathered: dict[str, list[Sequence[str]]] = {}
    for heading, row in rows:
        gathered.setdefault(heading, []).append(row)
    for heading, alike in gathered.items():
        yield from [heading] * bool(heading)
        yield from alike
