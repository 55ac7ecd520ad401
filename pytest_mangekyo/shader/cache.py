"""Compiled shaders, found again by the content of everything that went into them."""

import base64
import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .recipe import Compiled


def _fingerprint(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _seal(made: Compiled, files: Iterable[str]) -> str:
    """Breaks when a source file changes, when one appears where it was looked for, and when the entry is damaged."""
    return _fingerprint(made, [path.read_bytes() if path.is_file() else None for path in map(Path, files)])


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


class ShaderCache:
    """Entries live in memory, and in `folder` if there is one that can be written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[str, str] = {}

    def get(self, recipe: tuple[Any, ...], build: Callable[[], tuple[Compiled, list[Path]]]) -> Compiled:
        """`build` also returns the files that it read or looked for; `recipe` is all else that it depends on."""
        key = _fingerprint(*recipe)
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(self._load(key))
            made = Compiled(base64.b64decode(entry["code"]), tuple(entry["declared"]), tuple(entry["waves"].items()))
            made = made._replace(**{name: _frozen(value) for name, value in entry["opengl"].items()})
            if entry["seal"] == _seal(made, entry["files"]):
                return made
        made, paths = build()
        files = list(dict.fromkeys(map(str, paths)))
        entry = {
            "code": base64.b64encode(made.code).decode(),
            "declared": made.declared,
            "waves": dict(made.wave_sizes),
            "opengl": {"is_for_opengl": made.is_for_opengl, "unplaced": made.unplaced, "optional": made.optional},
        }
        self._store(key, json.dumps(entry | {"files": files, "seal": _seal(made, files)}))
        return made

    def _load(self, key: str) -> str:
        if key not in self._entries and self._folder:
            self._entries[key] = (self._folder / key).read_text()
        return self._entries[key]

    def _store(self, key: str, entry: str) -> None:
        self._entries[key] = entry
        if self._folder:
            with contextlib.suppress(OSError):
                draft = self._folder / f"{key}.{os.getpid()}"
                draft.write_text(entry)
                draft.replace(self._folder / key)
