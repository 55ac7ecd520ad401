"""Finds out which devices of different APIs are one card, and names them after it."""

import itertools
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from ..info import DeviceInfo, card_id
from .naming import model, named


def by_card(vulkan: Sequence[DeviceInfo], others: Iterable[Sequence[DeviceInfo]]) -> list[DeviceInfo]:
    """`vulkan` are named, and each of the `others` is what one more API lists. Cards new to Vulkan come last."""
    cards = {device.id: [device] for device in vulkan}
    for listed in others:
        for route in dict.fromkeys(device._route for device in listed):
            free = [devices[0] for devices in cards.values()]
            for device in named(device for device in listed if device._route == route):
                if card := _card_of(device, free):
                    free.remove(card)
                    cards[card_id(card)].append(_on(card, device))
                else:
                    name = _unused(device.id, cards)
                    cards[name] = [_on(replace(device, id=name), device)]
    return [device for devices in cards.values() for device in devices]


def _unused(wanted: str, taken: Container[str]) -> str:
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def _card_of(device: DeviceInfo, cards: Sequence[DeviceInfo]) -> DeviceInfo | None:
    """Of those that it may be, the one that agrees in most. Twins that nothing tells apart are paired in order."""

    def agreement(card: DeviceInfo) -> tuple[bool, ...]:
        return (
            bool(device.pci) and device.pci == card.pci,
            bool(device.uuid) and device.uuid == card.uuid and not device.software,
            model(device) == model(card),
            _version(device) == _version(card),
            device.name == card.name,
        )

    def differs(card: DeviceInfo) -> bool:
        if device.software or card.software:
            # Each release of a software driver is a device of its own.
            return device.software != card.software or _version(device) != _version(card)
        if device.pci and card.pci:
            return device.pci != card.pci
        return bool(device.uuid and card.uuid) and device.uuid != card.uuid

    possible = [card for card in cards if any(agreement(card)[:3]) and not differs(card)]
    return max(possible, key=agreement, default=None)


def _version(device: DeviceInfo) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)+", device.driver_version)[:1]


def _on(card: DeviceInfo, device: DeviceInfo) -> DeviceInfo:
    """The lock and the sensors go by the address and the UUID, so those are the card's."""
    route = device._route or (device.translated if device.translated != card.translated else None) or ""
    return replace(
        device,
        id="-".join(filter(None, (card_id(card), route.lower(), device.api))),
        name=card.name,
        kind=card.kind,
        uuid=card.uuid,
        pci=card.pci,
        memory_bytes=card.memory_bytes or device.memory_bytes,
        _twin=card._twin,
        _chip=card._chip,
        _card=card_id(card),
        _reported=device._identity,
    )
