"""What the newest JSON of `mangekyo check` says of each card."""

from collections.abc import Iterable, Iterator, Mapping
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

    @property
    def verdict(self) -> str:
        """One that cannot be read is no pass."""
        told = [self.saved.get("verdict"), *(each.verdict for each in self.symptoms)]
        return worst(str(each) if each in VERDICTS else WARN for each in told)

    @property
    def ending(self) -> LastOutcome:
        return LastOutcome(self.device, CaseOutcome(TEST, "", "", "", _OUTCOMES[self.verdict], ""), self.moment)


def checks_of(runs: Iterable[Run], cards: Cards) -> dict[Card, Checked]:
    newest: dict[tuple[str, str], tuple[Run, Mapping[str, Any]]] = {}
    for run in (each for each in runs if each.check):
        found = dict(_parts(mapping(run.check), cards.hosts.of_run(run)))
        hosts = {host for host, _ in found}
        # A host, and a card that no driver lists, are in a check only while they have trouble.
        mended = [(host, name) for host, name in newest if host in hosts and (not name or name.startswith("pci-"))]
        newest = {key: each for key, each in newest.items() if key not in mended}
        newest |= {key: (run, saved) for key, saved in found.items()}
    checks = {}
    for (host, name), (run, saved) in newest.items():
        device, level = cards.device(host, name, run.moment), text(mapping(run.check).get("level"))
        device.card.name = device.card.name or text(mapping(saved.get("inventory")).get("model"))
        checks[device.card] = Checked(device, run.moment, level, _symptoms(items(saved.get("findings"))), saved)
    return checks


def _parts(whole: Mapping[str, Any], own_host: str) -> Iterator[tuple[tuple[str, str], Mapping[str, Any]]]:
    """By host and card's id. A host's own findings come as those of a card without an id."""
    of_hosts = list(map(mapping, items(whole.get("findings"))))
    for host in dict.fromkeys(text(each.get("host")) for each in of_hosts):
        findings = [each for each in of_hosts if text(each.get("host")) == host]
        yield (host or own_host, ""), {"verdict": PASS, "findings": findings}
    for saved in map(mapping, items(whole.get("cards"))):
        host = text(saved.get("host"))
        yield (host or own_host, text(saved.get("id")).removesuffix(f"@{host}")), saved


def _symptoms(saved: Iterable[object]) -> list[Symptom]:
    """A damaged one keeps its verdict."""
    damaged = Symptom(WARN, "a finding", "it is damaged", "all its members", "an edit", "check again")
    return [salvaged(Symptom, each) or replace(damaged, verdict=text(mapping(each).get("verdict"))) for each in saved]
