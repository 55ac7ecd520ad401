"""Which CUDA devices a `--gpu` value means. A card keeps the id, index and lock that it has under Vulkan."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...backend.cuda.card import CudaCard
from ...device.cards import by_card
from ...device.discovery import discover
from ...device.naming import named
from ...device.selection import select
from ...errors import GpuError, MangekyoError, Unsupported
from ...info import DeviceInfo, Limits, card_id
from ...process.child import Child, ChildLost

SERVICE = f"{__package__}.service:PtxService"
START_SECONDS = 60.0
#: Volta. Older machine code has another layout, and cannot be counted as ours is.
_OLDEST = 70


@dataclass(frozen=True)
class CudaDevice:
    card: CudaCard
    info: DeviceInfo

    @property
    def id(self) -> str:
        return self.info.id


def _has_bindings() -> bool:
    return bool(importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings"))


def _cards() -> list[CudaCard]:
    if not _has_bindings():
        raise Unsupported('cuda-bindings is not installed: pip install "pytest-mangekyo[cuda]"')
    child = Child(SERVICE)
    try:
        found: list[CudaCard] = child.call("cards", patience=START_SECONDS)
    except ChildLost as loss:
        raise GpuError(f"while listing the devices, the CUDA driver {loss}") from None
    finally:
        child.kill()
    if not (usable := [card for card in found if card.architecture >= _OLDEST]):
        raise Unsupported(f"NVIDIA's driver finds none of sm_{_OLDEST} or newer")
    return usable


def _described(card: CudaCard) -> DeviceInfo:
    return DeviceInfo(
        api="cuda",
        name=card.name,
        kind="integrated" if card.is_integrated else "discrete",
        driver="CUDA",
        driver_version=card.driver_version,
        api_version=(0, 0, 0),
        uuid=card.uuid,
        pci=card.pci,
        translated=None,
        memory_bytes=card.memory_bytes,
        subgroup_size=32,
        features=frozenset(),
        limits=Limits((0, 0, 0), (0, 0, 0), *[0] * 10),
        _place=card.ordinal,
    )


def among(cards: Sequence[CudaCard], vulkan: Sequence[DeviceInfo], wanted: str | None) -> list[CudaDevice]:
    """They are numbered and selected as under `--gpu-api cuda`, but go by their cards' ids."""
    by_place = {card.ordinal: card for card in cards}
    own = named(map(_described, cards))
    listed = by_card(vulkan, [own])
    placed = {each._place: each for each in listed if each.api == "cuda"}
    devices = {}
    for info in own:
        on_card = placed[info._place]
        info = replace(info, id=card_id(on_card), pci=on_card.pci, uuid=on_card.uuid)
        devices[info.id] = CudaDevice(by_place[info._place], info)
    if not wanted:
        return list(devices.values())[:1]
    selected = dict.fromkeys(map(card_id, select(listed, wanted, True)))
    if not (chosen := [devices[name] for name in selected if name in devices]):
        raise Unsupported(f"{wanted!r} selects none of {', '.join(devices)}")
    return chosen


def choose(wanted: str | None) -> list[CudaDevice]:
    """Raises Unsupported if that is none, NoMatch if `wanted` names no device at all, GpuError if CUDA is broken."""
    try:
        cards = _cards()
        try:
            vulkan = discover()
        except MangekyoError:
            vulkan = []
        return among(cards, vulkan, wanted)
    except Unsupported as absence:
        raise Unsupported(f"no CUDA device: {absence}") from None
