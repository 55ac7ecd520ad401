"""Appends to a long results.json in place, at a cost that does not grow with it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import reader, writer
from .entry import Entry

#: A shorter file is replaced whole, which takes no time to speak of and is safer still.
LONG_BYTES = 256 << 10
#: They take in a record's id, so no other file ends alike.
_KNOWN_BYTES = 4096
_CLOSING = re.compile(rb"(?<=\})[ \t\r\n]*\][ \t\r\n]*\Z")


@dataclass
class Tail:
    """What is known of a file that was sound when it was last read."""

    path: Path
    ids: set[str]
    count: int
    newline: str
    #: Where its last record ends, the bytes before that, and those after it.
    end: int = 0
    before: bytes = b""
    closing: bytes = b""

    def ends_with(self, data: bytes, offset: int = 0) -> bool:
        """Takes the file's bytes from `offset` on. False if it cannot be added to, as when it is UTF-16."""
        if not (closing := _CLOSING.search(data, max(0, len(data) - _KNOWN_BYTES))):
            return False
        end = closing.start()
        self.end, self.before, self.closing = offset + end, data[max(0, end - _KNOWN_BYTES) : end], closing[0]
        return True

    def catch_up(self) -> bool:
        """Reads what others have appended since. False if anything else has happened to the file."""
        with self.path.open("rb") as file:
            file.seek(start := self.end - len(self.before))
            # Python sets aside all that is asked for, and Windows has to back it with memory.
            data = file.read(min(os.fstat(file.fileno()).st_size, reader.MOST_BYTES))
        added = reader.parse(b"[" + data[len(self.before) :]) if data.startswith(self.before) else None
        if not added or added.damage:
            return False
        self._note(added.records)
        return self.ends_with(data, start)

    def encoded(self, records: Sequence[Entry]) -> bytes:
        return b"," + b"".join(writer.chunks(records, self.newline))[1:]

    def append(self, records: Sequence[Entry], data: bytes) -> None:
        """In one write. If that fails, the file is put back as it was."""
        with self.path.open("r+b", buffering=0) as file:
            try:
                file.seek(self.end)
                left = memoryview(data)
                while left:
                    left = left[file.write(left) :]
                file.truncate()
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(self.end + len(self.closing))
                file.seek(self.end)
                file.write(self.closing)
                raise
        self._note(records)
        self.ends_with(self.before + data, self.end - len(self.before))

    def _note(self, records: Sequence[Entry]) -> None:
        self.ids.update(entry["id"] for entry in records)
        self.count += len(records)
