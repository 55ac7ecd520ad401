"""Finds and reads saved runs: pytest-benchmark's files and results.json, in any mixture."""

import gc
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .. import atomic
from ..legacy.results import reader
from ..legacy.results.decoding import row_of_entry
from ..text import counted, printable
from ..units import size_text
from .from_benchmark import run_of
from .rows import Run
from .values import UNDATED

HOW_TO_MAKE_ONE = "`mangekyo -m formal` saves a run, and so does pytest with --benchmark-autosave"
_MOST_BYTES = reader.MOST_BYTES


class _Unusable(Exception):
    pass


@dataclass
class History:
    #: The oldest first. Each record of a results.json is a run.
    runs: list[Run] = field(default_factory=list)
    #: A sentence for each file that could not be used in full.
    problems: list[str] = field(default_factory=list)


def files_in(folder: Path) -> list[Path]:
    """As deep as a storage folder goes: it has a folder for each kind of machine."""
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path for path in found if path.suffix.lower() == ".json" and not path.name.startswith("."))


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching it for some would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@collector_paused()
def load(paths: Iterable[Path]) -> History:
    """`paths` are files and folders. A file that is named twice is read once."""
    history = History()
    files = (file for path in paths for file in (files_in(path) if path.is_dir() else [path]))
    for file in {file.resolve(): file for file in files}.values():
        try:
            runs = _read(file, history.problems)
        except (OSError, _Unusable) as problem:
            history.problems.append(printable(f"{file} is left out: {getattr(problem, 'strerror', None) or problem}"))
            continue
        history.runs += runs
        if undated := sum(run.moment == UNDATED for run in runs):
            told = f"{file}: {counted(undated, 'run')} without a date such as 2026-03-01 12:00, taken for the oldest"
            history.problems.append(printable(told))
    history.runs.sort(key=lambda run: run.moment)
    return history


def _read(file: Path, problems: list[str]) -> list[Run]:
    if not (status := atomic.status(file)):
        raise _Unusable("it does not exist")
    if status.st_size > _MOST_BYTES:
        raise _Unusable(f"it is over {size_text(_MOST_BYTES)}, which is the limit")
    data = file.read_bytes()
    start = data[:4096].decode(json.detect_encoding(data), "replace").lstrip(" \t\r\n\xa0\ufeff")
    source = printable(str(file))
    if start.startswith("["):
        return list(_records(data, source, problems))
    if not start.startswith("{"):
        raise _Unusable("it is neither a saved run nor a results.json" if start else "it is empty")
    saved = _parsed(data)
    if not isinstance(saved.get("benchmarks"), list):
        raise _Unusable("it is JSON, but not a run that pytest-benchmark saved")
    run, unread = run_of(saved, source)
    if unread and not run.rows and not run.outcomes:
        raise _Unusable("none of its rows has a name and a time")
    if unread:
        problems.append(f"{source}: left out {counted(unread, 'row')} without a name, a time or a score")
    return [run]


def _parsed(data: bytes) -> dict[str, object]:
    try:
        # Text that was pasted from a web page is indented with no-break spaces.
        return json.loads(data.decode(json.detect_encoding(data), "replace").replace("\xa0", " "))
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        raise _Unusable(f"it is {'cut off' if is_cut else 'not valid JSON'} at line {error.lineno:,}") from None
    except (ValueError, RecursionError):
        raise _Unusable("it has a number too long, or nesting too deep, for a saved run") from None


def _records(data: bytes, source: str, problems: list[str]) -> Iterator[Run]:
    contents = reader.parse(data)
    rows = [row for entry in contents.records if (row := row_of_entry(entry, source))]
    if not rows and (contents.damage or contents.records):
        raise _Unusable(f"it is damaged: {contents.damage}" if contents.damage else "none of its records has a score")
    if contents.damage:
        problems.append(f"{source} is damaged: {contents.damage}. {counted(len(rows), 'record')} could be read")
    if blank := len(contents.records) - len(rows):
        problems.append(f"{source}: left out {counted(blank, 'record')} with neither a score nor a frame rate")
    return (Run(source, row.moment, [row]) for row in rows)
