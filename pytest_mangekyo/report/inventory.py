"""What is known of each card, from its newest scores and its newest check."""

from collections.abc import Iterator, Sequence

from ..history.values import mapping, moment_text, positive, text
from ..measure.rates import rate_text
from ..text import counted
from ..units import size_text
from .cards import Card
from .checks import Checked
from .standings import Standing

_CHECKED = {"link": "link", "pci": "PCI address", "serial": "serial", "vbios": "VBIOS", "uuid": "UUID"}


def inventory_of(card: Card, standings: Sequence[Standing], checked: Checked | None) -> dict[str, str]:
    """`standings` are the card's own. What is not known is left out."""
    ordered = sorted(standings, key=lambda each: each.newest.moment)
    facts = {"id": card.id, "kind": card.kind, "chip": card.chip}
    drivers = {each.device: each.newest.driver_text for each in ordered}
    for device in sorted(drivers, key=lambda each: each.order):
        facts["runs with" if card.kind == "cpu" else f"{device.api} driver"] = drivers[device]
    sensed = [seen for each in ordered if (seen := each.newest.telemetry)]
    facts["link"] = next((seen.link for seen in reversed(sensed) if seen.link), "")
    for name, unit, values in (
        ("core clock", "MHz", [seen.core_mhz for seen in sensed]),
        ("memory clock", "MHz", [seen.memory_mhz for seen in sensed]),
        ("temperature", "°C", [seen.celsius for seen in sensed]),
        ("power", "W", [seen.watts for seen in sensed]),
    ):
        if known := sorted(filter(None, values)):
            facts[name] = f"{' to '.join(dict.fromkeys(f'{each:,.0f}' for each in (known[0], known[-1])))} {unit}"
    if checked:
        facts |= {name: value for name, value in _of_check(checked, has_driver=bool(drivers)) if value}
    days = dict.fromkeys(moment_text(pick(card.moments), "%Y-%m-%d") for pick in (min, max))
    facts["history"] = f"{counted(len(card.moments), 'run')}, {' to '.join(days)}"
    return {name: value for name, value in facts.items() if value}


def _of_check(checked: Checked, *, has_driver: bool) -> Iterator[tuple[str, str]]:
    saved = mapping(checked.saved.get("inventory"))
    yield "driver", text(saved.get("driver")) * (not has_driver)
    if memory := positive(saved.get("memory_bytes")):
        yield "memory", size_text(int(memory))
    if watts := positive(saved.get("power_limit_watts")):
        yield "power limit", f"{watts:,.0f} W"
    yield from ((name, text(saved.get(member))) for member, name in _CHECKED.items())
    scores = {text(name): mapping(score) for name, score in mapping(checked.saved.get("scores")).items()}
    known = {name: value for name, score in scores.items() if (value := positive(score.get("value")))}
    yield (
        "measured",
        "; ".join(f"{name} {rate_text('', known[name], text(scores[name].get('unit')))}" for name in known),
    )
