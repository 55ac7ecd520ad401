"""A model of how Mangekyo read results.json before October 2026, from a description of its habits."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


def records(text: str) -> Iterator[str]:
    """It counts braces, inside strings too."""
    depth = start = 0
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            start = start if depth else brace.start()
            depth += 1
        else:
            depth -= 1
            if depth == 0:
                yield text[start : brace.end()]


def member(record: str, name: str, kind: type) -> Any:
    """It goes to the first place where the quoted name stands, wherever that is, and on to the next colon."""
    rest = record[record.index(":", record.index(f'"{name}"')) + 1 :]
    if kind is bool:
        return "true" in rest.partition("\n")[0]
    if kind is not str:
        # Raises on anything but a number, as that reader does.
        return kind(float(re.split(r"[,\r\n}]", rest)[0]))
    # A quote after a backslash never ends the string, and \u is not decoded.
    text = re.split(r'(?<!\\)"', rest.partition('"')[2])[0]
    return re.sub(r"\\(.)", lambda escape: _SHORT_ESCAPES.get(escape[1], escape[0]), text)


def read(text: str, like: Mapping[str, Any]) -> list[dict[str, Any]]:
    """`like` gives the members' names and types."""
    return [{name: member(record, name, type(value)) for name, value in like.items()} for record in records(text)]
