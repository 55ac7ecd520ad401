"""Makes one history of scores from several files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from ..measure.key import ScoreKey
from ..measure.record import ScoreRecord

#: --benchmark-json repeats the saved run a moment later.
_TO_SAVE_AGAIN = timedelta(minutes=1)


def each_once(scores: Iterable[ScoreRecord]) -> list[ScoreRecord]:
    """The oldest first. Of two with one id, that of a saved run knows more than that of a results.json."""
    ordered = sorted(scores, key=lambda score: score.moment)
    fullest: dict[str, ScoreRecord] = {}
    for score in sorted(ordered, key=lambda score: score.from_results_json):
        fullest.setdefault(score.id, score)
    repeats = set(_repeats(score for score in ordered if not score.id))
    return [score for score in ordered if (fullest[score.id] is score if score.id else score not in repeats)]


def _repeats(scores: Iterable[ScoreRecord]) -> Iterator[ScoreRecord]:
    """Without ids, the same figures at the same time are one score."""
    newest: dict[tuple[object, ...], datetime] = {}
    for score in scores:
        figures = score.key.text, score.place, score.host, score.score, score.times.mean
        if figures in newest and score.moment - newest[figures] <= _TO_SAVE_AGAIN * (not score.from_results_json):
            yield score
        newest[figures] = score.moment


def without_file(key: ScoreKey) -> str:
    """What stays of a key's text wherever pytest starts."""
    return (key.text.removeprefix(key.file.rpartition("/")[0]).lstrip("/") if key.is_test else key.text).strip()


def of_one_history(saved: Sequence[ScoreRecord], key: ScoreKey) -> Sequence[ScoreRecord]:
    """Of scores that are alike but for the folder of their test, those of the test that `key` is of."""

    def is_same(other: ScoreKey) -> bool:
        if other.path and key.path:
            # A path from the root of the disk differs between checkouts.
            return other.path == key.path or (other.text == key.text and any(map(_is_absolute, (other, key))))
        # The first release saved no path, only the end of one.
        return other.text == key.text or f"/{key.path or other.path}".endswith(f"/{(other if key.path else key).file}")

    if not key.is_test:
        return saved
    if exact := [score for score in saved if score.key.text == key.text]:
        saved = [score for score in saved if score.key.path or score.key.text == key.text]
    return [score for score in saved if is_same(score.key)] or exact


def _is_absolute(key: ScoreKey) -> bool:
    return key.path.startswith("/") or key.path[1:3] == ":/"


def spelled_alike(scores: Sequence[ScoreRecord]) -> list[ScoreRecord]:
    """Gives the tests of one file the folder that the newest has in its title."""
    files = {score.key.path: score.key.file for score in scores if score.key.path}

    def respelled(score: ScoreRecord) -> ScoreRecord:
        key = score.key
        if not key.path or files[key.path] == key.file:
            return score
        title = files[key.path] + key.title.removeprefix(key.file)
        return replace(score, key=replace(key, title=title, workload=title))

    return list(map(respelled, scores))
