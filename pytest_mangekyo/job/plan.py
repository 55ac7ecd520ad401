"""What is sent to the device's process."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

#: Buffers travel in parts of at most this size, which is also the size of the staging buffer.
TRANSFER_BYTES = 16 << 20
#: A long copy is cut between blocks of this size, as a dispatch is between its groups.
COPY_BLOCK_BYTES = 1 << 20
TOPOLOGIES = ("triangles", "triangle_strip", "lines", "line_strip", "points")
COMPARISONS = ("never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always")
FACTORS = (
    *("zero", "one", "src_color", "one_minus_src_color", "dst_color", "one_minus_dst_color"),
    *("src_alpha", "one_minus_src_alpha", "dst_alpha", "one_minus_dst_alpha"),
    *("constant_color", "one_minus_constant_color", "constant_alpha", "one_minus_constant_alpha", "src_alpha_saturate"),
)
BLEND_OPERATIONS = ("add", "subtract", "reverse_subtract", "min", "max")
STENCIL_ACTIONS = ("keep", "zero", "replace", "increment", "decrement", "invert", "increment_wrap", "decrement_wrap")
#: The formats of `gpu.image`.
IMAGE_DTYPES = {
    "uint8": "R8G8B8A8_UNORM",
    "float16": "R16G16B16A16_SFLOAT",
    "float32": "R32G32B32A32_SFLOAT",
    "uint32": "R32G32B32A32_UINT",
}

Triple = tuple[int, int, int]
BindingKind = Literal[
    "storage", "uniform", "image", "texture", "combined", "sampler", "texels", "storage_texels", "attachment"
]


@dataclass(frozen=True)
class BufferSpec:
    id: int
    #: For a frame debugger.
    name: str
    nbytes: int
    on_host: bool = False
    #: Whether a shader reaches it by its address.
    is_addressed: bool = False


@dataclass(frozen=True)
class Geometry:
    #: 1d, 2d, 3d or buffer. A cube is six layers of 2d.
    shape: str
    size: Triple
    layers: int = 1
    levels: int = 1
    samples: int = 1

    def level(self, number: int) -> Triple:
        width, height, depth = (max(1, length >> number) for length in self.size)
        return width, height, depth

    @property
    def can_be_cube(self) -> bool:
        return self.shape == "2d" and self.size[0] == self.size[1] and self.layers % 6 == 0 and self.samples == 1


@dataclass(frozen=True)
class ImageSpec:
    """Its bytes are each level's layers of rows, without padding, and then the same for a stencil."""

    id: int
    name: str
    nbytes: int
    geometry: Geometry
    #: A key of FORMATS.
    format: str
    is_storage: bool = False


Resource = BufferSpec | ImageSpec


class Launch(NamedTuple):
    """What CUDA is told beside a kernel's code. Places are in the dispatch's `push`, as its bindings' numbers are."""

    block: Triple
    shared_bytes: int
    parameters: tuple[int, ...]
    #: The symbol, place and size of each variable in constant memory.
    variables: tuple[tuple[str, int, int], ...]
    #: By the place of a pointer that a count follows, the bytes of what is counted.
    counted: tuple[tuple[int, int], ...]
    #: The resources that it may write.
    written: tuple[int, ...]


@dataclass(frozen=True)
class Program:
    code: bytes
    entry: str
    #: Specialization constants as (SpecId, bytes).
    constants: tuple[tuple[int, bytes], ...]
    #: Cooperative matrices may be used only in subgroups that have all their threads.
    full_subgroups: bool = False
    #: A size that the device must be told to keep to.
    subgroup_size: int | None = None
    #: The code that this was made from, if it runs one piece of a larger grid.
    unsplit: bytes | None = None
    #: WGSL and PTX are text, in UTF-8.
    language: Literal["SPIR-V", "WGSL", "PTX"] = "SPIR-V"
    launch: Launch | None = None


class Link(NamedTuple):
    """A token that stands for an address, and the place that it means."""

    token: int
    buffer: int
    offset: int


def exchanged(memory: bytes, numbers: Iterable[tuple[int, int]]) -> bytes:
    """Puts the second of each pair of 64-bit numbers where the first is.

    Only at whole words: a card's addresses may be mostly zeros, and so look like the bytes around a small number.
    """
    changed = bytearray(memory)
    for old, new in numbers:
        at = -1
        while (at := memory.find(old.to_bytes(8, "little"), at + 1)) >= 0:
            if at % 4 == 0:
                changed[at : at + 8] = new.to_bytes(8, "little")
    return bytes(changed)


def addresses(links: Iterable[Link], address: Callable[[int], int]) -> list[tuple[int, int]]:
    return [(link.token, address(link.buffer) + link.offset) for link in links]


@dataclass(frozen=True)
class Sampler:
    """Made by `gpu.sampler`."""

    #: To magnify, to minify, and between mip levels.
    filters: tuple[str, str, str]
    wraps: tuple[str, str, str]
    anisotropy: float
    compare: str | None
    border: str
    for_integers: bool = False

    @property
    def is_linear(self) -> bool:
        return "linear" in self.filters


class View(NamedTuple):
    """A part of an image as a shader or a draw sees it, or the format of a buffer's texels."""

    format: str
    #: 1d, 2d, 3d or cube, and then _array if it has layers.
    shape: str = "2d"
    #: The first, and how many.
    levels: tuple[int, int] = (0, 1)
    layers: tuple[int, int] = (0, 1)
    #: Its number among the input attachments.
    attachment: int = 0


class Place(NamedTuple):
    buffer: int
    offset: int


@dataclass(frozen=True)
class Binding:
    set: int
    number: int
    kind: BindingKind
    resource: int
    offset: int
    size: int
    #: Its place in an array of descriptors.
    element: int = 0
    view: View | None = None
    sampler: Sampler | None = None


@dataclass(frozen=True)
class Dispatch:
    name: str
    program: Program
    bindings: tuple[Binding, ...]
    push: bytes
    groups: Triple
    #: Whether the groups may be spread over several submissions without the shader noticing.
    divisible: bool
    queue: str = "general"
    #: What its time is booked under.
    part: str = "compute"
    #: The addresses in `push`.
    links: tuple[Link, ...] = ()
    #: Where the device finds the counts of groups, in place of `groups`.
    indirect: Place | None = None


@dataclass(frozen=True)
class Copy:
    name: str
    source: int
    target: int
    nbytes: int
    queue: str
    divisible: bool = True
    part: str = "compute"
    #: Where it starts in the source and in the target.
    offsets: tuple[int, int] = (0, 0)

    @property
    def groups(self) -> Triple:
        return -(-self.nbytes // COPY_BLOCK_BYTES), 1, 1


@dataclass(frozen=True)
class Attribute:
    location: int
    place: Place
    stride: int
    format: str
    per_instance: bool


class Blend(NamedTuple):
    """The factors of the new value and of the old, and how the two products are joined."""

    colour: tuple[str, str, str]
    alpha: tuple[str, str, str]
    constant: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)


class Stencil(NamedTuple):
    compare: str
    reference: int
    #: What happens if the stencil test fails, if only the depth test does, and if both pass.
    actions: tuple[str, str, str]
    read_mask: int
    write_mask: int


class DepthTest(NamedTuple):
    #: None leaves depth untested and unwritten.
    compare: str | None = None
    writes: bool = False
    #: Constant, and by slope.
    bias: tuple[float, float] = (0.0, 0.0)
    #: For front faces and back faces.
    stencils: tuple[Stencil, Stencil] | None = None


class Raster(NamedTuple):
    cull: str = "none"
    front: str = "ccw"
    #: Left, top, width and height; for a viewport also the nearest and farthest depth.
    viewport: tuple[float, ...] | None = None
    scissor: tuple[int, ...] | None = None


class Attachment(NamedTuple):
    image: int
    view: View
    #: None draws over what it holds.
    clear: tuple[float, ...] | None
    blend: Blend | None = None
    #: False if the shader has no output for it.
    is_written: bool = True


@dataclass(frozen=True)
class Draw:
    name: str
    vertex: Program
    fragment: Program | None
    bindings: tuple[Binding, ...]
    push: bytes
    attributes: tuple[Attribute, ...]
    #: Where they are, and the bytes of one.
    indices: tuple[Place, int] | None
    vertices: int
    instances: int
    topology: str
    size: tuple[int, int]
    #: By location. None for one that the shader leaves out.
    colours: tuple[Attachment | None, ...]
    depth: Attachment | None
    #: Whether it may be drawn in bands of rows.
    divisible: bool
    depth_test: DepthTest = field(default_factory=DepthTest)
    raster: Raster = field(default_factory=Raster)
    samples: int = 1
    queue: str = "general"
    part: str = "render"
    links: tuple[Link, ...] = ()
    #: Where the device finds the counts of vertices and instances, and for how many draws.
    indirect: tuple[Place, int] | None = None

    @property
    def groups(self) -> Triple:
        return self.size[1], 1, 1


Step = Dispatch | Copy | Draw


class Piece(NamedTuple):
    """A box of one step's groups."""

    #: Its place among the frame's steps.
    step: int
    first: Triple
    extent: Triple
    #: Whether its time is booked apart from that of the piece before it.
    starts_lap: bool = False


def name_of(steps: Iterable[Step]) -> str:
    return " + ".join(dict.fromkeys(step.name for step in steps))
