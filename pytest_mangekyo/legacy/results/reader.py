"""Reads results.json as Mangekyo does, which a JSON parser cannot.

It takes bare words such as `-nan(ind)` and stray commas, lets the first of two members win, keeps the text of
numbers and unknown members, and gives the records that come before any damage.
"""

import json
import re
from dataclasses import dataclass

from ...errors import ResultsError
from ...units import size_text
from .entry import Entry
from .members import MEMBERS, PLACES
from .tokens import unquoted

MOST_BYTES = 512 << 20
MOST_RECORDS = 250_000
MOST_RECORD_CHARACTERS = 1 << 20
MOST_DEPTH = 64

# Text that was pasted from a web page is indented with no-break spaces.
_SPACE = r" \t\r\n\xa0\ufeff"
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SCALAR = rf'{_STRING}|[^{_SPACE},:"{{}}\[\]]++'
_GAP = rf"[{_SPACE},]*+"
_COLON = rf"[{_SPACE}]*+:[{_SPACE}]*+"

_BLANKS = re.compile(rf"[{_SPACE}]*+")
_BETWEEN = re.compile(_GAP)
_VALUE = re.compile(_SCALAR, re.S)
_NAME = re.compile(rf"({_STRING}){_COLON}", re.S)
_NEXT_BRACKET = re.compile(rf'(?:[^"{{}}\[\]]++|{_STRING})*+([{{}}\[\]])', re.S)
#: Takes the leading members that are in the usual order, which is nearly always all of them, in one step.
_USUAL_MEMBERS = re.compile(
    r"\{" + _GAP + "".join(rf'(?:"{member.name}"{_COLON}({_SCALAR}){_GAP}|)' for member in MEMBERS), re.S
)


@dataclass(frozen=True)
class Contents:
    records: list[Entry]
    #: Why not all of the file could be read; None if it is intact.
    damage: str | None = None
    #: None if the file has no line ends to go by.
    _newline: str | None = None


class _Damage(Exception):
    def __init__(self, what: str, at: int) -> None:
        self.what, self.at = what, at


def parse(data: bytes) -> Contents:
    encoding, damage = json.detect_encoding(data), None
    try:
        text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "strict")
    except UnicodeDecodeError:
        text, damage = data.decode(encoding, "replace"), f"it is not valid {encoding.upper()}"
    records: list[Entry] = []
    try:
        _read_array(text, records)
    except _Damage as found:
        line = max(text.count(end, 0, found.at) for end in "\r\n") + 1
        damage = f"{'it is cut off' if found.at >= len(text) else found.what} at line {line:,}"
    first_end = text.find("\n")
    return Contents(records, damage, None if first_end < 0 else "\r\n" if text[first_end - 1] == "\r" else "\n")


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    if match is None:
        # Only the end of the file stops a string.
        raise _Damage("a malformed value", len(text) if text.startswith('"', at) else at)
    return match.end()


def _read_array(text: str, records: list[Entry]) -> None:
    at = _past(_BLANKS, text, 0)
    if at == len(text):
        return
    if text[at] != "[":
        raise _Damage("something other than an array of records", at)
    at, first_stray = at + 1, None
    for _ in range(MOST_RECORDS + 1):
        at = _past(_BETWEEN, text, at)
        if text.startswith("]", at):
            break
        if text.startswith("{", at):
            entry, at = _record(text, at)
            records.append(entry)
        else:
            first_stray = first_stray or at
            at = _past_value(text, at)
    else:
        raise ResultsError(f"it has over {MOST_RECORDS:,} records, which is the limit")
    if first_stray:
        raise _Damage("an entry that is not a record", first_stray)
    if (at := _past(_BLANKS, text, at + 1)) < len(text):
        raise _Damage("text after the closing bracket", at)


def _record(text: str, start: int) -> tuple[Entry, int]:
    usual = _USUAL_MEMBERS.match(text, start)
    assert usual, "every part after the brace is optional"
    tokens: list[str | None] = list(usual.groups())
    unknown: list[tuple[str, str]] = []
    at = usual.end()
    while True:
        check_record_length(at - start)
        if text.startswith("}", at):
            return Entry(tokens, unknown), at + 1
        if not (named := _NAME.match(text, at)):
            raise _Damage("a malformed record", _past(_BLANKS, text, _past(_VALUE, text, at)))
        at = _past_value(text, named.end())
        name, token = unquoted(named[1]), text[named.end() : at]
        if name not in PLACES:
            unknown.append((name, token.replace("\r", "")))
        elif tokens[PLACES[name]] is None:
            tokens[PLACES[name]] = token
        at = _past(_BETWEEN, text, at)


def _past_value(text: str, start: int) -> int:
    if not text.startswith(("{", "["), start):
        return _past(_VALUE, text, start)
    closers: list[str] = []
    at = start
    while found := _NEXT_BRACKET.match(text, at):
        bracket, at = found[1], found.end()
        check_record_length(at - start)
        if bracket in "{[":
            closers.append("}" if bracket == "{" else "]")
            if len(closers) > MOST_DEPTH:
                raise _Damage(f"nesting deeper than {MOST_DEPTH}", at - 1)
        elif bracket != closers.pop():
            raise _Damage("a bracket that closes nothing", at - 1)
        elif not closers:
            return at
    raise _Damage("an open bracket", len(text))


def check_record_length(characters: int) -> None:
    if characters > MOST_RECORD_CHARACTERS:
        raise ResultsError(f"a record is longer than {size_text(MOST_RECORD_CHARACTERS)}, which is the limit")
