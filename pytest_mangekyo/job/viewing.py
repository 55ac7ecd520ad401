"""What the device's process is told about a window, a capture, or a frame that two devices share."""

from dataclasses import dataclass

#: In AFR each device then has a frame queued behind the one that it draws.
LEAST_FLIGHTS = {"afr": 4, "sfr": 1}
SHARING_MODES = tuple(LEAST_FLIGHTS)


@dataclass(frozen=True)
class Picture:
    """An image, or a buffer of RGBA rows that a compute pass writes."""

    buffer: int
    size: tuple[int, int]
    #: Of one channel.
    dtype: str


@dataclass(frozen=True)
class Showing:
    picture: Picture
    title: str
    vsync: bool
    flights: int


@dataclass(frozen=True)
class Capturing:
    #: The start of each file's path.
    stem: str
    #: From the start of the warm-up; None leaves it to the key.
    at_seconds: float | None


@dataclass(frozen=True)
class Sharing:
    mode: str
    #: The image that each device draws into.
    drawn: tuple[int, int]
    #: On the first device: where frames are put together, and where the one before the last is left.
    composed: Picture
    previous: int | None
    pixel_bytes: int

    def rows(self, seat: int, frame: int) -> range:
        """Those that a device draws of a frame."""
        height = self.composed.size[1]
        if self.mode == "afr":
            return range(height if frame % 2 == seat else 0)
        return range(seat * height // 2, (seat + 1) * height // 2)
