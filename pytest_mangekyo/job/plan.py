"""What is sent to the device's process."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

#: Buffers travel in parts of at most this size, which is also the size of the staging buffer.
TRANSFER_BYTES = 16 << 20
#: A long copy is cut between blocks of this size, as a dispatch is between its groups.
COPY_BLOCK_BYTES = 1 << 20
TOPOLOGIES = ("triangles", "triangle_strip", "lines", "line_strip", "points")
BLENDS = ("alpha", "add")
IMAGE_DTYPES = ("uint8", "float16", "float32", "uint32")

Triple = tuple[int, int, int]
BindingKind = Literal["storage", "uniform"]


@dataclass(frozen=True)
class BufferSpec:
    id: int
    #: For a frame debugger.
    name: str
    nbytes: int
    on_host: bool = False


@dataclass(frozen=True)
class ImageSpec:
    """Of four channels."""

    id: int
    name: str
    nbytes: int
    size: tuple[int, int]
    dtype: str


Resource = BufferSpec | ImageSpec


@dataclass(frozen=True)
class Program:
    code: bytes
    entry: str
    #: Specialization constants as (SpecId, bytes).
    constants: tuple[tuple[int, bytes], ...]
    #: Cooperative matrices may be used only in subgroups that have all their threads.
    full_subgroups: bool = False
    #: The code that this was made from, if it runs one piece of a larger grid.
    unsplit: bytes | None = None


@dataclass(frozen=True)
class Binding:
    set: int
    number: int
    kind: BindingKind
    resource: int
    offset: int
    size: int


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


@dataclass(frozen=True)
class Copy:
    name: str
    source: int
    target: int
    nbytes: int
    queue: str
    divisible: bool = True
    part: str = "compute"

    @property
    def groups(self) -> Triple:
        return -(-self.nbytes // COPY_BLOCK_BYTES), 1, 1


@dataclass(frozen=True)
class Attribute:
    location: int
    buffer: int
    #: Of its 32-bit numbers, as numpy has it: f, i or u.
    kind: str
    components: int
    per_instance: bool


@dataclass(frozen=True)
class Draw:
    name: str
    vertex: Program
    fragment: Program
    bindings: tuple[Binding, ...]
    push: bytes
    attributes: tuple[Attribute, ...]
    #: Their buffer, and the bytes of one.
    indices: tuple[int, int] | None
    vertices: int
    instances: int
    topology: str
    image: int
    size: tuple[int, int]
    dtype: str
    depth: bool
    blend: str | None
    #: None draws over what the image holds.
    clear: tuple[float, ...] | None
    #: Whether it may be drawn in bands of rows.
    divisible: bool
    queue: str = "general"
    part: str = "render"
    #: It clears the depth that other draws test, though it tests none itself.
    clears_depth: bool = False

    @property
    def has_depth(self) -> bool:
        return self.depth or self.clears_depth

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
