"""Gives each device one label and one colour, whichever kinds of file it appears in."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..measure.record import ScoreRecord
from .palette import LIGHT


class DeviceLabel(NamedTuple):
    label: str
    colour: int


def told_apart(devices: Iterable[DeviceLabel]) -> Iterator[DeviceLabel]:
    """For one chart: a device gives up its colour if another there has it, while any is free."""
    free = list(range(len(LIGHT)))
    for device in devices:
        colour = device.colour if device.colour in free or not free else free[0]
        free = [each for each in free if each != colour]
        yield DeviceLabel(device.label, colour)


def devices_of(rows: Sequence[ScoreRecord]) -> dict[str, DeviceLabel]:
    """By place. An id stands in where one name is several cards'."""
    newest = {row.place: row for row in rows}
    names = Counter(name for name, _ in {(row.device_name, row.key.device) for row in newest.values()})

    def label(row: ScoreRecord) -> str:
        name = row.key.device if names[row.device_name] > 1 else row.device_name
        return f"{name or 'Python'} on {row.host}" if row.host and row.place != row.key.device else name or "Python"

    # Those with the longest histories share the most charts, and get the colours that differ the most.
    counts = Counter(row.place for row in rows)
    return {place: DeviceLabel(label(newest[place]), colour) for colour, (place, _) in enumerate(counts.most_common())}
