"""Which CUDA devices a `--gpu` value means. A card keeps the id, index and lock that it has under Vulkan."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...backend.cuda.card import CudaCard
from ...device.discovery import discover
from ...device.naming import named
from ...device.selection import select
from ...errors import GpuError, MangekyoError, Unsupported
from ...info import DeviceInfo, Limits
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
    )


def _is_same(one: DeviceInfo, other: DeviceInfo) -> bool:
    return one.uuid == other.uuid or (one.pci is not None and one.pci == other.pci)


def among(cards: Sequence[CudaCard], vulkan: Sequence[DeviceInfo], wanted: str | None) -> list[CudaDevice]:
    """Cards that Vulkan does not list are numbered after those that it does."""
    listed = list(vulkan)
    by_listed_id: dict[str, CudaDevice] = {}
    by_uuid = {card.uuid: card for card in cards}
    for info in named(map(_described, cards)):
        twins = [other for other in vulkan if _is_same(info, other)]
        if twins:
            device = CudaDevice(by_uuid[info.uuid], replace(info, id=twins[0].id, pci=twins[0].pci, uuid=twins[0].uuid))
        else:
            is_taken = any(other.id == info.id for other in listed)
            listed.append(replace(info, id=f"{info.id}-cuda") if is_taken else info)
            device = CudaDevice(by_uuid[info.uuid], listed[-1])
        by_listed_id |= {other.id: device for other in twins or listed[-1:]}
    if not wanted:
        return list(by_listed_id.values())[:1]
    chosen = [by_listed_id[info.id] for info in select(listed, wanted, True) if info.id in by_listed_id]
    if not chosen:
        raise Unsupported(f"{wanted!r} selects none of {', '.join(by_listed_id)}")
    return list(dict.fromkeys(chosen))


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
