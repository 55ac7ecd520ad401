"""A check's verdict as lines for a terminal."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from ..text import counted, printable, table
from ..units import number_text
from .findings import VERDICTS
from .verdicts import CheckVerdict, Judged

_SPEEDS = {"fp32 GFLOP/s": "fp32", "read GB/s": "memory read", "upload GB/s": "upload"}
_HEADS = ("card", "verdict", *_SPEEDS, "link", "heat", "power")
#: On a narrow screen, columns go in this order.
_LEAST_NEEDED = ("upload GB/s", "power", "heat", "read GB/s", "fp32 GFLOP/s", "link")
_INDENT = " " * 5


def lines(whole: CheckVerdict, width: int, height: float) -> list[str]:
    """If they would not fit, each card shows only its worst finding."""

    def wrapped(texts: Iterable[str]) -> list[str]:
        wrapper = textwrap.TextWrapper(width, subsequent_indent=_INDENT, break_on_hyphens=False)
        return [line for text in texts for line in wrapper.wrap(printable(text))]

    top, bottom = _table(whole, width), wrapped([*_gaps(whole), _headline(whole)])
    findings = wrapped(_findings(whole, None))
    hidden = sum(len(card.findings[1:]) for card in whole.cards)
    if hidden and len(top + findings + bottom) + 2 > height:
        note = f"{counted(hidden, 'lesser finding')} not shown: -v and --json have all."
        findings = wrapped([*_findings(whole, 1), note])
    return [line for part in (top, findings) if part for line in (*part, "")] + bottom


def _is_software(whole: CheckVerdict) -> bool:
    return bool(whole.cards) and all(card.seen and card.seen.card.software for card in whole.cards)


def _table(whole: CheckVerdict, width: int) -> list[str]:
    rows, found = [dict(zip(_HEADS, _row(card), strict=True)) for card in whole.cards], []
    for dropped in range(len(_LEAST_NEEDED) + 1 if rows else 0):
        heads = [head for head in _HEADS if head not in _LEAST_NEEDED[:dropped]]
        cells = [tuple(row[head] for head in heads) for row in rows]
        heads[0] = "device" if _is_software(whole) else "card"
        found = list(table(heads, cells, right={*_SPEEDS, "heat", "power"}, width=sys.maxsize))
        if max(map(len, found)) <= width:
            break
    return found


def _row(card: Judged) -> tuple[str, ...]:
    assert card.seen
    seen = card.seen
    return (
        card.name,
        card.verdict.upper(),
        *(number_text(seen.speeds[name].score) if name in seen.speeds else "" for name in _SPEEDS.values()),
        str(seen.link or ""),
        f"{seen.celsius:.0f} C" if seen.celsius else "",
        f"{seen.watts:,.0f} W" if seen.watts else "",
    )


def _findings(whole: CheckVerdict, most_a_card: int | None) -> Iterator[str]:
    """The worst come first, and what several cards have alike is said once."""
    kinds: dict[tuple[str, str, str], dict[str, list[Judged]]] = {}
    for each in (*whole.hosts, *whole.cards):
        for finding in each.findings[: most_a_card if each.seen else None]:
            kind = (finding.verdict, finding.check, finding.remedy)
            kinds.setdefault(kind, {}).setdefault(finding.observation, []).append(each)
    for (verdict, check, remedy), owners in sorted(kinds.items(), key=lambda item: -VERDICTS.index(item[0][0])):
        *others, last = (f"{verdict.upper()} {_named(own, whole)}{check}: {seen}" for seen, own in owners.items())
        yield from [*others, last, _INDENT + remedy] if others else [f"{last} {remedy}"]


def _named(owners: list[Judged], whole: CheckVerdict) -> str:
    if len(owners) > 1 and len(owners) == len(whole.cards) and owners[0].seen:
        return "every device, " if _is_software(whole) else "every card, "
    return "".join(f"{owner.name}, " for owner in owners if owner.name)


def _gaps(whole: CheckVerdict) -> Iterator[str]:
    """A paragraph for each set of cards, with the checks that share a reason together."""
    owners: dict[tuple[str, str], list[str]] = {}
    for each in (*whole.hosts, *whole.cards):
        for gap in each.gaps:
            owners.setdefault((gap.check, gap.reason), []).append(each.name)
    checked = [card.name for card in whole.cards if card.gaps]
    paragraphs: dict[str, dict[str, list[str]]] = {}
    for (check, reason), names in owners.items():
        where = "" if names in ([""], checked) else f" on {', '.join(names)}"
        paragraphs.setdefault(where, {}).setdefault(reason, []).append(check)
    for where, reasons in sorted(paragraphs.items()):
        yield (
            f"Not checked{where}: " + "; ".join(f"{', '.join(checks)} ({why})" for why, checks in reasons.items()) + "."
        )


def _headline(whole: CheckVerdict) -> str:
    counts = Counter(card.verdict for card in whole.cards)
    tally = ", ".join(f"{counts[verdict]} {verdict.upper()}" for verdict in VERDICTS if counts[verdict])
    noun = "software device" if _is_software(whole) else "card"
    headline = f"{whole.verdict.upper()}: {counted(len(whole.cards), noun)}"
    headline += f" at level {whole.request.level.name}" + f" ({tally})" * (counts[whole.verdict] != len(whole.cards))
    headline += ", for what was found on the host" * bool(whole.cards and not counts[whole.verdict])
    return headline + ". --gpu-strict fails a WARN" * (whole.verdict == "warn" and whole.request.strict)
