"""Puts the rules together: a verdict for each card, and one for the whole check."""

import platform
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from ..telemetry.sample import PcieLink
from . import condition, correctness, presence, speed
from .evidence import Evidence
from .findings import FAIL, VERDICTS, WARN, Gap, Said, Symptom, worst
from .measures import MEASURES, TRANSFERS
from .request import CheckRequest
from .survey import ListedCard, Survey


@dataclass(frozen=True)
class Judged:
    """A card, or without `seen` a host. The worst finding comes first."""

    name: str
    host: str
    findings: list[Symptom]
    gaps: list[Gap]
    seen: Evidence | None = None

    @property
    def verdict(self) -> str:
        return worst(finding.verdict for finding in self.findings)


@dataclass(frozen=True)
class CheckVerdict:
    request: CheckRequest
    hosts: list[Judged]
    cards: list[Judged]
    #: By host: the id of every card, selected or not.
    listed: Mapping[str, Sequence[str]]

    @property
    def verdict(self) -> str:
        return worst(each.verdict for each in (*self.hosts, *self.cards))

    def fails(self, verdict: str) -> bool:
        return verdict == FAIL or (verdict == WARN and self.request.strict)


def _judged(name: str, host: str, said: Iterable[Said], seen: Evidence | None = None) -> Judged:
    distinct = list(dict.fromkeys(said))
    findings = [each for each in distinct if isinstance(each, Symptom)]
    findings.sort(key=lambda finding: -VERDICTS.index(finding.verdict))
    return Judged(name, host, findings, [each for each in distinct if isinstance(each, Gap)], seen)


def judge(
    request: CheckRequest, surveys: Mapping[str, Survey], everyone: Sequence[Evidence], of_run: Mapping[str, list[Said]]
) -> CheckVerdict:
    """`surveys` and `of_run`, which is what only the run itself could tell, are by host."""
    hosts, cards = [], []
    for host in {**surveys, **of_run}:
        stock = surveys.get(host)
        of_host = presence.of_host(stock, request.expected) if stock else ()
        hosts.append(_judged(host, host, [*of_host, *of_run.get(host, ())]))
        for seen in (each for each in everyone if each.host == host):
            said = (
                *(presence.of_apis(seen.card, stock) if stock else ()),
                *correctness.of_cases(seen, request),
                *condition.of_sensors(seen),
                *speed.of_speeds(seen, everyone, request.baseline, request.references),
            )
            cards.append(_judged(seen.place, host, said, seen))
        for card in stock.unlisted if stock else ():
            if stock and not card.is_withheld:
                listed = ListedCard(f"pci-{card.address}", card.maker, "discrete", card.driver, 0, card.address)
                absent = Evidence(listed, host)
                cards.append(_judged(absent.place, host, [presence.of_unlisted(card, stock)], absent))
    return CheckVerdict(request, hosts, cards, {host: stock.listed for host, stock in surveys.items()})


def as_json(whole: CheckVerdict) -> dict[str, Any]:
    return {
        "mangekyo_check": 1,
        "verdict": whole.verdict,
        "level": whole.request.level.name,
        "machine": platform.node(),
        "datetime": datetime.now(UTC).isoformat(timespec="seconds"),
        "findings": [asdict(each) | {"host": host.host} for host in whole.hosts for each in host.findings],
        "unchecked": [asdict(each) | {"host": host.host} for host in whole.hosts for each in host.gaps],
        "listed": whole.listed,
        "cards": [_card_json(card, card.seen) for card in whole.cards if card.seen],
    }


def _card_json(judged: Judged, seen: Evidence) -> dict[str, Any]:
    card, before = seen.card, seen.before
    links = {"link": seen.link, "card_link": before.card_link, "slot_link": before.slot_link}
    return {
        "id": judged.name,
        "host": judged.host,
        "verdict": judged.verdict,
        "findings": list(map(asdict, judged.findings)),
        "unchecked": list(map(asdict, judged.gaps)),
        "inventory": {
            "model": card.model,
            "serial": before.serial,
            "vbios": before.vbios,
            "driver": card.driver,
            "memory_bytes": card.memory_bytes or None,
            **{name: str(PcieLink(*link)) if link else None for name, link in links.items()},
            "pci": card.pci,
            "uuid": card.uuid or None,
            "power_limit_watts": before.power_limit,
        },
        "scores": {
            name: {"value": score.score, "unit": score.unit, "api": score.api} for name, score in seen.speeds.items()
        },
        "celsius": seen.celsius,
        "watts": seen.watts,
        "tested_bytes": seen.tested_bytes,
        "counters": {"before": dict(before.counters), "after": dict(seen.after.counters) if seen.after else {}},
        "cases": {"passed": seen.passed, "failed": len(seen.failed), "skipped": len(seen.skipped)},
    }


def as_references(whole: CheckVerdict) -> list[dict[str, Any]]:
    """For each model, the median of its sound cards. Transfers say more of the host, and are left out."""
    by_model: dict[str, list[Evidence]] = defaultdict(list)
    for card in whole.cards:
        # Otherwise a reference that is a little too high could never be replaced.
        is_sound = all((each.verdict, each.check) == (WARN, speed.AGAINST_REFERENCE) for each in card.findings)
        if is_sound and card.seen and card.seen.speeds.keys() - set(TRANSFERS):
            by_model[card.seen.card.model].append(card.seen)
    return [
        {
            "model": model,
            "driver": ", ".join(dict.fromkeys(seen.card.driver for seen in twins)),
            "method": f"mangekyo check --level {whole.request.level.name}, on {datetime.now(UTC):%Y-%m-%d}",
            "scores": {
                name: {"value": statistics.median(found), "unit": unit}
                for name, unit in MEASURES.items()
                if name not in TRANSFERS
                and (found := [seen.speeds[name].score for seen in twins if name in seen.speeds])
            },
        }
        for model, twins in by_model.items()
    ]
