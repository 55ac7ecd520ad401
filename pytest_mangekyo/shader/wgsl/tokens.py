"""Cuts WGSL into tokens, and tells the brackets of templates from comparisons as its specification does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import ShaderError

_TOKEN = re.compile(
    r"""(?P<space>[\s\u200e\u200f]+|//[^\n\v\f\x85\u2028\u2029]*)
    |(?P<number>0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\w*)
    |(?P<name>[^\W\d][\w\u0300-\u036f]*)
    |(?P<sign>/\*|<<=?|>>=?|&&|\|\||\+\+|--|->|[-+*/%&|^<>=!]=|[-+*/%&|^<>=!~@()\[\]{}:;,.])""",
    re.VERBOSE,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
#: A template cannot reach across these.
_BREAKS = ("=", ";", "{", ":", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")


class Token(NamedTuple):
    #: name, number, sign, end, or open and close for a template's brackets.
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def error_at(source: str, place: int, problem: str) -> ShaderError:
    return ShaderError(f"line {source.count(chr(10), 0, place) + 1}: {problem}")


def tokens(source: str) -> list[Token]:
    found: list[Token] = []
    #: Each < that may yet open a template: its place among the tokens, and how deep in brackets it is.
    pending: list[tuple[int, int]] = []
    depth = 0
    for token in _plain_tokens(source):
        while token.text[:1] == ">" and pending and pending[-1][1] == depth:
            at = pending.pop()[0]
            found[at] = found[at]._replace(kind="open")
            found.append(Token("close", ">", token.start))
            token = Token("sign", token.text[1:], token.start + 1)
        if token.text == "<" and found and found[-1].kind == "name":
            pending.append((len(found), depth))
        elif token.text in _BREAKS:
            pending, depth = [], 0
        elif token.text in (")", "]", "&&", "||"):
            while pending and pending[-1][1] >= depth:
                pending.pop()
        depth = max(0, depth + (token.text in ("(", "[")) - (token.text in (")", "]")))
        found += [token] * bool(token.text)
    return [*found, Token("end", "", len(source))]


def _plain_tokens(source: str) -> Iterator[Token]:
    place = 0
    while place < len(source):
        if not (found := _TOKEN.match(source, place)):
            hint = ", nor a preprocessor: put shared code in preamble=" * (source[place] in "#$")
            raise error_at(source, place, f"WGSL has no {source[place]!r}{hint}")
        if found[0] != "/*" and found.lastgroup != "space":
            yield Token(str(found.lastgroup), found[0], place)
        place = _comment_end(source, place) if found[0] == "/*" else found.end()


def _comment_end(source: str, start: int) -> int:
    """Comments nest."""
    depth = 0
    for edge in _COMMENT_EDGE.finditer(source, start):
        if not (depth := depth + (1 if edge[0] == "/*" else -1)):
            return edge.end()
    raise error_at(source, start, "a comment never ends")
