"""Reads a spec: its comments, sticky attributes and classes, and each variant's share of a lottery."""

import codecs
import re
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ...errors import MangekyoError, explains_itself
from ...text import printable
from .template import Mistake, Template
from .variant import Variant

__tracebackhide__ = explains_itself

OWN = Path(__file__).with_name("isa.txt")
LARGEST_FILE, MOST_VARIANTS = 1 << 20, 20_000
TICKETS = 65536
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(\*/|\Z)", re.DOTALL)


class SpecError(MangekyoError):
    """A spec cannot be read, or is not in the spec language."""


@dataclass(frozen=True)
class Class:
    id: int
    name: str
    count: int
    #: Its share of the tickets.
    popularity: int


@dataclass(frozen=True)
class SpecEntry:
    id: int
    #: The id of its class.
    cat: int
    #: Its share of its class's tickets.
    subpopularity: int
    variant: Variant


@dataclass(frozen=True)
class Spec:
    classes: list[Class]
    entries: list[SpecEntry]

    def only(self, wanted: str) -> list[SpecEntry]:
        """`wanted` lists classes, and mnemonics whole or up to a dot. Each must match."""
        chosen = set()
        terms = [term.strip().lower() for term in re.split("[,+]", wanted) if term.strip()]
        for term in terms:
            found = {
                entry.id
                for entry in self.entries
                if term == self.classes[entry.cat].name.lower()
                or f"{entry.variant.mnemonic.lower()}.".startswith(f"{term}.")
            }
            if not found:
                names = ", ".join(dict.fromkeys(each.name for each in self.classes))
                raise SpecError(printable(f"{term!r} is no class and starts no mnemonic. The classes are {names}"))
            chosen |= found
        return [entry for entry in self.entries if entry.id in chosen or not terms]


@dataclass
class _Draft:
    name: str
    popularity: Fraction
    #: Each with the number of its line and the weight of its variants.
    templates: list[tuple[int, Template, Fraction]] = field(default_factory=list)


class _Reader:
    def __init__(self) -> None:
        self.drafts: list[_Draft] = []
        self._popularity = self._weight = Fraction(1)
        self._count = 0

    def read(self, number: int, line: str) -> None:
        start = len(line) - len(line.lstrip())
        while line.startswith("[", start):
            if (end := line.find("]", start)) < 0:
                raise Mistake(start, "this [ is not closed")
            for attribute in re.compile(r"[^,\s][^,]*").finditer(line, start + 1, end):
                self._set(attribute[0], attribute.start())
            start = re.compile(r"\s*").match(line, end + 1).end()  # type: ignore[union-attr]
        if start == len(line):
            return
        template = Template(line, start)
        self._count += template.count
        if self._count > MOST_VARIANTS:
            raise Mistake(start, f"this makes {self._count:,} variants, and a spec may have {MOST_VARIANTS:,}")
        if not self.drafts:
            self.drafts.append(_Draft("default", self._popularity))
        self.drafts[-1].templates.append((number, template, self._weight))

    def _set(self, attribute: str, offset: int) -> None:
        key, _, value = (part.strip() for part in attribute.partition("="))
        if not key or not value or "=" in value:
            raise Mistake(offset, f"expected key=value with commas between, not {attribute.strip()!r}")
        key = key.lower()
        if key == "class":
            if not value.isprintable():
                raise Mistake(offset, f"a class's name holds no control characters, unlike {value!r}")
            self.drafts.append(_Draft(value, self._popularity))
        elif key in ("popularity", "subpopularity"):
            if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", value):
                raise Mistake(offset, f"{key} is a number from 0 to 999999999, not {value!r}")
            self._weight = Fraction(value)
            if key == "popularity":
                self._popularity = self._weight
                if self.drafts and not self.drafts[-1].templates:
                    self.drafts[-1].popularity = self._weight


def _without_comments(text: str) -> tuple[list[str], int | None]:
    """The lines, with everything left in its column, and the offset of a comment that is never closed."""
    unclosed = next((found.start() for found in _COMMENT.finditer(text) if found[1] == ""), None)
    return _COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text).split("\n"), unclosed


def _shares(tickets: int, weights: list[Fraction]) -> list[int]:
    total = sum(weights)
    return [tickets * weight // total if total else 0 for weight in weights]


def parse(text: str, name: str = "<spec>", *, legacy_popularity: bool = False) -> Spec:
    text = re.sub(r"\r\n?", "\n", text)
    lines, unclosed = _without_comments(text)
    reader, number = _Reader(), 0
    expanded: list[list[tuple[Variant, Fraction]]] = []
    try:
        if unclosed is not None:
            number = text.count("\n", 0, unclosed) + 1
            raise Mistake(unclosed - text.rfind("\n", 0, unclosed) - 1, "this comment is never closed")
        # Every line is counted before any is expanded.
        for number, line in enumerate(lines, 1):
            reader.read(number, line)
        for draft in reader.drafts:
            expanded.append([])
            for number, template, weight in draft.templates:  # noqa: B007 - the error names it
                expanded[-1] += [(variant, weight) for variant in template.variants()]
    except Mistake as mistake:
        raise SpecError(printable(f"{name}:{number}:{mistake.offset + 1}: {mistake}")) from None
    if not any(expanded):
        raise SpecError(printable(f"{name} holds no template"))
    spec = Spec([], [])
    shares = _shares(TICKETS, [Fraction(1) if legacy_popularity else draft.popularity for draft in reader.drafts])
    for cat, (draft, members, tickets) in enumerate(zip(reader.drafts, expanded, shares, strict=True)):
        spec.classes.append(Class(cat, draft.name, len(members), tickets))
        for (variant, _), share in zip(members, _shares(tickets, [weight for _, weight in members]), strict=True):
            spec.entries.append(SpecEntry(len(spec.entries), cat, share, variant))
    return spec


def load(path: Path, *, legacy_popularity: bool = False) -> Spec:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise SpecError(printable(f"cannot read {path}: {error.strerror}")) from None
    if len(content) > LARGEST_FILE:
        raise SpecError(printable(f"{path} is larger than a spec may be, {LARGEST_FILE >> 20} MiB"))
    encoding = "utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    return parse(content.decode(encoding, errors="replace"), str(path), legacy_popularity=legacy_popularity)
