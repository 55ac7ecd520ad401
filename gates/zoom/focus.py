"""A double click that recentres: does the clicked patch end up in the middle?"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .camera import View

PATCH_RADIUS = 3


@dataclass(frozen=True)
class Focus:
    #: Pixels from the middle to where the patch fits best; None if the patch is flat and fits anywhere.
    error: float | None
    #: Sums of absolute differences: with the patch in the middle, and at its best fit.
    centred_difference: int = 0
    least_difference: int = 0

    def __str__(self) -> str:
        if self.error is None:
            return "a flat patch"
        return f"{self.error:.2f} px (difference {self.centred_difference} there, least {self.least_difference})"


def window(view: View, right: int, down: int, radius: int) -> tuple[range, range]:
    """Rows and columns round a pixel that is given from the middle."""
    row, column = view.height // 2 + down, view.width // 2 + right
    return range(row - radius, row + radius + 1), range(column - radius, column + radius + 1)


def measure(patch: np.ndarray, middle: np.ndarray) -> Focus:
    """`patch` is what was clicked, and `middle` the middle of the next frame, as far as the search reaches."""
    if patch.min() == patch.max():
        return Focus(None)
    differences = np.abs(sliding_window_view(middle.astype(np.int64), patch.shape) - patch).sum(axis=(2, 3))
    reach = len(differences) // 2
    # A straight edge fits equally well all along itself, which is no error.
    error = min(math.hypot(*shift) for shift in np.argwhere(differences == differences.min()) - reach)
    return Focus(error, int(differences[reach, reach]), int(differences.min()))


def overlap(before: np.ndarray, after: np.ndarray, right: int, down: int) -> tuple[np.ndarray, np.ndarray]:
    """The parts of two frames that show the same points, when the second is panned from the first."""

    def moved(frame: np.ndarray, x: int, y: int) -> np.ndarray:
        return frame[max(y, 0) : frame.shape[0] + min(y, 0), max(x, 0) : frame.shape[1] + min(x, 0)]

    return moved(before, right, down), moved(after, -right, -down)
