"""What the newest JSON of `mangekyo check` says of each card."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ..history.runs import CaseOutcome, Run
from ..history.typed import salvaged
from ..history.values import items, mapping, text
from ..qualify.findings import FAIL, PASS, VERDICTS, WARN, Symptom, worst
from .cards import Card, Cards, Device
from .grid import Ending

TEST = "mangekyo check"
_OUTCOMES = {PASS: "passed", WARN: "warned", FAIL: "failed"}


class Checked(NamedTuple):
    device: Device
    moment: datetime
    level: str
    symptoms: list[Symptom]
    #: The card's part of the JSON.
    saved: Mapping[str, Any]

    @property
    def verdict(self) -> str:
        """One that cannot be read is no pass."""
        told = [
            self.saved.get("verdict", PASS if not self.device.id else None),
            *(each.verdict for each in self.symptoms),
        ]
        return worst(each if each in VERDICTS else WARN for each in told)

    @property
    def ending(self) -> Ending:
        return Ending(self.device, CaseOutcome(TEST, "", "", "", _OUTCOMES[self.verdict], ""), self.moment)


def checks_of(runs: Iterable[Run], cards: Cards) -> dict[Card, Checked]:
    newest: dict[Card, Checked] = {}
    for run in (each for each in runs if each.check):
        found = list(_in(run, cards))
        hosts = {each.device.card.host for each in found}
        # A host's own findings are saved only while it has some.
        newest = {card: each for card, each in newest.items() if card.id or card.host not in hosts}
        newest |= {each.device.card: each for each in found}
    return newest


def _in(run: Run, cards: Cards) -> Iterator[Checked]:
    whole, own_host = mapping(run.check), run.host or run.source
    level = text(whole.get("level"))
    of_hosts = list(map(mapping, items(whole.get("findings"))))
    for host in dict.fromkeys(text(each.get("host")) for each in of_hosts):
        symptoms = _symptoms(each for each in of_hosts if text(each.get("host")) == host)
        yield Checked(cards.device(host or own_host, "", run.moment), run.moment, level, symptoms, {})
    for saved in map(mapping, items(whole.get("cards"))):
        host = text(saved.get("host"))
        device = cards.device(host or own_host, text(saved.get("id")).removesuffix(f"@{host}"), run.moment)
        device.card.name = device.card.name or text(mapping(saved.get("inventory")).get("model"))
        yield Checked(device, run.moment, level, _symptoms(items(saved.get("findings"))), saved)


def _symptoms(saved: Iterable[object]) -> list[Symptom]:
    unreadable = Symptom(WARN, "a finding", "it is damaged", "all its members", "an edit", "check again")
    return [salvaged(Symptom, each) or unreadable for each in saved]
