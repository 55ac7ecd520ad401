"""What every back end says when memory runs out."""

from ..errors import GpuError
from ..info import DeviceInfo
from ..units import size_text


def out_of_memory(device: DeviceInfo, size: int, why: str, held: int, largest: int) -> GpuError:
    return GpuError(
        f"out of memory: a buffer of {size_text(size)} is {why}. The device has {size_text(device.memory_bytes)}, "
        f"of which this test holds {size_text(held)}, and one allocation may have {size_text(largest)}."
    )
