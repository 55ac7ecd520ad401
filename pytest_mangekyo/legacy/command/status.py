"""complete-suite-status.tsv: how each job of a suite ended. Lines are only appended, and a key's last one wins."""

import os
from datetime import datetime
from pathlib import Path

from ... import atomic
from ...errors import ResultsError
from ...terminal import warn
from ...text import counted
from ...units import size_text
from .lines import field

#: --fill-missing reports these and does not try again.
FINAL = ("failed", "unsupported", "capture_failed", "capture_unsupported")
_MOST_BYTES = 64 << 20


class StatusFile:
    def __init__(self, results: Path) -> None:
        self.path = results.with_name("complete-suite-status.tsv")

    def read(self) -> dict[str, tuple[str, str]]:
        """Each key's status and reason."""
        found, garbled = {}, []
        for number, line in enumerate(self._text()[0].splitlines(), 1):
            if line.lstrip().startswith("#"):
                continue
            _, key, status, reason, *_ = [*(cell.strip().strip('"') for cell in line.split("\t")), "", "", ""]
            if key and status:
                found[key.casefold()] = (status.lower(), reason)
            elif line.strip():
                garbled.append(number)
        if garbled:
            lines = f"{counted(len(garbled), 'line')} of {self.path}, from line {garbled[0]}"
            warn(f"warning: passed over {lines}: a time, a key and a status must be separated by tabs")
        return found

    def append(self, key: str, status: str, reason: str) -> None:
        text, encoding = self._text()
        cells = (f"{datetime.now():%Y-%m-%d %H:%M:%S}", key, status, reason)
        # A kill may have cut the last line short.
        line = "\n" * (text[-1:] not in "\r\n") + "\t".join(map(field, cells)) + "\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding=encoding) as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as problem:
            raise ResultsError(f"cannot write {self.path}: {problem.strerror}") from None

    def _text(self) -> tuple[str, str]:
        """With its encoding, which an editor or PowerShell may have changed."""
        try:
            if not (found := atomic.status(self.path)):
                return "", "utf-8"
            if found.st_size > _MOST_BYTES:
                raise OSError(f"the limit on its size is {size_text(_MOST_BYTES)}")
            data = self.path.read_bytes()
        except OSError as problem:
            raise ResultsError(f"cannot read {self.path}: {problem.strerror or problem}") from None
        encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(data[:2], "utf-8")
        return data.decode(encoding, "replace").removeprefix("\ufeff"), encoding
