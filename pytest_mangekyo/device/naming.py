"""Orders devices and gives each an id that survives driver upgrades."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..info import DeviceInfo

_BEST_FIRST = ("discrete", "integrated", "virtual", "other", "software")
#: Drivers that put the real card's name in brackets after their own.
_WRAPPED = re.compile(r"(?:Microsoft Direct3D12|Virtio-GPU (Venus)) \((.+)\)")


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))


def model(device: DeviceInfo) -> str:
    """The name without its brackets, which hold compiler versions, code names and trademarks."""
    name = device.name
    if wrapped := _WRAPPED.fullmatch(name):
        name = f"{wrapped[2]} {wrapped[1] or ''}"
    bare = _slug(re.sub(r"\([^()]*\)", " ", name)).removesuffix("-device") or "gpu"
    return f"{bare}-{_slug(device.translated)}" if device.translated else bare


def named(devices: Iterable[DeviceInfo]) -> list[DeviceInfo]:
    """The best device comes first."""
    # A second manifest for one driver lists a device twice. Without an address, twins may be real cards.
    distinct = [device for device in devices if not (device._occurrence and (device.software or device.pci))]
    distinct.sort(key=_rank)
    ids = [model(device) for device in distinct]
    marks: tuple[Callable[[DeviceInfo], str], ...] = (
        lambda device: _slug(f"pci {device.pci.removeprefix('0000:').removesuffix('.0')}") if device.pci else "",
        lambda device: _slug(device.driver),
        # A software driver makes its UUID from its version.
        lambda device: "" if device.software else device.uuid[:8],
    )
    for mark in marks:
        pairs = list(zip(ids, map(mark, distinct), strict=True))
        variants = Counter(name for name, _ in set(pairs))
        ids = [f"{name}-{suffix}" if suffix and variants[name] > 1 else name for name, suffix in pairs]
    twins = _numbered([device.name for device in distinct])
    return [
        replace(device, id=f"{name}-{number}" if number else name, _twin=twin)
        for device, name, number, twin in zip(distinct, ids, _numbered(ids), twins, strict=True)
    ]


def _numbered(names: list[str]) -> list[int]:
    """Which of its kind each name is, from 1; 0 if it is the only one."""
    return [names[: at + 1].count(name) if names.count(name) > 1 else 0 for at, name in enumerate(names)]


def _rank(device: DeviceInfo) -> tuple[Any, ...]:
    # Rounded, because twins differ by what the display has reserved; software memory is the host's.
    gibibytes = 0 if device.software else round(device.memory_bytes / (1 << 30))
    version = [int(number) for number in re.findall(r"\d+", device.driver_version)]
    kind = _BEST_FIRST.index(device.kind)
    return (
        kind,
        bool(device.translated),
        -gibibytes,
        model(device),
        device.pci or "",
        device.driver,
        version,
        device.uuid,
    )
