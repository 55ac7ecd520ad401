"""Lines the records of results.json up with saved runs, which hold the same scores under a device's id."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from .rows import Row

#: results.json rounds a score to this.
_STORED_STEP = 0.001
#: A record has local time, which may not be ours.
_MOST_APART = timedelta(days=1)
_TO_SAVE_AGAIN = timedelta(minutes=1)


class Names:
    """What saved runs call the devices and the cases, where that is beyond doubt."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._keys: dict[tuple[str, str], str] = {}
        for row in rows:
            if not row.is_record:
                self._ids[row.device_name].add(row.device)
                self._keys[row.measure, row.device] = row.key

    def given_to(self, row: Row) -> Row:
        if not row.is_record or len(ids := self._ids[row.device_name]) != 1:
            return row
        (device,) = ids
        return replace(row, device=device, key=self._keys.get((row.measure, device), f"{row.measure}/{device}"))


def _once(rows: Iterable[Row]) -> Iterator[Row]:
    """Files get copied, and --benchmark-json repeats the saved run a moment later."""
    newest: dict[tuple[object, ...], datetime] = {}
    for row in sorted(rows, key=lambda row: row.moment):
        identity = row.measure, row.place, row.host, row.score, row.times.mean
        # A record's figures are rounded, so only its time tells it from the next.
        is_repeat = identity in newest and row.moment - newest[identity] <= _TO_SAVE_AGAIN * (not row.is_record)
        newest[identity] = row.moment
        if not is_repeat:
            yield row


def _likeness(row: Row, steps_off: int = 0, days_off: int = 0) -> tuple[object, ...]:
    """What the two kinds of file spell alike, which the name of a test without a contract is not."""
    name, steps = re.sub(r" #\d+$", "", row.device_name), round(row.score / _STORED_STEP)
    return name, row.tier == "formal", row.unit, steps + steps_off, row.moment.toordinal() + days_off


def _repeats(rows: Sequence[Row]) -> set[Row]:
    """The records that a saved run has too. A steady card repeats its score to the digit, so each has only one."""
    records: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if row.is_record:
            records[_likeness(row)].append(row)
    found: set[Row] = set()
    for row in (row for row in rows if records and not row.is_record):
        distances = {
            record: (record.measure != row.measure, abs(steps), abs(record.moment - row.moment))
            for steps, days in itertools.product((-1, 0, 1), repeat=2)
            for record in records.get(_likeness(row, steps, days), ())
            if record not in found and abs(record.moment - row.moment) < _MOST_APART
        }
        if distances:
            found.add(min(distances, key=distances.__getitem__))
    return found


def merged(rows: Iterable[Row]) -> list[Row]:
    """Each score once, the oldest first."""
    distinct = list(_once(rows))
    names, repeats = Names(distinct), _repeats(distinct)
    return [names.given_to(row) for row in distinct if row not in repeats]
