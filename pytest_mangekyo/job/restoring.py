"""Puts earlier contents back into resources. It is sent to the device's process."""

from dataclasses import dataclass

from .plan import Copy


@dataclass(frozen=True)
class Restore:
    copies: tuple[Copy, ...] = ()
    #: What cannot be copied on the device, by id: its bytes, or None for zeros.
    uploads: tuple[tuple[int, bytes | None], ...] = ()

    def __add__(self, other: "Restore") -> "Restore":
        return Restore(self.copies + other.copies, self.uploads + other.uploads)
