"""A check's verdict as lines for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from ..text import counted, printable, table
from ..units import number_text
from .findings import VERDICTS, Symptom
from .verdicts import CheckVerdict, Judged

_SPEEDS = {"fp32 GFLOP/s": "fp32", "read GB/s": "memory read", "upload GB/s": "upload"}
_HEADS = ("card", "verdict", *_SPEEDS, "link", "heat", "power")
#: Beyond this many, each card shows only its worst finding.
_MOST_FINDINGS = 6


def lines(whole: CheckVerdict, width: int, *, in_full: bool) -> Iterator[str]:
    def wrapped(text: str) -> list[str]:
        return textwrap.wrap(printable(text), width, subsequent_indent="     ", break_on_hyphens=False)

    if whole.cards:
        yield from table(_HEADS, map(_row, whole.cards), right={*_SPEEDS, "heat", "power"})
        yield ""
    everyone = [*whole.hosts, *whole.cards]
    shown = every = _owners(everyone, None)
    if len(every) > _MOST_FINDINGS and not in_full:
        shown = _owners(whole.hosts, None) | _owners(whole.cards, 1)
    for finding, owners in shown.items():
        yield from wrapped(f"{finding.verdict.upper()} {_named(owners, whole)}{finding}")
    if hidden := len(every) - len(shown):
        yield f"{counted(hidden, 'lesser finding')} not shown: -v and --json have all."
    yield from [""] * bool(shown)
    for line in _gaps(whole):
        yield from wrapped(line)
    yield _headline(whole)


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


def _owners(everyone: list[Judged], most: int | None) -> dict[Symptom, list[Judged]]:
    """What many cards have alike is said once."""
    found: dict[Symptom, list[Judged]] = {}
    for each in everyone:
        for finding in each.findings[:most]:
            found.setdefault(finding, []).append(each)
    return found


def _named(owners: list[Judged], whole: CheckVerdict) -> str:
    if len(owners) > 1 and len(owners) == len(whole.cards) and owners[0].seen:
        return "every card, "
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
    is_software = whole.cards and all(card.seen and card.seen.card.software for card in whole.cards)
    headline = f"{whole.verdict.upper()}: {counted(len(whole.cards), 'software device' if is_software else 'card')}"
    headline += f" at level {whole.request.level.name}" + f" ({tally})" * (counts[whole.verdict] != len(whole.cards))
    return headline + ". --gpu-strict fails a WARN" * (whole.verdict == "warn" and whole.request.strict)
