"""Finds the functions that nothing calls. Compilers drop them, so they would otherwise count as covered."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ..source import without_comments, without_directives

_TOKEN = re.compile(r'"[^"\n]*"|[{};]')
_ATTRIBUTE = re.compile(r"\[[^\[\]]*\]")
#: A type, a name, perhaps type parameters, and parameters.
_HEAD = re.compile(r"[\w>]\s+(\w+)\s*(?:<[^()]*>\s*)?\(")
_SCOPE = re.compile(r"\b(?:struct|class|namespace|extension)\b")
#: What a language calls by itself.
_IMPLICIT = re.compile(r"__\w+|operator|layout|register")


class _Function(NamedTuple):
    file: str
    name: str
    #: Places in the file's text.
    start: int
    stop: int


def uncalled(texts: Mapping[str, str], compiled: Mapping[str, Collection[int]]) -> Iterator[tuple[str, int]]:
    """The file and first line of each function that has no `compiled` line, and is named only by others like it."""
    codes = {file: without_comments(text) for file, text in texts.items()}

    def line(file: str, at: int) -> int:
        return 1 + codes[file].count("\n", 0, at)

    suspects = [
        one
        for file, code in codes.items()
        for one in _functions(file, code)
        if not any(number in compiled[file] for number in range(line(file, one.start), line(file, one.stop) + 1))
    ]
    # One that is named elsewhere may have been folded into its caller, or be called under an #if.
    while called := [one for one in suspects if _is_named(one.name, codes, suspects)]:
        suspects = [one for one in suspects if one not in called]
    return ((one.file, line(one.file, one.start)) for one in suspects)


def _is_named(name: str, codes: Mapping[str, str], outside: Collection[_Function]) -> bool:
    mentions = ((file, found.start()) for file, code in codes.items() for found in re.finditer(rf"\b{name}\b", code))
    return any(not any(one.file == file and one.start <= at < one.stop for one in outside) for file, at in mentions)


def _functions(file: str, code: str) -> Iterator[_Function]:
    code = _ATTRIBUTE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), without_directives(code))
    depth, head_at, head = 0, 0, None
    for token in _TOKEN.finditer(code):
        if token[0] == "{" and depth:
            depth += 1
        elif token[0] == "{" and not _SCOPE.search(code, head_at, token.start()):
            depth, head = 1, _HEAD.search(code, head_at, token.start())
        elif token[0] == "}" and depth:
            depth -= 1
            if not depth and head and not _IMPLICIT.fullmatch(head[1]):
                yield _Function(file, head[1], head.start(1), token.end())
        if not depth and token[0][0] != '"':
            head_at = token.end()
