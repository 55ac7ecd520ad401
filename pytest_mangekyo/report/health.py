"""Is anything wrong, and with which card?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..history.runs import NOT_RUN
from ..history.values import moment_text
from ..history.verdicts import SLOWER, differences
from ..measure.titles import titles_of
from ..qualify.findings import FAIL, VERDICTS, WARN, worst
from ..text import counted
from .cards import Card, CardDevice
from .checks import Checked
from .grid import UNPROVEN, LastOutcome, totals, verdict_of
from .standings import Standing

_MOST_HOSTS_NAMED = 3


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
    absent: Mapping[Card, str],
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
        current = [each for each in scores[card] if each.is_current]
        findings = [
            *_of_cases(cases[card]),
            *(_of_check(checked) if checked else ()),
            *([Notice(WARN, "missing from its host's newest run", absent[card])] if card in absent else ()),
            *_of_speeds(current, titles),
            *_of_reviews(current, titles),
        ]
        counts = totals(cases[card])
        is_shown = bool(card.id) or card.host not in hosts
        if is_shown and not (findings or checked or "passed" in counts):
            findings += _of_idleness(cases[card], scores[card])
        grounds = [
            ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()),
            counted(len(scores[card]), "score") * bool(scores[card]),
            f"{checked.level} check".strip() if checked else "",
            f"last run {moment_text(card.last_run)}",
        ]
        if is_shown or findings:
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
            counted(len(troubled) - own, "host") * (own < len(troubled)),
            f"{own:,} of {counted(cards, 'card')}" * bool(own),
        ]
        return troubled[0].verdict, f"{' and '.join(filter(None, parts))} need attention"
    if not everyone:
        return WARN, "No card has a verdict: these files hold no case or score of ours"
    sound = "Nothing is wrong" + {0: "", 1: " with the card"}.get(cards, f" with the {cards:,} cards")
    tested = {each.card.host for each in everyone if each.card.is_hardware}
    if not tested:
        sound = "Nothing is wrong, but no hardware GPU was tested"
    elif bare := sorted({each.card.host for each in everyone} - tested - {""}):
        named = ", ".join(bare) if len(bare) <= _MOST_HOSTS_NAMED else counted(len(bare), "host")
        sound = f"Nothing is wrong, but no hardware GPU was tested on {named}"
    if has_unread:
        return WARN, f"{sound}. Not every file could be read in full"
    return VERDICTS[0], sound


def _on(device: CardDevice) -> str:
    return f" on {device.api}" * (len(device.card.devices) > 1)


def _of_cases(endings: Sequence[LastOutcome]) -> Iterator[Notice]:
    groups = defaultdict(list)
    for ending in endings:
        outcome = ending.case.outcome
        if verdict_of(outcome) in (FAIL, WARN):
            groups[outcome, ending.device, ending.case.reason if outcome == NOT_RUN else ending.case.test].append(
                ending
            )
    for (outcome, *_), (first, *others) in sorted(groups.items(), key=lambda pair: pair[0][0]):
        case, count = first.case, counted(len(others) + 1, "case")
        name = f"{count} of {case.test}" if others else case.test + f"[{case.case}]" * bool(case.case)
        why = "; ".join(
            filter(None, (case.reason, first.past and f"it last {first.past}" * first.past.startswith("passed")))
        )
        on = first.api and f" on {first.api}"
        if outcome == NOT_RUN:
            yield Notice(FAIL, f"{count} did not run{on}", case.reason)
        elif outcome == UNPROVEN:
            yield Notice(WARN, f"{name} failed{on} and has only been skipped since", case.reason)
        elif outcome == "failed":
            yield Notice(FAIL, f"{name} failed{on}", why)
        else:
            yield Notice(
                WARN, f"{name} did not finish{on}", f"the run of {moment_text(first.moment)} has no outcome for it"
            )


def _of_idleness(endings: Sequence[LastOutcome], standings: Sequence[Standing]) -> Iterator[Notice]:
    """For a card without a passed case. A score from before they were all skipped says nothing of it now."""
    last = max(endings, key=lambda each: each.moment, default=None)
    if last and all(each.newest.moment < last.moment for each in standings):
        yield Notice(WARN, "no case has passed", last.case.reason)


def _of_check(checked: Checked) -> Iterator[Notice]:
    for each in checked.symptoms:
        verdict = FAIL if each.verdict == FAIL else WARN
        yield Notice(verdict, f"{each.check}: {each.measured}", f"Expected {each.expected}. {each.remedy}")
    if checked.verdict != worst(FAIL if each.verdict == FAIL else WARN for each in checked.symptoms):
        yield Notice(checked.verdict, "its check did not pass", "the file does not say why")
    for earlier in checked.unanswered:
        what = f"its {earlier.level} check {earlier.ending.case.outcome}, and has not been repeated"
        found = [f"{each.check}: {each.measured}" for each in earlier.symptoms]
        yield Notice(WARN, what, "; ".join([f"on {moment_text(earlier.moment)}", *found]))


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
