"""What a CUDA card offers, in the words that jobs are checked in."""

from collections.abc import Iterator
from functools import partial

from ...info import DeviceInfo, Limits, MatrixShape, Offers
from .card import CudaCard
from .driver import attribute

#: By Vulkan's names, which tests ask for.
_FEATURES = frozenset(
    {
        *("shaderFloat16", "shaderFloat64", "shaderInt8", "shaderInt16", "shaderInt64"),
        *("storageBuffer8BitAccess", "storageBuffer16BitAccess", "bufferDeviceAddress"),
    }
)
#: Operands, sums, the depth of a tile, and the first architecture that has them.
_MATRICES = (
    ("float16", "float32", 16, 75),
    ("float16", "float16", 16, 75),
    ("int8", "int32", 32, 75),
    ("bfloat16", "float32", 16, 80),
    ("float8_e4m3", "float32", 32, 89),
)
_HOPPER = 90
#: CUDA has no such limits.
_ANY = 1 << 30


def described(card: CudaCard) -> DeviceInfo:
    limit, matrices = partial(attribute, card.ordinal), tuple(_matrices(card.architecture))
    groups, sizes = ([limit(f"MAX_{what}_DIM_{axis}") for axis in "XYZ"] for what in ("GRID", "BLOCK"))
    return DeviceInfo(
        api="cuda",
        name=card.name,
        kind="integrated" if card.is_integrated else "discrete",
        driver="NVIDIA",
        driver_version=card.release or "CUDA {}.{}".format(*card.cuda),
        api_version=(*card.cuda, 0),
        uuid=card.uuid,
        pci=card.pci,
        translated=None,
        memory_bytes=card.memory_bytes,
        subgroup_size=32,
        features=_FEATURES | {"cooperativeMatrix"} if matrices else _FEATURES,
        limits=Limits(
            groups=(groups[0], groups[1], groups[2]),
            group_size=(sizes[0], sizes[1], sizes[2]),
            group_threads=limit("MAX_THREADS_PER_BLOCK"),
            shared_bytes=limit("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            storage_bytes=card.memory_bytes,
            storage_alignment=1,
            storage_buffers=_ANY,
            uniform_bytes=limit("TOTAL_CONSTANT_MEMORY"),
            uniform_buffers=_ANY,
            push_bytes=4096,
            descriptor_sets=1,
            allocation_bytes=card.memory_bytes,
            image_side=0,
        ),
        matrices=matrices,
        _offers=Offers({"computeCapability": card.architecture}),
        _place=card.ordinal,
    )


def _matrices(architecture: int) -> Iterator[MatrixShape]:
    """A warp's mma.sync, and on Hopper the wgmma of four warps."""
    for operands, sums, depth, first in _MATRICES:
        if architecture >= first:
            yield MatrixShape(16, 8, depth, operands, sums)
        if architecture == _HOPPER:
            yield MatrixShape(64, 256, depth, operands, sums)
