"""gpu_benchmark's tab-separated records. A field that is not measured is left out, and the rest keep their order."""

import re
from collections.abc import Iterator, Sequence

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
    for index, device in enumerate(devices):
        vram = 0 if device.kind in ("software", "integrated") else device.memory_bytes >> 20
        # After Vulkan: DX12, DX11, OpenGL, DX11's level and compute, DX12's nodes. After software: Metal, GL compute.
        columns = ("GPU", index, listed_name(device), 1, *[0] * 6, int(device.software), 0, 0, vram)
        yield "\t".join(map(field, columns))


def in_bytes(count: float, unit: int) -> int:
    return round(count * unit)
