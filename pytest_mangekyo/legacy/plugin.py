"""Appends scores to results.json as they come, and holds on to those that could not be saved."""

import contextlib
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import ResultsError
from ..measure.record import Record
from ..plugin.options import Options
from ..text import counted, printable

if TYPE_CHECKING:
    from .results.store import ResultsFile

#: The `mangekyo` command registers a plugin of this name.
COMMAND = "mangekyo-command"
_RESCUE = "results-unsaved.json"


class ResultsLog:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._unsaved: list[dict[str, Any]] = []
        self._saved = 0
        self._problem: str | None = None
        self._warnings: list[str] = []

    def _wants(self, record: Record) -> bool:
        if self._options.no_results:
            return False
        is_commanded = record["extra_info"]["contract"] and self._config.pluginmanager.has_plugin(COMMAND)
        return bool(self._options.results or record["autosave"] or is_commanded)

    def add(self, records: list[Record]) -> None:
        self._save([entry for record in records if (entry := record["results_entry"]) and self._wants(record)])

    @cached_property
    def _file(self) -> "ResultsFile":
        from .results.store import ResultsFile

        # A test may have left us in another folder.
        with contextlib.chdir(self._config.invocation_params.dir):
            return ResultsFile(self._options.results)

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
        return not (self._unsaved and self._options.results)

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
