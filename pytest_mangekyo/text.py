"""Text for a terminal or a spreadsheet."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

#: One freak cell must not widen every row.
_WIDEST_COLUMN = 150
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str]) -> Iterator[str]:
    """Leaves out the columns that are empty. Those whose heads are in `right` are aligned to the right."""
    padded = []
    for head, *cells in zip(heads, *rows, strict=True):
        if any(cells):
            shown = [head, *map(printable, cells)]
            width = min(max(map(len, shown)), _WIDEST_COLUMN)
            padded.append([cell.rjust(width) if head in right else cell.ljust(width) for cell in shown])
    return ("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))
