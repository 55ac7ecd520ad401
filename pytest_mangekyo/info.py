"""A device as plain data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

#: Every device has the first. The others are queues that can do no more than their names say.
QUEUES = ("general", "compute", "transfer")
#: A device's name, driver, driver version, UUID and address.
Identity = tuple[str, str, str, str, str | None]


@dataclass(frozen=True)
class Limits:
    groups: tuple[int, int, int]
    group_size: tuple[int, int, int]
    group_threads: int
    shared_bytes: int
    storage_bytes: int
    storage_alignment: int
    storage_buffers: int
    uniform_bytes: int
    uniform_buffers: int
    push_bytes: int
    descriptor_sets: int
    allocation_bytes: int
    image_side: int = 4096


@dataclass(frozen=True)
class Offers:
    """The rest of what jobs are checked against."""

    #: Limits by Vulkan's names. One that is left out is not checked.
    limits: Mapping[str, float] = field(default_factory=dict)
    #: By format: which of sample, filter, store, draw, blend, texels, storage_texels and vertex it can do.
    formats: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: By format, the counts of samples that an image of it can have.
    samples: Mapping[str, frozenset[int]] = field(default_factory=dict)
    #: By stage, the subgroup sizes that can be asked for.
    subgroup_sizes: Mapping[str, frozenset[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class MatrixShape:
    """A cooperative multiply-add that a subgroup can do: (rows x depth) times (depth x columns)."""

    rows: int
    columns: int
    depth: int
    #: Type names, as numpy spells them, or "bfloat16".
    operands: str
    accumulator: str


@dataclass(frozen=True)
class DeviceInfo:
    """What `gpu.info` holds."""

    #: "vulkan", "opengl", "webgpu" or "cuda"; for the processor's scores, "cpu".
    api: str
    name: str
    kind: str
    driver: str
    driver_version: str
    api_version: tuple[int, int, int]
    #: Blank where the API does not tell.
    uuid: str
    pci: str | None
    translated: str | None
    memory_bytes: int
    subgroup_size: int
    features: frozenset[str]
    limits: Limits
    queues: tuple[str, ...] = QUEUES[:1]
    matrices: tuple[MatrixShape, ...] = ()
    #: Tells apart devices that report the same identity, by their order of enumeration.
    _occurrence: int = 0
    id: str = ""
    #: Numbers the devices that share a name, from 1; 0 for one that does not.
    _twin: int = 0
    _offers: Offers = field(default_factory=Offers, compare=False, repr=False)
    #: Where its API lists it, for an API that must open a device to learn which it is.
    _place: int = 0
    #: "dx12" or "metal", for an API that reaches the card through one of those. It goes into the id.
    _route: str = ""
    #: For a device of another API than Vulkan: its card's id, and its identity before it took on that card's.
    _card: str = ""
    _reported: Identity | None = field(default=None, repr=False)
    #: Its maker's number and its own, as in "1002:1638".
    _chip: str = ""

    @property
    def software(self) -> bool:
        return self.kind == "software"

    @property
    def _identity(self) -> Identity:
        """No one field is enough: MoltenVK repeats UUIDs, and one card may have two drivers."""
        return self._reported or (self.name, self.driver, self.driver_version, self.uuid, self.pci)


def card_id(device: DeviceInfo) -> str:
    """The same for all of a card's APIs."""
    return device._card or device.id


def architecture_of(device: DeviceInfo) -> str:
    """What a CUDA card's kernels are compiled for. From Hopper on, the letter adds the chip's own instructions."""
    number = int(device._offers.limits.get("computeCapability", 0))
    return f"sm_{number}{'a' * (number >= 90)}" if number else ""


def chip_of(device: DeviceInfo) -> str | None:
    """What tells apart the GPUs that share a name with no model number in it, such as "AMD Radeon Graphics"."""
    is_generic = not device.software and not re.search(r"\d", re.sub(r"\([^()]*\)", "", device.name))
    return device._chip if is_generic and device._chip else None


def listed_name(device: DeviceInfo) -> str:
    return f"{device.name} #{device._twin}" if device._twin else device.name
