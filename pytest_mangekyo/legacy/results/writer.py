"""Writes records in Mangekyo's newest layout, which its builds of every age can read."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from .entry import Entry
from .members import MEMBERS
from .reader import check_record_length
from .tokens import quoted, respelled, well_spelled

_WELL_SPELLED = [well_spelled(member) for member in MEMBERS]
_TEMPLATE = "    {\n" + ",\n".join(f'      "{member.name}": %s' for member in MEMBERS)
# Old records lack the same members, and repeat the same values.
_respelled = lru_cache(maxsize=4096)(respelled)


def written_tokens(entry: Entry) -> list[str]:
    return [
        token if token and is_fine(token) else _respelled(member, token)
        for member, is_fine, token in zip(MEMBERS, _WELL_SPELLED, entry._tokens, strict=True)
    ]


def _record(entry: Entry, newline: str) -> str:
    unknown = "".join(f",\n      {quoted(name)}: {text}" for name, text in entry.unknown)
    text = f"{_TEMPLATE % tuple(written_tokens(entry))}{unknown}\n    }}".replace("\n", newline)
    check_record_length(len(text))
    return text


def chunks(entries: Iterable[Entry], newline: str) -> Iterator[bytes]:
    yield b"["
    for number, entry in enumerate(entries):
        yield f"{',' * bool(number)}{newline}{_record(entry, newline)}".encode(errors="surrogateescape")
    yield f"{newline}]{newline}".encode()
