"""Finds and reads saved runs."""

import gc
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from .. import atomic
from ..errors import MangekyoError
from ..measure.record import UNDATED, ScoreRecord
from ..text import counted, printable
from ..units import size_text
from . import values
from .benchmark_rows import commit_text, from_row
from .merging import each_once, spelled_alike
from .run_log import BESIDE_HISTORY
from .runs import UNFINISHED, CaseOutcome, Run
from .values import items, mapping, text

HOW_TO_MAKE_ONE = "`mangekyo -m formal` saves a run, and so does pytest with --benchmark-autosave"
_MOST_BYTES = 512 << 20


class Unusable(Exception):
    """Why a file is left out."""


class Formats:
    """The kinds of file that are read: pytest-benchmark's. A subclass adds files that are a list of records."""

    def usual_files(self) -> list[Path]:
        return []

    def of_records(self, data: bytes, source: str, problems: list[str]) -> list[ScoreRecord]:
        raise Unusable("it is JSON, but not a run that pytest-benchmark saved")

    def of_row(
        self, row: Mapping[str, Any], moment: datetime, source: str, host: str, commit: str
    ) -> ScoreRecord | None:
        return from_row(row, moment, source, host, commit)

    def keyed_like(self, others: Iterable[ScoreRecord]) -> Callable[[ScoreRecord], ScoreRecord]:
        """For scores whose file holds only a part of their key."""
        return lambda score: score

    def without_repeats(self, scores: Sequence[ScoreRecord]) -> Sequence[ScoreRecord]:
        """For scores that two kinds of file hold, with no id to tell so."""
        return scores


@dataclass
class History:
    #: The oldest first. Each record of a results.json is a run.
    runs: list[Run] = field(default_factory=list)
    #: A sentence for each file that could not be used in full.
    problems: list[str] = field(default_factory=list)
    formats: Formats = field(default_factory=Formats)

    def scores(self) -> list[ScoreRecord]:
        """Each once, the oldest first."""
        distinct = each_once(score for run in self.runs for score in run.scores)
        return spelled_alike(list(map(self.formats.keyed_like(distinct), self.formats.without_repeats(distinct))))


def files_in(folder: Path) -> list[Path]:
    """As deep as a storage folder goes: it has a folder for each kind of machine."""
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path for path in found if path.suffix.lower() == ".json" and not path.name.startswith("."))


def storages_below(folder: Path) -> list[Path]:
    """Those that `files_in` would not reach, as in a copy of a project or a folder with one for each host."""
    runs = (path for path in folder.rglob("*.json") if re.match(r"(cases_)?\d{4,}_", path.name))
    deep = {path.parent for path in runs if len(path.relative_to(folder).parts) > 2}
    return sorted({*folder.rglob(".benchmarks/"), *(each for each in deep if not each.match(BESIDE_HISTORY))})


def runs_named(given: Path, storage: Path) -> list[Path]:
    """A file, a folder, or a run in the storage by its number or the name that it was saved under."""
    if given.exists():
        return [given]
    name = str(given).zfill(4) if str(given).isdecimal() else str(given)
    found = [path for path in files_in(storage) if name in (path.stem, path.name, *path.stem.split("_", 1))]
    if not found:
        raise MangekyoError(f"{given} is neither a file nor the number or name of a run in {storage}")
    if len({path.parent for path in found}) > 1 and str(given).isdecimal():
        raise MangekyoError(f"several runs have the number {name}; give one of {', '.join(map(str, found))}")
    return found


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
def load(paths: Iterable[Path], formats: Formats | None = None, *, with_checks: bool = False) -> History:
    """`paths` are files and folders. A file that is named twice is read once."""
    history = History(formats=formats or Formats())
    files = (file for path in paths for file in (files_in(path) if path.is_dir() else [path]))
    for file in {file.resolve(): file for file in files}.values():
        try:
            runs = _read(file, history.formats, history.problems, with_checks)
        except (OSError, Unusable) as problem:
            history.problems.append(printable(f"{file} is left out: {getattr(problem, 'strerror', None) or problem}"))
            continue
        history.runs += runs
        if undated := sum(run.moment == UNDATED for run in runs):
            told = f"{file}: {counted(undated, 'run')} without a date such as 2026-03-01 12:00, taken for the oldest"
            history.problems.append(printable(told))
    history.runs.sort(key=lambda run: run.moment)
    return history


def _contents(file: Path) -> tuple[bytes, str]:
    """With their start as text, from the first character that is not blank."""
    if not (status := atomic.status(file)):
        raise Unusable("it does not exist")
    if status.st_size > _MOST_BYTES:
        raise Unusable(f"it is over {size_text(_MOST_BYTES)}, which is the limit")
    data = file.read_bytes()
    return data, data[:4096].decode(json.detect_encoding(data), "replace").lstrip(" \t\r\n\xa0\ufeff")


def json_object(file: Path) -> dict[str, object]:
    data, start = _contents(file)
    if not start.startswith("{"):
        raise Unusable("it is not a JSON object" if start else "it is empty")
    return _parsed(data)


def _read(file: Path, formats: Formats, problems: list[str], with_checks: bool) -> list[Run]:
    data, start = _contents(file)
    source = printable(str(file))
    if start.startswith("["):
        return [Run(source, score.moment, [score]) for score in formats.of_records(data, source, problems)]
    if not start.startswith("{"):
        raise Unusable("it is neither a saved run nor a results.json" if start else "it is empty")
    saved = _parsed(data)
    if with_checks and "mangekyo_check" in saved:
        moment = values.moment(saved.get("datetime"), is_local=False)
        return [Run(source, moment, [], host=text(saved.get("machine")), check=saved, listed=_listed(saved))]
    if not isinstance(saved.get("benchmarks"), list):
        raise Unusable("it is JSON, but not a run that pytest-benchmark saved")
    run, unread = run_of(saved, source, formats)
    if unread and not run.scores and not run.outcomes:
        raise Unusable("none of its rows has a name and a time")
    if unread:
        problems.append(f"{source}: left out {counted(unread, 'row')} without a name, a time or a score")
    if nameless := len(items(mapping(saved.get("mangekyo")).get("cases"))) - len(run.outcomes):
        problems.append(f"{source}: left out {counted(nameless, 'case')} without a test's name")
    return [run]


def _listed(saved: Mapping[str, Any]) -> dict[str, list[str]]:
    return {text(host): list(map(text, items(ids))) for host, ids in mapping(saved.get("listed")).items()}


def _parsed(data: bytes) -> dict[str, object]:
    try:
        # Text that was pasted from a web page is indented with no-break spaces.
        return json.loads(data.decode(json.detect_encoding(data), "replace").replace("\xa0", " "))
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        raise Unusable(f"it is {'cut off' if is_cut else 'not valid JSON'} at line {error.lineno:,}") from None
    except (ValueError, RecursionError):
        raise Unusable("it has a number too long, or nesting too deep, for a saved run") from None


def run_of(saved: Mapping[str, Any], source: str, formats: Formats | None = None) -> tuple[Run, int]:
    """With the number of rows that could not be read."""
    moment, of_row = values.moment(saved.get("datetime"), is_local=False), (formats or Formats()).of_row
    host = text(mapping(saved.get("machine_info")).get("node"))
    commit = commit_text(mapping(saved.get("commit_info")))
    scores = [of_row(mapping(row), moment, source, host, commit) for row in saved["benchmarks"]]
    ours = mapping(saved.get("mangekyo"))
    cases = map(mapping, items(ours.get("cases")))
    outcomes = [CaseOutcome._make(map(text, map(case.get, CaseOutcome._fields))) for case in cases]
    named = [each if each.outcome else each._replace(outcome=UNFINISHED) for each in outcomes if each.test]
    run = Run(
        source, moment, list(filter(None, scores)), named, host, text(ours.get("artifacts")), listed=_listed(ours)
    )
    return run, scores.count(None)
