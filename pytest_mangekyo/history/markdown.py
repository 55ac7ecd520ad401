"""Markdown in which a user's text stays text."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..text import printable

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[+\-](?=[\s\-]|$)|(?<=\d)[.)](?= |$)|^#|#$")
#: GitHub links addresses, people and issues even when they are escaped, but not across an invisible joiner.
_LINKED = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//|\w+:)|(?<=www)(?=\.)", re.IGNORECASE)


def escaped(text: str) -> str:
    plain = _LINKED.sub("\0", printable(text).strip()).replace("&", "&amp;").replace("<", "&lt;")
    plain = re.sub("(?<!-)>", "&gt;", plain)
    return _MARKUP.sub(r"\\\g<0>", plain).replace("\0", "&#8288;")


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = ()) -> Iterator[str]:
    """Leaves out the columns that are empty, like a terminal's."""
    columns = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    for number, cells in enumerate(zip(*columns, strict=True)):
        yield f"| {' | '.join(map(escaped, cells))} |"
        if not number:
            yield f"|{'|'.join('--:' if head in right else '---' for head in cells)}|"
