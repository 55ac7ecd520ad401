"""The pytest plugin that appends scores to results.json as they come, and holds on to those that could not be saved.

The `mangekyo` command imports it before pytest starts, so: PYTEST_DONT_REWRITE
"""

import contextlib
import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import ResultsError
from ..measure.record import ScoreRecord
from ..plugin.items import COMMAND
from ..plugin.scoreboard import SCOREBOARD
from ..terminal import expanded
from ..text import counted, printable

if TYPE_CHECKING:
    from ..history.saved import Formats
    from .results.store import ResultsFile

_RESCUE = "results-unsaved.json"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mangekyo")
    group.addoption(
        "--gpu-results",
        dest="mangekyo_results",
        metavar="FILE",
        help="Append every score to this results.json. Default: formal cases go to the one that Mangekyo uses.",
    )
    group.addoption(
        "--gpu-no-results", dest="mangekyo_no_results", action="store_true", help="Append nothing to a results.json."
    )


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    scoreboard = config.stash[SCOREBOARD]
    scoreboard.destinations.append(ResultsLog(config))
    scoreboard.regressions.formats = _formats


def _formats() -> "Formats":
    from .results.history import WithResultsJson

    return WithResultsJson()


def _results_path(config: pytest.Config) -> Path | None:
    given = config.option.mangekyo_results
    if given is None or config.option.mangekyo_no_results:
        return None
    path = config.invocation_params.dir / expanded(given)
    # Said now, and not after minutes of measuring.
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (Path.exists raises in a closed folder)
        raise pytest.UsageError(f"--gpu-results takes the name of a file, and {path} is not one")
    return path


class ResultsLog:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._named = _results_path(config)
        self._unsaved: list[dict[str, Any]] = []
        self._saved = 0
        self._problem: str | None = None
        self._warnings: list[str] = []

    def _wants(self, record: ScoreRecord) -> bool:
        if self._config.option.mangekyo_no_results:
            return False
        is_commanded = record.contract and self._config.pluginmanager.has_plugin(COMMAND)
        return bool(self._named or record.setup.tier == "formal" or is_commanded)

    def add(self, records: list[ScoreRecord]) -> None:
        if wanted := list(filter(self._wants, records)):
            from .results.encoding import has_entry, to_entry

            self._save([to_entry(record) for record in wanted if has_entry(record)])

    @cached_property
    def _file(self) -> "ResultsFile":
        from .results.store import ResultsFile

        # A test may have left us in another folder.
        with contextlib.chdir(self._config.invocation_params.dir):
            return ResultsFile(self._named)

    def _save(self, entries: list[dict[str, Any]]) -> None:
        """One by one, so that a record which is refused takes no other with it."""
        for number, entry in enumerate(entries):
            try:
                change = self._file.append(entry)
            except ResultsError as problem:
                self._unsaved.append(entry)
                self._problem = str(problem)
                continue
            except KeyboardInterrupt:
                self._unsaved += entries[number:]
                raise
            self._saved += 1
            if change.damage:
                self._warnings.append(f"{self._file.path} was damaged: {change.damage}. It is kept as {change.backup}")

    def finish(self) -> bool:
        """Tries once more, and then elsewhere. False if a file that was asked for by name lacks a score."""
        waiting, self._unsaved = self._unsaved, []
        self._save(waiting)
        if self._unsaved:
            self._warnings.append(f"{counted(len(self._unsaved), 'record')} could not be saved. {self._problem}")
            self._rescue()
        return not (self._unsaved and self._named)

    def _rescue(self) -> None:
        from .results.store import ResultsFile

        for folder in (self._config.invocation_params.dir, Path(tempfile.gettempdir())):
            try:
                ResultsFile(folder / _RESCUE).append(*self._unsaved)
            except ResultsError:
                continue
            self._warnings.append(f"What could not be saved is in {folder / _RESCUE}")
            return

    def summarise(self, terminal: pytest.TerminalReporter) -> None:
        if self._saved:
            terminal.write_line(printable(f"{counted(self._saved, 'record')} appended to {self._file.path}"))
        for warning in self._warnings:
            terminal.write_line(printable(f"warning: {warning}"), yellow=True)
