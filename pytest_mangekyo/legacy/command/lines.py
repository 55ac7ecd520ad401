"""gpu_benchmark's tab-separated records. A field that is not measured is left out, and the rest keep their order."""

import re
from collections.abc import Iterator, Sequence

from ...device.selection import cards_of
from ...info import DeviceInfo, listed_name
from ...text import printable

KIB, MIB = 1 << 10, 1 << 20


def field(value: object) -> str:
    """Text that can forge neither a field nor a line."""
    return printable(re.sub(r"[\t\r\n]", " ", str(value)))


def line(tag: str, **fields: object) -> str:
    """A flag is 0 or 1, a float has 3 decimals, and None is left out."""

    def text(value: object) -> str:
        return field(f"{value:.3f}" if isinstance(value, float) else int(value) if isinstance(value, bool) else value)

    return "\t".join([tag, *(f"{key}={text(value)}" for key, value in fields.items() if value is not None)])


def of_devices(devices: Sequence[DeviceInfo]) -> Iterator[str]:
    for index, card in enumerate(cards_of(devices)):
        device, has = card[0], {each._route or each.api for each in card}
        vulkan, dx12, opengl, metal = (int(name in has) for name in ("vulkan", "dx12", "opengl", "metal"))
        vram = 0 if device.kind in ("software", "integrated") else device.memory_bytes >> 20
        # The zeros are DX11, then DX11's level and compute, and DX12's nodes. The second OpenGL is its compute.
        apis = (vulkan, dx12, 0, opengl, 0, 0, 0, int(device.software), metal, opengl)
        columns = ("GPU", index, listed_name(device), *apis, vram)
        yield "\t".join(map(field, columns))


def in_bytes(count: float, unit: int) -> int:
    return round(count * unit)
