"""CSV: Mangekyo's, and a time series.

The csv module cannot write Mangekyo's: text is always quoted, but `1280x720` and `true` never are.
"""

import os
import re
from collections.abc import Iterable, Iterator

from ...history.rows import Row
from ...history.values import UNDATED, moment_text, positive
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
SERIES_COLUMNS = (
    *("run_date", "commit", "features", "category", "method", "throughput", "us_per_step"),
    *("avg_accept_len", "feature_dim", "device", "unit"),
)
#: A spreadsheet that expects semicolons or tabs starts a cell after each, whatever our quotes say.
_FORMULA_START = re.compile(
    r"(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|[\"\x00])*+[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=\s)"
)


def text_cell(text: str) -> str:
    return '"' + _FORMULA_START.sub("'", text).replace('"', '""') + '"'


def _cells(entry: Entry) -> Iterator[str]:
    tokens = written_tokens(entry)
    for column in COLUMNS:
        if column == "resolution":
            yield f"{entry['resWidth']}x{entry['resHeight']}"
        elif isinstance(MEMBERS[PLACES[column]].default, str):
            yield text_cell(entry[column])
        else:
            yield tokens[PLACES[column]]


def chunks(entries: Iterable[Entry]) -> Iterator[bytes]:
    yield (",".join(COLUMNS) + os.linesep).encode()
    for entry in entries:
        yield (",".join(_cells(entry)) + os.linesep).encode()


def _series_cells(row: Row) -> Iterator[str]:
    yield "" if row.moment == UNDATED else moment_text(row.moment, "%Y-%m-%dT%H:%M:%S")
    method = "/".join(filter(None, (row.title, row.tier, row.case)))
    category = str(row.facts.get("category", row.workload))
    yield from map(text_cell, (row.commit, row.features or "(none)", category, method))
    seconds = row.times.mean if row.statistic == "mean" else row.times.median
    for number in (row.score, 1e6 * seconds, positive(row.facts.get("avg_accept_len"))):
        yield "" if number is None else f"{number:.9g}"
    yield from map(text_cell, (str(row.facts.get("feature_dim", "")), row.place, row.unit))


def series_chunks(rows: Iterable[Row]) -> Iterator[bytes]:
    yield (",".join(SERIES_COLUMNS) + os.linesep).encode()
    for row in rows:
        yield (",".join(_series_cells(row)) + os.linesep).encode(errors="backslashreplace")
