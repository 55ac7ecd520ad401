"""A results.json on disk. Every change is locked, loses no record, and backs up whatever it could not read."""

import os
import sys
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from ... import atomic, folders, host
from ...errors import ResultsError
from ...terminal import expanded
from ...units import size_text
from . import export, reader, writer
from .encoding import machine_members
from .entry import Entry
from .members import SCHEMA_VERSION
from .reader import Contents
from .tail import LONG_BYTES, Tail

#: Under the data folder; the first builds put it under the working directory.
_RESULTS = Path("results", "results.json")
_LOCK_SECONDS = 60
_APPEND_SECONDS = 0.02
#: How often a save starts again because Mangekyo, which takes no lock, saved in the meantime.
_MOST_RESTARTS = 20
#: Of the long file that this process last appended to.
_tails: dict[Path, Tail] = {}


def usual_path(environment: Mapping[str, str] = os.environ, system: str = sys.platform) -> Path:
    return folders.data_folder(environment, system) / _RESULTS


@dataclass(frozen=True)
class Change:
    #: The records that were added or removed.
    records: list[Entry]
    #: Where the old file was copied, if it was.
    backup: Path | None = None
    #: What was wrong with the old file, if anything.
    damage: str | None = None


class ResultsFile:
    """A results.json; without a path, the one that Mangekyo uses. What goes wrong raises an OSError that says why."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = (usual_path() if path is None else expanded(path)).absolute()
        self._forerunner = _RESULTS.absolute() if path is None else self.path

    def read(self) -> Contents:
        """Changes nothing on disk. A missing file has no records."""
        with _explained(f"cannot read {self.path}"):
            for _ in range(_MOST_RESTARTS):
                version, contents = atomic.patiently(self._version), reader.parse(atomic.patiently(self._bytes))
                if not contents.damage:
                    break
                # Another process may have been in the middle of appending.
                time.sleep(_APPEND_SECONDS)
                if self._is_still(version):
                    break
            return contents

    def append(self, *records: Mapping[str, Any]) -> Change:
        """Takes records that were read, or dicts of members, which get an id, the time and this machine if they
        name none. With no records, it rewrites the file in the newest layout."""

        def stamped(taken_ids: Container[str]) -> list[Entry]:
            moments = _free_moments(taken_ids)
            return [given if isinstance(given, Entry) else _new(given, next(moments)) for given in records]

        def extended(old: list[Entry]) -> tuple[list[Entry], list[Entry]]:
            added = stamped({entry["id"] for entry in old})
            return old + added, added

        with self._locked() as target:
            for _ in range(_MOST_RESTARTS):
                version = self._version()
                if not (records and version and version[1] > LONG_BYTES and (tail := self._tail(target))):
                    break
                data = tail.encoded(added := stamped(tail.ids))
                _check_count(tail.count + len(added))
                _check_size(tail.end + len(data))
                if self._is_still(version):
                    tail.append(added, data)
                    return Change(added)
            return self._change(target, extended)

    def delete(self, record_id: str) -> Change:
        """Removes every record that has this id."""

        def thinned(old: list[Entry]) -> tuple[list[Entry], list[Entry]]:
            if not (removed := [entry for entry in old if entry["id"] == record_id]):
                raise ResultsError(f"no record has the id {record_id}")
            return [entry for entry in old if entry["id"] != record_id], removed

        with self._locked() as target:
            return self._change(target, thinned)

    def clear(self) -> Path | None:
        """Empties the file, even one past the limits, and returns where its backup is."""
        with self._locked() as target:
            if not atomic.status(source := self._source):
                return None
            with source.open("rb") as file:
                backup = _back_up(target, "cleared", iter(partial(file.read, 1 << 20), b""))
            atomic.replace(target, writer.chunks([], os.linesep))
            return backup

    def export(self, path: str | os.PathLike[str]) -> Contents:
        """Writes the records as CSV, unless there are none, and returns what was read."""
        contents = self.read()
        with _explained(f"cannot export to {path}"):
            target = Path(os.path.realpath(expanded(path)))
            if target.suffix.lower() == ".json" or target == self._source.resolve():
                raise ResultsError("that could overwrite results; give a name that ends in .csv")
            if contents.records:
                atomic.replace(target, export.chunks(contents.records))
        return contents

    @property
    def _source(self) -> Path:
        """The first builds' file stands in until a first save has carried its records over."""
        return self._forerunner if not self.path.exists() and self._forerunner.is_file() else self.path

    def _bytes(self) -> bytes:
        found = atomic.status(source := self._source)
        if found:
            _check_size(found.st_size)
        return source.read_bytes() if found else b""

    def _version(self) -> tuple[int, int, int] | None:
        found = atomic.status(self.path)
        return (found.st_ino, found.st_size, found.st_mtime_ns) if found else None

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        """Gives the file itself, where `path` is a link to it."""
        from filelock import FileLock, Timeout

        with _explained(f"{self.path} is unchanged"):
            target = Path(os.path.realpath(self.path))
            atomic.status(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(f"{target}.lock", mode=0o666).acquire(_LOCK_SECONDS, poll_interval=0.01):
                    yield target
            except Timeout:
                raise ResultsError(f"another process has held its lock for {_LOCK_SECONDS} s") from None

    def _tail(self, target: Path) -> Tail | None:
        """None if the file is damaged, or has to be rewritten for another reason."""
        if (tail := _tails.pop(target, None)) is None or not tail.catch_up():
            old = reader.parse(data := self._bytes())
            tail = Tail(target, {entry["id"] for entry in old.records}, len(old.records), old._newline or os.linesep)
            if old.damage or not tail.ends_with(data):
                return None
        _tails.clear()
        return _tails.setdefault(target, tail)

    def _change(self, target: Path, edit: Callable[[list[Entry]], tuple[list[Entry], list[Entry]]]) -> Change:
        """`edit` gives the records to keep, and those that it added or removed."""
        for _ in range(_MOST_RESTARTS):
            version, data = self._version(), self._bytes()
            old = reader.parse(data)
            kept, changed = edit(old.records)
            _check_count(len(kept))
            backup = _back_up(target, "unreadable", [data]) if old.damage else None
            chunks = _within_size(writer.chunks(kept, old._newline or os.linesep))
            if atomic.replace(target, chunks, partial(self._is_still, version)):
                return Change(changed, backup, old.damage)
        raise ResultsError("another program keeps rewriting it")

    def _is_still(self, version: object) -> bool:
        return self._version() == version


@contextmanager
def _explained(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise ResultsError(f"{outcome}: {error.strerror or error}{where}") from None


def _check_count(records: int) -> None:
    if records > reader.MOST_RECORDS:
        raise ResultsError(f"it would have over {reader.MOST_RECORDS:,} records, which is the limit")


def _check_size(nbytes: int) -> None:
    if nbytes > reader.MOST_BYTES:
        raise ResultsError(f"the limit on its size is {size_text(reader.MOST_BYTES)}")


def _within_size(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """We must never write a file that we would refuse to read."""
    total = 0
    for chunk in chunks:
        total += len(chunk)
        _check_size(total)
        yield chunk


def _id(moment: datetime) -> str:
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond // 1000:03}"


def _free_moments(taken_ids: Container[str]) -> Iterator[datetime]:
    """From now on. Deleting goes by id, so two records of one millisecond must not share theirs."""
    moment = datetime.now()
    while True:
        if _id(moment) not in taken_ids:
            yield moment
        moment += timedelta(milliseconds=1)


def _new(given: Mapping[str, Any], moment: datetime) -> Entry:
    stamp = {"id": _id(moment), "timestamp": f"{moment:%Y-%m-%d %H:%M:%S}", "resultSchemaVersion": SCHEMA_VERSION}
    return Entry._of({**stamp, "stableVariancePct": -1, **machine_members(host.machine()), **given})


def _back_up(target: Path, why: str, chunks: Iterable[bytes]) -> Path:
    names = (target.with_name(f"{target.name}.bak-{why}-{_id(moment)}") for moment in _free_moments(set()))
    backup = next(name for name in names if not name.exists())
    atomic.replace(backup, chunks, like=target)
    return backup
