"""How two runs' outputs differ."""

from typing import NamedTuple

import numpy as np

from ..shader.probes.blanks import POISON_INTEGER
from ..text import counted
from .values import leaves


class Difference(NamedTuple):
    values: int
    first: tuple[int, ...]

    def text(self, name: str) -> str:
        place = f"{name}[{', '.join(map(str, self.first))}]"
        return place if self.values == 1 else f"{counted(self.values, 'value')} of {name}, from {place}"


def unequal(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each element. NaN equals NaN."""
    found = np.zeros(one.shape, bool)
    for a, b in zip(leaves(one), leaves(other), strict=True):
        found |= ((a != b) & ((a == a) | (b == b))).reshape(*one.shape, -1).any(axis=-1)
    return found


def newly_non_finite(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each element of `other`."""
    found = np.zeros(one.shape, bool)
    for a, b in zip(leaves(one), leaves(other), strict=True):
        found |= (np.isfinite(a) & ~np.isfinite(b)).reshape(*one.shape, -1).any(axis=-1)
    return found


def difference(marked: np.ndarray) -> Difference | None:
    first = np.unravel_index(marked.argmax(), marked.shape)
    return Difference(int(marked.sum()), tuple(map(int, first))) if marked.any() else None


def poisoned(array: np.ndarray, marked: np.ndarray) -> np.ndarray:
    copy = array.copy()
    for leaf in leaves(copy):
        leaf[marked] = np.inf if leaf.dtype.kind == "f" else POISON_INTEGER
    return copy
