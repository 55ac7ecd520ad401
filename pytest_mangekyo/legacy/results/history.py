"""Lets verdicts and reports read results.json.

Mangekyo's records, and those of our first release, have neither a score's id nor its key. They are matched with
saved runs by their names and figures.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ...history.saved import Formats, Unusable
from ...history.values import mapping
from ...measure.key import ScoreKey
from ...measure.record import ScoreRecord
from ...text import counted
from . import reader
from .decoding import from_entry
from .entry import Entry
from .store import usual_path

#: Such a record rounds its score to this.
_STORED_STEP = 0.001
#: A record has local time, which may not be ours.
_MOST_APART = timedelta(days=1)


class WithResultsJson(Formats):
    def usual_files(self) -> list[Path]:
        return [usual_path()]

    def of_records(self, data: bytes, source: str, problems: list[str]) -> list[ScoreRecord]:
        contents = reader.parse(data)
        scores = [score for entry in contents.records if (score := from_entry(entry, source))]
        if not scores and (contents.damage or contents.records):
            raise Unusable(
                f"it is damaged: {contents.damage}" if contents.damage else "none of its records has a score"
            )
        if contents.damage:
            problems.append(f"{source} is damaged: {contents.damage}. {counted(len(scores), 'record')} could be read")
        if blank := len(contents.records) - len(scores):
            problems.append(f"{source}: left out {counted(blank, 'record')} with neither a score nor a frame rate")
        return scores

    def of_row(
        self, row: Mapping[str, Any], moment: datetime, source: str, host: str, commit: str
    ) -> ScoreRecord | None:
        """A row that --results-import made holds its record."""
        extra = mapping(row.get("extra_info"))
        if "mangekyo" in extra or not {"fingerprint", "record"} <= extra.keys():
            return super().of_row(row, moment, source, host, commit)
        try:
            return from_entry(Entry._of(mapping(extra["record"])), source)
        except (TypeError, ValueError, OverflowError):
            return None

    def keyed_like(self, others: Iterable[ScoreRecord]) -> Callable[[ScoreRecord], ScoreRecord]:
        """By the device's name, where that is beyond doubt."""
        ids: dict[str, set[str]] = defaultdict(set)
        keys: dict[tuple[str, ...], ScoreKey] = {}
        for score in itertools.filterfalse(_has_no_key, others):
            ids[score.device_name].add(score.key.device)
            keys[*_what(score.key), score.key.device] = score.key

        def keyed(score: ScoreRecord) -> ScoreRecord:
            if not _has_no_key(score) or len(ids[score.device_name]) != 1:
                return score
            (device,), own = ids[score.device_name], score.key
            key = keys.get((*_what(own), device)) or replace(own, device=device, text=f"{own.measure}/{device}")
            return replace(score, key=replace(key, host=own.host))

        return keyed

    def without_repeats(self, scores: Sequence[ScoreRecord]) -> Sequence[ScoreRecord]:
        """A steady card repeats its score to the digit, so each row of a saved run stands for only one record."""
        records: dict[tuple[object, ...], list[ScoreRecord]] = defaultdict(list)
        for record in filter(_has_no_key, scores):
            records[_likeness(record)].append(record)
        found: set[ScoreRecord] = set()
        for row in (score for score in scores if records and not (score.id or score.from_results_json)):
            distances = {
                record: (record.key.measure != row.key.measure, abs(steps), abs(record.moment - row.moment))
                for steps, days in itertools.product((-1, 0, 1), repeat=2)
                for record in records.get(_likeness(row, steps, days), ())
                if record not in found and abs(record.moment - row.moment) < _MOST_APART
            }
            if distances:
                found.add(min(distances, key=distances.__getitem__))
        return [score for score in scores if score not in found]


def _has_no_key(score: ScoreRecord) -> bool:
    return score.from_results_json and not score.id


def _what(key: ScoreKey) -> tuple[str, ...]:
    """A record does not tell a test's parameters from a score's name."""
    return key.title, key.tier, key.case.replace("/", ",")


def _likeness(score: ScoreRecord, steps_off: int = 0, days_off: int = 0) -> tuple[object, ...]:
    name, steps = re.sub(r" #\d+$", "", score.device_name), round(score.score / _STORED_STEP)
    return name, score.key.tier == "formal", score.unit, steps + steps_off, score.moment.toordinal() + days_off
