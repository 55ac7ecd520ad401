"""All that an API must offer. `tests/backends/` holds every back end to it.

What a method makes for an `owner` is destroyed when that closes. After a GpuError nothing is closed, since work
may still be running: the process is killed instead.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol, Self

from ..errors import Unsupported
from ..info import DeviceInfo
from ..job.plan import TRANSFER_BYTES, Piece, Resource, Step
from ..job.viewing import Sharing, Showing
from ..measure.clock import Reading
from .extras import Screen, SharedFrame
from .settings import Settings
from .watchdog import Watchdog

#: A buffer is cleared so many bytes at a time, which is short enough for a display watchdog on the slowest memory.
FILL_BYTES = 256 << 20


class Timer(NamedTuple):
    tick_seconds: float
    #: Timestamps wrap round after this many bits. 0 if there are none.
    bits: int


class Memory(Protocol):
    """Resources by their ids. Each call has taken effect when it returns, and moves at most TRANSFER_BYTES."""

    def add(self, resource: Resource) -> None:
        """Its contents are undefined until it is cleared or written."""

    def clear(self, resource: int) -> None:
        """To zeros, or a depth to the far plane."""

    def write(self, resource: int, offset: int, data: bytes | memoryview) -> None:
        """An image is written whole and in order, and takes effect with its last byte."""

    def read(self, resource: int, offset: int, nbytes: int) -> memoryview:
        """They last until the next call. An image is read in order from offset 0, and its samples are averaged."""

    def address(self, buffer: int) -> int:
        """Of one that `is_addressed`."""

    def free(self, resource: int) -> None: ...

    def free_bytes(self, on_host: bool) -> int: ...


def contents(memory: Memory, resource: int, nbytes: int) -> bytes:
    starts = range(0, nbytes, TRANSFER_BYTES)
    return b"".join(bytes(memory.read(resource, start, min(TRANSFER_BYTES, nbytes - start))) for start in starts)


class Submission(Protocol):
    """Recorded work. It runs after all that was submitted before, and may be submitted again once waited for."""

    def submit(self) -> None: ...

    def wait(self) -> Reading:
        """Through the watchdog."""


class Frame(Protocol):
    """A job's steps, bound to their pipelines and resources."""

    def record(self, owner: ExitStack, pieces: Sequence[Piece], *, timed: bool) -> Submission:
        """Each piece sees what those before it wrote. If `timed`, a timestamp goes at each end, and between laps."""


class Backend(Protocol):
    """One open device."""

    @staticmethod
    def devices(settings: Settings) -> list[DeviceInfo]:
        """At least one. Otherwise it raises Unsupported, which says what to install."""

    def __init__(self, wanted: DeviceInfo, settings: Settings, watchdog: Watchdog) -> None: ...

    @property
    def timer(self) -> Timer: ...

    @property
    def memory(self) -> Memory: ...

    def bind(self, owner: ExitStack, steps: Sequence[Step]) -> Frame: ...

    def check(self) -> None:
        """Raises a GpuError with what the API's validation has objected to since the last call."""

    def census(self) -> dict[str, int]:
        """How many "buffers" and "pipelines" it holds."""

    def release(self) -> None:
        """Frees all of those. It may keep a bounded few to use again, which the census leaves out."""

    def close(self) -> None: ...

    # An API may do without the rest.

    def open_screen(self, showing: Showing) -> Screen:
        raise Unsupported("this API cannot open a window")

    def objection_to(self, name: str, wgsl: str) -> str | None:
        """Why this source does not compile, if so."""
        raise Unsupported("this API compiles no WGSL")

    def flush_prints(self) -> None:
        """For an API whose own printf writes to this process's output."""

    def capture(self, stem: str, play: Callable[[], None]) -> str:
        """Records what `play` submits for a frame debugger, and returns the file's path, which starts with `stem`."""
        raise Unsupported("this API takes no captures")

    def share(self, owner: ExitStack, other: Self, sharing: Sharing, frames: Sequence[Frame]) -> SharedFrame:
        """`frames` are this device's and the other's."""
        raise Unsupported("this API cannot share a frame between two devices")
