"""Compiled shaders, found again by the content of everything that went into them."""

import base64
import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

from .recipe import Compiled

_Contents = list[bytes | None]


def _fingerprint(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def _own_code() -> str:
    """This package rewrites sources before and after the compiler, so an upgrade must not find old entries."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()


def _contents(files: Iterable[str]) -> _Contents:
    """They change when a source file does, and when one appears where it was looked for."""
    return [path.read_bytes() if path.is_file() else None for path in map(Path, files)]


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


class ShaderCache:
    """Entries live in memory, and in `folder` if there is one that can be written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[Hashable, tuple[Compiled, list[str], _Contents]] = {}

    def get(self, recipe: tuple[Any, ...], build: Callable[[], tuple[Compiled, list[Path]]]) -> Compiled:
        """`build` also returns the files that it read or looked for; `recipe` is all else that it depends on."""
        with contextlib.suppress(OSError, KeyError):
            made, files, contents = self._entries[recipe]
            if _contents(files) == contents:
                return made
        stored = self._folder / _fingerprint(_own_code(), *recipe) if self._folder else None
        if not (entry := stored and _load(stored)):
            made, paths = build()
            files = list(dict.fromkeys(map(str, paths)))
            entry = made, files, _contents(files)
            if stored:
                _store(stored, *entry)
        self._entries[recipe] = entry
        return entry[0]


def _load(file: Path) -> tuple[Compiled, list[str], _Contents] | None:
    """None if it is missing, damaged or out of date."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        entry = json.loads(file.read_text())
        made = Compiled(base64.b64decode(entry["code"]), tuple(entry["declared"]), tuple(entry["waves"].items()))
        made = made._replace(**{name: _frozen(value) for name, value in entry["more"].items()})
        if entry["seal"] == _fingerprint(made, contents := _contents(entry["files"])):
            return made, entry["files"], contents
    return None


def _store(file: Path, made: Compiled, files: list[str], contents: _Contents) -> None:
    entry = {"code": base64.b64encode(made.code).decode(), "declared": made.declared, "waves": dict(made.wave_sizes)}
    entry["more"] = {name: getattr(made, name) for name in ("is_for_opengl", "unplaced", "optional", "language")}
    with contextlib.suppress(OSError):
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        draft.write_text(json.dumps(entry | {"files": files, "seal": _fingerprint(made, contents)}))
        draft.replace(file)
