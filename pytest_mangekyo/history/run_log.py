"""Keeps a run's scores on disk as they come, so that one that is killed can still be saved.

A log has a line of JSON for each piece of the saved run. It is locked while its run lives, and removed once that
has been saved.
"""

import contextlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from .. import atomic
from ..text import counted, printable
from .runs import UNFINISHED
from .values import mapping, text

#: In the folder that pytest started in, for what the history cannot take.
SPARE_FOLDER = "unsaved-runs"
_LOGS = "unfinished-*.jsonl"
#: Too deep to be read as history. It is for runs that had asked for --benchmark-json alone.
BESIDE_HISTORY = "recovered/json"
_LOCK_SECONDS = 60

_Done = TypeVar("_Done")


@dataclass(frozen=True)
class Places:
    """Where a run may be written, the best first."""

    storage: Path
    start: Path

    def first_to_take(self, write: Callable[[Path], _Done], *, spare: bool = False) -> tuple[_Done, OSError | None]:
        """With why the storage did not, if so. `spare` leaves the storage out."""
        refusal = None
        for folder in (self.storage, self.start / SPARE_FOLDER)[spare:]:
            try:
                return write(folder), refusal
            except OSError as problem:
                refusal = refusal or problem
        return write(Path(tempfile.mkdtemp(prefix=f"{SPARE_FOLDER}-"))), refusal


def save_run(storage: Path, machine: str, tag: str, data: bytes, *, has_results: bool) -> Path:
    """Named and numbered as pytest-benchmark does it, but never half written.

    A run with neither a score nor a failure is numbered apart, or --benchmark-compare would take it for the baseline.
    """
    from filelock import FileLock

    kind = "" if has_results else "cases_"
    (folder := storage / machine).mkdir(parents=True, exist_ok=True)
    with FileLock(storage / ".lock", timeout=_LOCK_SECONDS, mode=0o666):
        others = (*folder.iterdir(), *storage.iterdir())
        names = (re.fullmatch(rf"{kind}(\d{{4,}})_.*\.json", path.name) for path in others)
        path = folder / f"{kind}{max((int(name[1]) for name in names if name), default=0) + 1:04}_{tag}.json"
        atomic.replace(path, [data])
    return path


class RunLog:
    """It moves to the next place when one fails."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._lines: list[bytes] = []
        self._cleanup = contextlib.ExitStack()
        self.path: Path | None = None

    def add(self, lines: list[bytes]) -> None:
        self._lines += lines
        with contextlib.suppress(OSError):
            if self.path:
                return _append(self.path, lines)
        earlier, self._cleanup = self._cleanup, contextlib.ExitStack()
        self.path, _ = self._places.first_to_take(self._begin)
        return earlier.close()

    def discard(self) -> None:
        self._cleanup.close()

    def _begin(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / _LOGS.replace("*", uuid.uuid4().hex[:12])
        with contextlib.ExitStack() as cleanup:
            cleanup.enter_context(_held(path))
            cleanup.callback(_remove, path)
            atomic.replace(path, self._lines)
            self._cleanup = cleanup.pop_all()
        return path


def line(kind: str, json_text: str) -> bytes:
    """A "run" has the top of the file and where it is to go, a "row" a benchmark, and a "case" an outcome."""
    return f'{{"datetime": "{datetime.now(UTC).isoformat()}", "{kind}": {json_text}}}\n'.encode()


def take_up(folder: Path) -> Iterator[str]:
    """Saves what killed runs have left there, and gives a sentence on each."""
    for log in sorted(folder.glob(_LOGS), key=_age):
        try:
            with _held(log):
                told = _recover(log)
                _remove(log)
            yield from map(printable, filter(None, [told]))
        except (TimeoutError, FileNotFoundError):
            # Its run is still going, or another has taken it up.
            continue
        except OSError as problem:
            yield printable(
                f"a run that was killed left {log}, which cannot be taken up: {problem.strerror or problem}"
            )


def _recover(log: Path) -> str | None:
    pieces = []
    for each in log.read_bytes().splitlines():
        # The last may be cut off.
        with contextlib.suppress(ValueError, RecursionError):
            pieces.append(mapping(json.loads(each)))

    def every(kind: str) -> list[Any]:
        return [piece[kind] for piece in pieces if kind in piece]

    if not (every("row") or every("case")):
        return None
    top = dict(mapping(([None, *every("run")])[-1]))
    tag, machine = (re.sub(r"[/\\:]|^\.+", "_", text(top.pop(name, ""))) for name in ("tag", "machine_id"))
    rows, cases = every("row"), _as_they_ended(map(mapping, every("case")))
    ours = {**mapping(top.get("mangekyo")), "cases": cases}
    data = json.dumps(top | {"benchmarks": rows, "datetime": pieces[-1].get("datetime"), "mangekyo": ours}, indent=4)
    has_results = bool(rows) or any(case.get("outcome") == "failed" for case in cases)
    saved = save_run(
        log.parent, machine if tag else BESIDE_HISTORY, tag or "killed", data.encode(), has_results=has_results
    )
    return f"a run that was killed left {counted(len(rows), 'score')}, now saved in {saved}"


def _as_they_ended(cases: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """A case has a line for its start, and another for its end."""
    ended, begun = [], {}
    for case in cases:
        name = tuple(text(case.get(part)) for part in ("test", "case", "device", "host"))
        if case.get("outcome") == UNFINISHED:
            begun[name] = case
        else:
            begun.pop(name, None)
            ended.append(case)
    return [*ended, *begun.values()]


@contextlib.contextmanager
def _held(log: Path) -> Iterator[None]:
    """Raises TimeoutError if another process has it. The system releases it when its holder dies."""
    from filelock import FileLock

    with FileLock(lock := log.with_suffix(".lock"), timeout=0, mode=0o666):
        yield
    if not log.exists():
        _remove(lock)


def _append(path: Path, lines: list[bytes]) -> None:
    # Not created again if something has cleaned the folder, since it would lack the earlier lines.
    with path.open("r+b") as file:
        file.seek(0, os.SEEK_END)
        file.writelines(lines)
        file.flush()
        os.fsync(file.fileno())


def _age(log: Path) -> float:
    with contextlib.suppress(OSError):
        return log.stat().st_mtime
    return 0


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
