"""Mangekyo's CSV.

The csv module cannot write it: text is always quoted, but `1280x720` and `true` never are.
"""

import os
from collections.abc import Iterable, Iterator

from ...text import csv_cell
from .entry import Entry
from .members import MEMBERS, PLACES
from .writer import written_tokens

#: Columns are only ever added at the end, so their order is not the members'.
_LAST = ("bottleneck", "score", "scoreUnit", "precision", "stableScore", "stableVariancePct", "throttlePct")
_LATER = ("deviceModel", "systemMemoryMB")
COLUMNS = (
    *("resolution" if name == "resWidth" else name for name in PLACES if name not in (*_LAST, *_LATER, "resHeight")),
    *_LAST,
    *_LATER,
)


def _cells(entry: Entry) -> Iterator[str]:
    tokens = written_tokens(entry)
    for column in COLUMNS:
        if column == "resolution":
            yield f"{entry['resWidth']}x{entry['resHeight']}"
        elif isinstance(MEMBERS[PLACES[column]].default, str):
            yield csv_cell(entry[column])
        else:
            yield tokens[PLACES[column]]


def chunks(entries: Iterable[Entry]) -> Iterator[bytes]:
    yield (",".join(COLUMNS) + os.linesep).encode()
    for entry in entries:
        yield (",".join(_cells(entry)) + os.linesep).encode()
