"""What the newest JSON of `mangekyo check` says of each card."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from ..history.runs import CaseOutcome, Run
from ..history.typed import salvaged
from ..history.values import items, mapping, text
from ..qualify.findings import FAIL, PASS, VERDICTS, WARN, Symptom, worst
from .cards import Card, CardDevice, Cards
from .grid import LastOutcome

TEST = "mangekyo check"
_OUTCOMES = {PASS: "passed", WARN: "warned", FAIL: "failed"}


class Checked(NamedTuple):
    device: CardDevice
    moment: datetime
    level: str
    symptoms: list[Symptom]
    #: The card's part of the JSON.
    saved: Mapping[str, Any]
    #: Earlier checks that found trouble, and ran more than any since.
    unanswered: Sequence["Checked"] = ()

    @property
    def verdict(self) -> str:
        """One that cannot be read is no pass."""
        told = [self.saved.get("verdict"), *(each.verdict for each in self.symptoms)]
        return worst(str(each) if each in VERDICTS else WARN for each in told)

    @property
    def ending(self) -> LastOutcome:
        return LastOutcome(self.device, CaseOutcome(TEST, "", "", "", _OUTCOMES[self.verdict], ""), self.moment)


def checks_of(runs: Iterable[Run], cards: Cards) -> dict[Card, Checked]:
    #: By host and card's id: its newest check, after those that no later one has repeated.
    kept: dict[tuple[str, str], list[tuple[Run, Mapping[str, Any]]]] = {}
    for run in (each for each in runs if each.check):
        found = dict(_parts(mapping(run.check), cards.hosts.of_run(run)))
        hosts = {host for host, _ in found}
        # A host, and a card that no driver lists, are in a check only while they have trouble.
        mended = [(host, name) for host, name in kept if host in hosts and (not name or name.startswith("pci-"))]
        kept = {key: each for key, each in kept.items() if key not in mended}
        for key, saved in found.items():
            kept[key] = [*(each for each in kept.get(key, ()) if not _repeats(run, each[0])), (run, saved)]
    checks = {}
    for (host, name), parts in kept.items():
        *earlier, newest = (
            Checked(cards.device(host, name, run.moment), run.moment, _level(run), _symptoms(saved), saved)
            for run, saved in parts
        )
        card = newest.device.card
        card.name = card.name or text(mapping(newest.saved.get("inventory")).get("model"))
        checks[card] = newest._replace(unanswered=[each for each in earlier if each.verdict != PASS])
    return checks


def _level(run: Run) -> str:
    return text(mapping(run.check).get("level"))


def _repeats(later: Run, earlier: Run) -> bool:
    """Every level runs what quick does, and -k may leave out the very case that failed."""
    gaps = map(mapping, items(mapping(later.check).get("unchecked")))
    return _level(earlier) in (_level(later), "quick") and all(gap.get("check") != "some cases" for gap in gaps)


def _parts(whole: Mapping[str, Any], own_host: str) -> Iterator[tuple[tuple[str, str], Mapping[str, Any]]]:
    """By host and card's id. A host's own findings come as those of a card without an id."""
    of_hosts = list(map(mapping, items(whole.get("findings"))))
    for host in dict.fromkeys(text(each.get("host")) for each in of_hosts):
        findings = [each for each in of_hosts if text(each.get("host")) == host]
        yield (host or own_host, ""), {"verdict": PASS, "findings": findings}
    cards = list(map(mapping, items(whole.get("cards"))))
    if whole.get("verdict", PASS) != PASS and not (of_hosts or cards):
        yield (own_host, ""), whole
    for saved in cards:
        host = text(saved.get("host"))
        yield (host or own_host, text(saved.get("id")).removesuffix(f"@{host}")), saved


def _symptoms(saved: Mapping[str, Any]) -> list[Symptom]:
    """A damaged one keeps its verdict."""
    damaged = Symptom(WARN, "a finding", "it is damaged", "all its members", "an edit", "check again")
    found = map(mapping, items(saved.get("findings")))
    return [salvaged(Symptom, each) or replace(damaged, verdict=text(each.get("verdict"))) for each in found]
