"""Compiled shaders, found again by the content of everything that went into them."""

import base64
import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


def _fingerprint(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _seal(code: bytes, files: Iterable[str]) -> str:
    """Breaks when a source file changes, and when the entry itself is damaged."""
    return _fingerprint(code, [Path(file).read_bytes() for file in files])


class ShaderCache:
    """Entries live in memory, and in `folder` if there is one that can be written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._entries: dict[str, str] = {}

    def get(self, recipe: tuple[Any, ...], build: Callable[[], tuple[bytes, list[Path]]]) -> bytes:
        """`build` returns the code and the files that it read; `recipe` is all else that it depends on."""
        key = _fingerprint(*recipe)
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(self._load(key))
            code = base64.b64decode(entry["code"])
            if entry["seal"] == _seal(code, entry["files"]):
                return code
        code, paths = build()
        files = [str(path) for path in paths if path.is_file()]
        self._store(
            key,
            json.dumps({"files": files, "seal": _seal(code, files), "code": base64.b64encode(code).decode()}),
        )
        return code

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
