"""Which devices a `--gpu` value means."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..backend import APIS
from ..errors import MangekyoError
from ..info import DeviceInfo, listed_name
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
    """The better device of each comes first."""
    return [_pair(*two) for two in itertools.combinations(devices, 2)]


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


def listing(devices: Sequence[DeviceInfo]) -> list[str]:
    """A line for each device, starting with its index."""
    width = max((len(device.id) for device in devices), default=0)
    return [f"{index}  {device.id:<{width}}  {_description(device)}" for index, device in enumerate(devices)]


def _description(device: DeviceInfo) -> str:
    parts = [device.name, device.kind, f"{device.driver} {device.driver_version}".removeprefix("llvmpipe ")]
    parts.append("{} {}.{}".format(APIS.get(device.api, device.api.upper()), *device.api_version))
    if not device.software:
        parts.append(size_text(device.memory_bytes))
    if device.translated:
        parts.append(f"translated by {device.translated}")
    return ", ".join(parts)


def select(devices: Sequence[DeviceInfo], wanted: str | None, allow_translated: bool) -> list[DeviceInfo]:
    """`devices` come best first. With no `wanted`, that is the choice; otherwise every term must match."""
    chosen: set[str] = set()
    for term in terms_of(wanted or "all") or [""]:
        matches = _matches(devices, term)
        usable = [device for device in matches if allow_translated or not device.translated]
        if not usable:
            problem = f"only translated drivers match; {_TRANSLATED_HINT}" if matches else f"no device matches {term!r}"
            raise NoMatch("\n  ".join([f"{problem}. The devices are:", *listing(devices)]))
        chosen.update(device.id for device in usable)
    selected = [device for device in devices if device.id in chosen]
    return selected if wanted else selected[:1]


def terms_of(wanted: str) -> list[str]:
    return [term.strip().lower() for term in wanted.split(",") if term.strip()]


def asks_for_software(devices: Sequence[DeviceInfo], wanted: str | None) -> bool:
    """By kind or by name. `all` and an index do not, since they fall to a software device when a card is gone."""
    terms = [term for term in terms_of(wanted or "") if term != "all" and not _INDEX.fullmatch(term)]
    return "software" in terms or any(device.software for term in terms for device in _matches(devices, term))


def _matches(devices: Sequence[DeviceInfo], term: str) -> list[DeviceInfo]:
    if term in KINDS:
        return [device for device in devices if term == "all" or device.software == (term == "software")]
    # A longer number is part of a name, such as 4090.
    if _INDEX.fullmatch(term):
        return [device for index, device in enumerate(devices) if index == int(term)]
    if exact := [device for device in devices if device.id == term]:
        return exact
    # Mesa's software driver goes by both names.
    part = _squeezed(term).replace("lavapipe", "llvmpipe")
    return [device for device in devices if part and (part in _squeezed(device.id) or part in _squeezed(device.name))]


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
