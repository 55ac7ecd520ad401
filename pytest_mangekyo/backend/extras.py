"""What a back end hands out if it can show a window, or share a frame between two devices."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ..job.plan import Piece
from ..measure.conditions import Shown


class Screen(Protocol):
    """A window that shows a job's picture."""

    #: Shown in the title, after the frame rate.
    hint: str

    @property
    def is_closed(self) -> bool: ...

    @property
    def needs_care(self) -> bool:
        """Whether `recover` is due before the next frame."""

    def recover(self, while_hidden: Callable[[], None]) -> None:
        """Returns once the window can be drawn into, or is closed."""

    def poll(self) -> None:
        """Answers the desktop."""

    def take_capture_key(self) -> bool:
        """Whether that was pressed since the last call."""

    def present(self) -> None: ...

    def settle(self) -> None:
        """Waits until nothing is being presented."""

    def restart(self) -> None:
        """Forgets the frames shown, and what has happened to the window."""

    def close(self) -> Shown: ...


class Slot(Protocol):
    """One shared frame in flight."""

    def start(self) -> None:
        """Submits both devices' work."""

    def compose(self) -> None:
        """Waits for that, and starts to put their rows together on the first device."""

    def settle(self) -> None:
        """Waits for the composing."""

    def compose_into(self, image: int) -> None:
        """The same rows again, in another image."""


class SharedFrame(Protocol):
    def slot(self, rows: Sequence[range], submissions: Sequence[Sequence[Sequence[Piece]]]) -> Slot:
        """Each has an item for each device: the rows that it delivers, and the submissions that draw them."""
