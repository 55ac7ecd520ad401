"""Where a frame looks. The centre is an exact fraction, so no movement loses a digit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

#: The longer side of a frame at zoom 1.
SPAN = 3.5
#: Deeper, a pixel's offset would be a subnormal float64, which devices may flush to zero.
DEEPEST_ZOOM = 1e300
WIDEST_ZOOM = 1e-3
LONGEST_SIDE = 4096
MOST_ITERATIONS = 1_000_000


def from_limbs(limbs: Iterable[float]) -> Fraction:
    return sum(map(Fraction, limbs), Fraction(0))


@dataclass(frozen=True)
class View:
    """Pixel (width / 2, height / 2) is the centre, and the imaginary part grows with the row."""

    real: Fraction
    imag: Fraction
    zoom: float
    width: int
    height: int
    max_iterations: int

    def __post_init__(self) -> None:
        if not WIDEST_ZOOM <= self.zoom <= DEEPEST_ZOOM:
            raise ValueError(
                f"the zoom must be from {WIDEST_ZOOM:g} to {DEEPEST_ZOOM:g}, the deepest that float64 "
                f"differences can hold, not {self.zoom:g}"
            )
        if not (1 <= self.width <= LONGEST_SIDE and 1 <= self.height <= LONGEST_SIDE):
            raise ValueError(f"a frame's sides must be from 1 to {LONGEST_SIDE}, not {self.width} x {self.height}")
        if not 1 <= self.max_iterations <= MOST_ITERATIONS:
            raise ValueError(f"the iterations must be from 1 to {MOST_ITERATIONS}, not {self.max_iterations}")

    @property
    def pixel(self) -> float:
        return SPAN / (max(self.width, self.height) * self.zoom)

    def point(self, x: Fraction | int, y: Fraction | int) -> tuple[Fraction, Fraction]:
        pixel = Fraction(self.pixel)
        return self.real + (x - Fraction(self.width, 2)) * pixel, self.imag + (y - Fraction(self.height, 2)) * pixel

    def panned(self, right: int, down: int) -> Self:
        pixel = Fraction(self.pixel)
        return replace(self, real=self.real + right * pixel, imag=self.imag + down * pixel)

    def zoomed(self, factor: float, x: int, y: int) -> Self:
        """Pixel (x, y) goes on showing the same point."""
        closer = replace(self, zoom=self.zoom * factor)
        (real, imag), (moved_real, moved_imag) = self.point(x, y), closer.point(x, y)
        return replace(closer, real=self.real + real - moved_real, imag=self.imag + imag - moved_imag)
