"""Which devices a `--gpu` value means."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..backend import APIS, ROUTES, USUAL_API
from ..errors import MangekyoError
from ..info import DeviceInfo, card_id, listed_name
from ..units import size_text

KINDS = ("all", "hardware", "software")
_INDEX = re.compile(r"[-+]?[0-9]{1,2}")
_TRANSLATED_HINT = "add --gpu-translated to use a driver that translates Vulkan to another API"


class NoMatch(MangekyoError):
    pass


@dataclass(frozen=True)
class PairInfo(DeviceInfo):
    """Two devices, described as one for ids and records. It is software if either is."""

    members: tuple[DeviceInfo, ...] = ()


def pairs(devices: Sequence[DeviceInfo]) -> list[PairInfo]:
    """The better device of each comes first. Only Vulkan can share a frame."""
    return [_pair(*two) for two in itertools.combinations((each for each in devices if each.api == USUAL_API), 2)]


def _pair(first: DeviceInfo, second: DeviceInfo) -> PairInfo:
    joined: dict[str, Any] = {
        field: " + ".join(dict.fromkeys((getattr(first, field), getattr(second, field))))
        for field in ("driver", "driver_version")
    }
    both: dict[str, Any] = {
        "id": f"{first.id}+{second.id}",
        "name": " + ".join(map(listed_name, (first, second))),
        "_twin": 0,
        "kind": second.kind if second.software else first.kind,
        "translated": first.translated or second.translated,
        "features": first.features & second.features,
        "memory_bytes": min(first.memory_bytes, second.memory_bytes),
    }
    return PairInfo(**vars(first) | joined | both, members=(first, second))


def cards_of(devices: Sequence[DeviceInfo]) -> list[list[DeviceInfo]]:
    """Each card's devices, by the card's index."""
    return [[each for each in devices if card_id(each) == card] for card in dict.fromkeys(map(card_id, devices))]


def listing(devices: Sequence[DeviceInfo]) -> list[str]:
    """A line for each device, starting with its card's index."""
    width = max((len(device.id) for device in devices), default=0)
    indices = {device: index for index, card in enumerate(cards_of(devices)) for device in card}
    return [f"{indices[device]}  {device.id:<{width}}  {_description([device])}" for device in devices]


def card_listing(devices: Sequence[DeviceInfo]) -> list[str]:
    """A line for each card, with all its APIs."""
    width = max((len(card_id(device)) for device in devices), default=0)
    return [f"{at}  {card_id(card[0]):<{width}}  {_description(card)}" for at, card in enumerate(cards_of(devices))]


def _description(card: Sequence[DeviceInfo]) -> str:
    device = card[0]
    parts = [device.name, device.kind, f"{device.driver} {device.driver_version}".removeprefix("llvmpipe ")]
    parts += map(_api_text, card)
    if not device.software and device.memory_bytes:
        parts.append(size_text(device.memory_bytes))
    if device.translated:
        parts.append(f"translated by {device.translated}")
    return ", ".join(parts)


def _api_text(device: DeviceInfo) -> str:
    version = " {}.{}".format(*device.api_version) if any(device.api_version) else ""
    return (
        APIS.get(device.api, device.api.upper()) + version + (f" on {ROUTES[device._route]}" if device._route else "")
    )


def select(
    devices: Sequence[DeviceInfo], wanted: str | None, allow_translated: bool, apis: Collection[str] | None = None
) -> list[DeviceInfo]:
    """`devices` come best first. With no `wanted`, the best card is the choice; otherwise every term must match."""
    chosen: set[str] = set()
    for term in terms_of(wanted or "all") or [""]:
        on_any_api = _matches(devices, term)
        matches = [device for device in on_any_api if apis is None or device.api in (*apis, api_in(term))]
        usable = [device for device in matches if allow_translated or not device.translated]
        if not usable:
            problem = f"no device matches {term!r}"
            if matches:
                problem = f"only translated drivers match; {_TRANSLATED_HINT}"
            elif on_any_api and apis:
                which = f" that matches {term!r}" * (term != "all")
                problem = f"no device{which} has {' or '.join(APIS[api] for api in apis)}"
            raise NoMatch("\n  ".join([f"{problem}. The devices are:", *listing(devices)]))
        chosen.update(device.id for device in usable)
    selected = [device for device in devices if device.id in chosen]
    return selected if wanted else cards_of(selected)[0]


def terms_of(wanted: str) -> list[str]:
    return [term.strip().lower() for term in wanted.split(",") if term.strip()]


def api_in(term: str) -> str | None:
    """An id that ends in an API's name needs no --gpu-api."""
    return api if (api := term.rpartition("-")[2]) in APIS else None


def asks_for_software(devices: Sequence[DeviceInfo], wanted: str | None) -> bool:
    """By kind or by name. `all` and an index do not, since they fall to a software device when a card is gone."""
    terms = [term for term in terms_of(wanted or "") if term != "all" and not _INDEX.fullmatch(term)]
    return "software" in terms or any(device.software for term in terms for device in _matches(devices, term))


def _matches(devices: Sequence[DeviceInfo], term: str) -> list[DeviceInfo]:
    if term in KINDS:
        return [device for device in devices if term == "all" or device.software == (term == "software")]
    if term in APIS:
        return [device for device in devices if device.api == term]
    # A longer number is part of a name, such as 4090.
    if _INDEX.fullmatch(term):
        return [device for index, card in enumerate(cards_of(devices)) if index == int(term) for device in card]
    if exact := [device for device in devices if term in (device.id, card_id(device))]:
        return exact
    # Mesa's software driver goes by both names.
    part = _squeezed(term).replace("lavapipe", "llvmpipe")
    return [device for device in devices if part and (part in _squeezed(device.id) or part in _squeezed(device.name))]


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
