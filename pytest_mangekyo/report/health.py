"""Is anything wrong, and with which card?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from ..history.runs import NOT_RUN, Run
from ..history.values import items, mapping, moment_text, text
from ..history.verdicts import SLOWER, differences
from ..measure.titles import titles_of
from ..qualify.findings import FAIL, VERDICTS, WARN, worst
from ..text import counted
from .cards import Card, CardDevice, Cards
from .checks import Checked
from .grid import UNPROVEN, LastOutcome, totals
from .standings import Standing

_ON_THE_CPU = ("software", "cpu")
_PREVIEW_COUNTS_FOR = timedelta(days=1)


class Notice(NamedTuple):
    verdict: str
    #: Short enough for a headline.
    what: str
    why: str


@dataclass(frozen=True)
class Health:
    card: Card
    #: The worst first.
    findings: list[Notice]
    #: What the verdict rests on.
    grounds: str

    @property
    def verdict(self) -> str:
        return worst(finding.verdict for finding in self.findings)


def health_of(
    cards: Sequence[Card],
    endings: Iterable[LastOutcome],
    standings: Sequence[Standing],
    checks: Mapping[Card, Checked],
    newest_runs: Mapping[str, datetime],
) -> list[Health]:
    """The worst first. A host appears as such only if it has trouble of its own, or no card."""
    titles = titles_of(each.newest.key for each in standings)
    cases, scores = defaultdict(list), defaultdict(list)
    for ending in endings:
        cases[ending.device.card].append(ending)
    for standing in standings:
        scores[standing.device.card].append(standing)
    found, hosts = [], {card.host for card in cards if card.id}
    for card in cards:
        checked = checks.get(card)
        current = [each for each in scores[card] if _is_current(each)]
        findings = [
            *_of_cases(cases[card]),
            *(_of_check(checked) if checked else ()),
            *_of_absence(card, newest_runs),
            *_of_speeds(current, titles),
            *_of_reviews(current, titles),
        ]
        counts = totals(cases[card])
        if not (findings or scores[card] or checked or "passed" in counts or not card.id):
            findings.append(Notice(WARN, "no case has passed", cases[card][0].case.reason if cases[card] else ""))
        grounds = [
            ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()),
            counted(len(scores[card]), "score") * bool(scores[card]),
            f"{checked.level} check".strip() if checked else "",
            f"last run {moment_text(card.last_run)}",
        ]
        if card.id or findings or card.host not in hosts:
            findings.sort(key=lambda finding: finding.verdict != FAIL)
            found.append(Health(card, findings, "; ".join(filter(None, grounds))))
    return sorted(found, key=lambda each: -VERDICTS.index(each.verdict))


def headline(everyone: Sequence[Health], has_unread: bool) -> tuple[str, str]:
    """The verdict on the whole, and its sentence."""
    troubled = [each for each in everyone if each.findings]
    cards = sum(bool(each.card.id) for each in everyone)
    if len(troubled) == 1:
        first, *others = troubled[0].findings
        more = f", and {counted(len(others), 'more finding')}" * bool(others)
        return first.verdict, f"{troubled[0].card.title}: {first.what}{more}"
    if troubled:
        own = sum(bool(each.card.id) for each in troubled)
        parts = [
            f"{own:,} of {counted(cards, 'card')}" * bool(own),
            counted(len(troubled) - own, "host") * (own < len(troubled)),
        ]
        return troubled[0].verdict, f"{' and '.join(filter(None, parts))} need attention"
    if not everyone:
        return WARN, "No card has a verdict: these files hold no case or score of ours"
    sound = "Nothing is wrong" + {0: "", 1: " with the card"}.get(cards, f" with the {cards:,} cards")
    if all(each.card.kind in _ON_THE_CPU or not each.card.id for each in everyone):
        sound = "Nothing is wrong, but no hardware GPU was tested"
    if has_unread:
        return WARN, f"{sound}. Not every file could be read in full"
    return VERDICTS[0], sound


def newest_runs_of(runs: Iterable[Run], cards: Cards) -> dict[str, datetime]:
    """By host, its last run that used a GPU. A results.json has a run for each score, so it cannot tell."""
    newest: dict[str, datetime] = {}
    for run in runs:
        hosts = {case.host for case in run.outcomes if case.device}
        hosts |= {
            score.key.host
            for score in run.scores
            if score.key.device and score.device_kind != "cpu" and not score.from_results_json
        }
        if run.check:
            hosts |= {text(mapping(card).get("host")) for card in items(run.check.get("cards"))} or {""}
        newest |= {host or cards.hosts.of_run(run): run.moment for host in hosts}
    return newest


def _is_current(standing: Standing) -> bool:
    """A workload's preview is often tried once, and would otherwise be held against the card for good."""
    score = standing.newest
    return (
        score.key.tier == "formal"
        or score.key.is_test
        or standing.device.card.last_run - score.moment < _PREVIEW_COUNTS_FOR
    )


def _on(device: CardDevice) -> str:
    return f" on {device.api}" * (len(device.card.devices) > 1)


def _of_cases(endings: Sequence[LastOutcome]) -> Iterator[Notice]:
    groups = defaultdict(list)
    for ending in endings:
        outcome = ending.case.outcome
        if outcome in ("failed", NOT_RUN, UNPROVEN):
            groups[outcome, ending.device, ending.case.reason if outcome == NOT_RUN else ending.case.test].append(
                ending
            )
    for (outcome, device, _), (first, *others) in sorted(groups.items(), key=lambda pair: pair[0][0]):
        case, count = first.case, counted(len(others) + 1, "case")
        name = f"{count} of {case.test}" if others else case.test + f"[{case.case}]" * bool(case.case)
        why = "; ".join(
            filter(None, (case.reason, first.past and f"it last {first.past}" * first.past.startswith("passed")))
        )
        # A case names no API, and the PTX timer's device has the id of its card's Vulkan one.
        on = _on(device) * (sum(each.id == device.id for each in device.card.devices) == 1)
        if outcome == NOT_RUN:
            yield Notice(FAIL, f"{count} did not run{on}", case.reason)
        elif outcome == UNPROVEN:
            yield Notice(WARN, f"{name} failed{on} and has only been skipped since", case.reason)
        else:
            yield Notice(FAIL, f"{name} failed{on}", why)


def _of_check(checked: Checked) -> Iterator[Notice]:
    for each in checked.symptoms:
        verdict = FAIL if each.verdict == FAIL else WARN
        yield Notice(verdict, f"{each.check}: {each.measured}", f"Expected {each.expected}. {each.remedy}")
    if checked.verdict != worst(FAIL if each.verdict == FAIL else WARN for each in checked.symptoms):
        yield Notice(checked.verdict, "its check did not pass", "the file does not say why")


def _of_absence(card: Card, newest_runs: Mapping[str, datetime]) -> Iterator[Notice]:
    # A software device or a CPU cannot drop off the bus, and a pair is two cards that have their own lines.
    is_hardware = card.id and card.kind not in _ON_THE_CPU and "+" not in card.id
    if is_hardware and (newest := newest_runs.get(card.host)) and newest > card.last_run:
        why = f"that run is of {moment_text(newest)}; either the card is gone, or --gpu did not select it"
        yield Notice(WARN, "missing from its host's newest run", why)


def _of_speeds(standings: Sequence[Standing], titles: Mapping[str, str]) -> Iterator[Notice]:
    found = []
    for each in standings:
        score, name = each.newest, titles[each.newest.key.measure] + _on(each.device)
        if (trend := each.trend) and each.is_slower:
            how = f"{'is' if trend.word == SLOWER else 'may be'} {trend.amount} than before"
            what = f"{name} does more work: {trend.work}" if trend.work else f"{name} {how}"
            found.append((trend, score, what, f"on {moment_text(trend.before.moment)}"))
        elif each.lag:
            twin, trend = each.lag
            found.append((trend, score, f"{name} is {trend.amount} than its twins", f"for {twin.title}"))
    for trend, score, what, whose in sorted(found, key=lambda each: each[0].share):
        changed = [f"{name} {how}" for name, how in differences(trend.before, score).items() if name != "host"]
        yield Notice(
            WARN, what, "; ".join([f"{score.score_text}, against {trend.before.score_text} {whose}", *changed])
        )


def _of_reviews(standings: Sequence[Standing], titles: Mapping[str, str]) -> Iterator[Notice]:
    """One for a reason that many scores share."""
    names = defaultdict(list)
    for each in standings:
        for reason in each.newest.review:
            names[reason].append(titles[each.newest.key.measure] + _on(each.device))
    for reason, (first, *others) in names.items():
        what = f"{first} and {counted(len(others), 'other score')} are" if others else f"{first} is"
        yield Notice(WARN, f"{what} under review", reason)
