"""What a report says, before it is a page or Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..history.saved import History
from ..history.values import moment_text
from ..measure.record import UNDATED
from ..text import counted
from .absence import absences
from .captures import Capture, captures_in
from .cards import Card, Cards
from .checks import checks_of
from .comparisons import ScoreTable, comparisons_of
from .curves import CurveLayout
from .grid import Grid, grid_of, last_endings, with_the_cpus
from .health import Health, headline, health_of
from .inventory import inventory_of
from .originals import Originals, originals_of
from .pictures import Gallery, gallery_of, hosts_by_folder
from .standings import standings_of

#: Each card has a verdict, but only so many have a column and scores.
_MOST_CARDS = 64
_PARTS = {
    True: ("Formal scores", "The newest of each device, measured to a versioned contract."),
    False: (
        "Previews",
        "The newest of each device: short, overridden or without a contract. None ranks with a formal score.",
    ),
}


@dataclass(frozen=True)
class Section:
    title: str
    remark: str
    comparisons: list[ScoreTable]


@dataclass(frozen=True)
class Report:
    verdict: str
    headline: str
    summary: str
    health: list[Health]
    grid: Grid | None
    inventory: dict[Card, dict[str, str]]
    #: A part without scores is left out.
    parts: list[Section]
    gallery: Gallery
    originals: Originals | None
    captures: list[Capture]
    problems: list[str]


def contents_of(
    history: History, artifacts: Sequence[Path], captures: Path | None = None, layout: CurveLayout | None = None
) -> Report:
    layout, problems, every = layout or CurveLayout(), list(history.problems), history.scores()
    scores = [score for score in every if not score.is_original]
    known = Cards(history.runs, scores)
    standings = standings_of(scores, known)
    endings = list(with_the_cpus(last_endings(history.runs, known), standings))
    checks = checks_of(history.runs, known)
    cards = known.labelled()
    health = health_of(cards, endings, standings, checks, absences(history.runs, known, cards))
    verdict, sentence = headline(health, bool(problems))
    summary = _summary(history, len(scores), len({each.device for each in standings}), len(every) - len(scores))

    cards = _shown(cards, health, problems)
    standings = [each for each in standings if each.device.card in cards]
    comparisons = list(comparisons_of(standings, layout))
    parts = [Section(*told, [each for each in comparisons if each.is_formal == kind]) for kind, told in _PARTS.items()]
    return Report(
        verdict=verdict,
        headline=sentence,
        summary=summary,
        health=health,
        grid=grid_of(cards, [*endings, *(each.ending for each in checks.values())], standings),
        inventory={
            card: inventory_of(card, [each for each in standings if each.device.card is card], checks.get(card))
            for card in cards
            if card.id
        },
        parts=[part for part in parts if part.comparisons],
        gallery=gallery_of(artifacts, hosts_by_folder(history.runs, known), cards, standings, problems),
        originals=originals_of((score for score in every if score.is_original), layout),
        captures=list(captures_in(captures, problems)) if captures else [],
        problems=problems,
    )


def _shown(cards: Sequence[Card], health: Sequence[Health], problems: list[str]) -> list[Card]:
    """In the order of their verdicts."""
    place = {each.card: at for at, each in enumerate(health)}
    troubled = {each.card for each in health if each.findings}
    kept = sorted(cards, key=lambda card: (card in troubled, card.last_run))[-_MOST_CARDS:]
    if len(kept) < len(cards):
        problems.append(
            f"the tests and scores of {counted(len(cards) - len(kept), 'card')}: a report has {_MOST_CARDS}"
        )
    return sorted(kept, key=lambda card: place.get(card, len(place)))


def _summary(history: History, scores: int, devices: int, originals: int) -> str:
    checks = sum(bool(run.check) for run in history.runs)
    found = [
        f"{counted(scores, 'score')} on {counted(devices, 'device')}" * bool(scores or not (checks or originals)),
        counted(checks, "check") * bool(checks),
        f"{counted(originals, 'record')} of the original" * bool(originals),
        f"from {counted(len({run.source for run in history.runs}), 'file')}",
    ]
    days = [moment_text(run.moment, "%Y-%m-%d") for run in history.runs if run.moment != UNDATED]
    return ", ".join(filter(None, [*found, " to ".join(dict.fromkeys(days[:1] + days[-1:]))]))
