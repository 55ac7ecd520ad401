"""Gives each device one label and one colour, whichever kinds of file it appears in."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..history.rows import Row
from .palette import LIGHT

#: results.json rounds a score to this.
_STORED_STEP = 0.001


class Device(NamedTuple):
    label: str
    colour: int


def _likeness(row: Row, steps_off: int = 0) -> tuple[object, ...]:
    """What the two kinds of file spell alike, which a CPU workload's name is not."""
    name = re.sub(r" #\d+$", "", row.device_name)
    return name, row.tier == "formal", row.unit, round(row.score / _STORED_STEP) + steps_off


def merged(rows: Sequence[Row]) -> Iterator[Row]:
    """A formal score is in a saved run and in results.json alike, and files get copied. Each counts once."""
    ids: dict[str, set[str]] = {}
    saved: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        if not row.is_record:
            ids.setdefault(row.device_name, set()).add(row.device)
            saved.setdefault(_likeness(row), []).append(row)
    seen = set()
    for row in rows:
        if row.is_record:
            alike = (each for near in (-1, 0, 1) for each in saved.get(_likeness(row, near), ()))
            # A record has local time, which may not be ours.
            if any(abs((each.moment - row.moment).total_seconds()) < 86_400 for each in alike):
                continue
            if len(known := ids.get(row.device_name, ())) == 1:
                row = replace(row, device=next(iter(known)))
        if (identity := (row.measure, row.place, row.host, row.moment, row.score)) not in seen:
            seen.add(identity)
            yield row


def told_apart(devices: Iterable[Device]) -> Iterator[Device]:
    """For one chart: a device gives up its colour if another there has it, while any is free."""
    free = list(range(len(LIGHT)))
    for device in devices:
        colour = device.colour if device.colour in free or not free else free[0]
        free = [each for each in free if each != colour]
        yield Device(device.label, colour)


def devices_of(rows: Sequence[Row]) -> dict[str, Device]:
    """By place. An id stands in where one name is several cards'."""
    newest = {row.place: row for row in rows}
    names = Counter(name for name, _ in {(row.device_name, row.device) for row in newest.values()})

    def label(row: Row) -> str:
        name = row.device if names[row.device_name] > 1 else row.device_name
        return f"{name} on {row.host}" if row.in_fleet else name or "Python"

    # Those with the longest histories share the most charts, and get the colours that differ the most.
    counts = Counter(row.place for row in rows)
    return {place: Device(label(newest[place]), colour) for colour, (place, _) in enumerate(counts.most_common())}
