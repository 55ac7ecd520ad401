"""Puts the scores of one card's APIs side by side, for the summary and the report."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..backend import APIS, ROUTES, USUAL_API
from ..measure.rates import is_latency
from ..measure.record import ScoreRecord
from ..measure.titles import tier_remark, titles_of
from ..units import number_text

#: By API and route, in the order of the columns.
_HEADS = {
    (api, route): f"{title} on {ROUTES[route]}" if route else title
    for api, title in APIS.items()
    for route in ("", *ROUTES)
}
#: So that a ratio has at most three digits.
_LEAST_NOISE = 0.01
_Way = tuple[str, str]


class Ratios(NamedTuple):
    heads: tuple[str, ...]
    rows: list[tuple[str, ...]]
    remark: str

    @property
    def apis(self) -> tuple[str, ...]:
        return self.heads[2:]


def ratios_of(scores: Iterable[ScoreRecord]) -> Ratios | None:
    """A row for each case that a card has on several APIs, from the best score of each."""
    cases: dict[tuple[str, str, str], dict[_Way, ScoreRecord]] = defaultdict(dict)
    for score in scores:
        # Scores from before there were other APIs name none.
        way = (score.api or USUAL_API, score.route)
        if way in _HEADS and not score.counts:
            card = score.key.device.removesuffix("".join(f"-{part}" for part in way[::-1] if part))
            best = cases[score.key.measure, "@".join(filter(None, (card, score.key.host))), score.unit]
            best[way] = max(best.get(way, score), score, key=_speed)
    compared = {case: best for case, best in cases.items() if len(best) > 1}
    ways = [way for way in _HEADS if any(way in best for best in compared.values())]
    keys = [next(iter(best.values())).key for best in compared.values()]
    titles, remark = titles_of(keys), f"Each ratio is a speed, against the score in its row. {tier_remark(keys)}"
    rows = [(titles[measure], card, *_cells(best, ways)) for (measure, card, _), best in compared.items()]
    return Ratios(("case", "card", *map(_HEADS.__getitem__, ways)), rows, remark.strip()) if rows else None


def _speed(score: ScoreRecord) -> float:
    return 1 / score.score if is_latency(score.unit) else score.score


def _cells(best: Mapping[_Way, ScoreRecord], ways: Iterable[_Way]) -> Iterator[str]:
    base = None
    for score in map(best.get, ways):
        if score is None:
            yield ""
            continue
        ratio = _speed(score) / _speed(base or score)
        noise = max(_LEAST_NOISE, math.hypot(score.noise or 0, (base or score).noise or 0))
        text = (f"{number_text(ratio, noise)}x" if ratio >= 1 else f"{ratio:#.2g}x") if base else score.score_text
        base = base or score
        yield text + " (review)" * bool(score.review)
