"""Random operands whose products every accumulator sums exactly, and those sums.

A step adds second @ right and then first @ right. `second` is minus `first`, but for one entry of 1 or -1 in each row.
So operands fill their type and differ from one multiply-add to the next, while the sums grow slowly with each step.
"""

from dataclasses import dataclass

import numpy as np

#: Teams take turns among this many sets of operands.
SETS = 8
#: For each accumulator: up to where it holds every integer, and the largest left and right operand.
_RANGES = {"fp32": (1 << 24, 120, 127), "fp16": (1 << 11, 5, 3), "int32": (1 << 30, 120, 127)}
#: It holds every integer only up to 16, and Hopper keeps 14 bits of its sums.
_FP8_RANGE = (1 << 13, 8, 8)
TYPE_NAMES = {"fp16": "float16", "bf16": "bfloat16", "int8": "int8", "fp32": "float32", "int32": "int32"}
TYPE_NAMES["fp8"] = "float8_e4m3"


@dataclass(frozen=True)
class Operands:
    #: By set, tile, first or second, row and depth.
    lefts: np.ndarray
    #: By set, tile, depth and column.
    rights: np.ndarray
    steps: int

    @property
    def sums(self) -> np.ndarray:
        """By set, left tile, right tile, row and column."""
        first, second = (np.einsum("sird,sjdc->sijrc", self.lefts[:, :, which], self.rights) for which in (0, 1))
        return (self.steps + 1) * first + self.steps * second

    @property
    def rounding(self) -> np.ndarray:
        """How far off each sum may be, if every addition loses the last place of a float32 of the largest partial sum.

        Vulkan leaves the precision of a matrix unit to the driver. Of 1,001 steps, about 5 fit into this.
        """
        lefts, rights = abs(self.lefts).max(axis=2), abs(self.rights)
        largest = np.einsum("sird,sjdc->sijrc", lefts, rights) + self.steps * rights.max(axis=2)[:, None, :, None]
        return (2 * self.steps + 1) * self.rights.shape[2] * largest * 2.0**-23


def operands(types: tuple[str, str], shape: tuple[int, ...], tiles: tuple[int, ...], most_steps: int) -> Operands:
    (rows, columns, depth), (down, across) = shape, tiles
    exact, left, right = _FP8_RANGE if types[0] == "fp8" else _RANGES[types[1]]
    random = np.random.default_rng(0)
    first = random.integers(-left, left + 1, (SETS, down, rows, depth))
    ones = np.eye(depth, dtype=int)[random.integers(0, depth, first.shape[:-1])] * random.choice([-1, 1], (rows, 1))
    rights = random.integers(-right, right + 1, (SETS, across, depth, columns))
    # No partial sum, in whatever order a device adds, may leave the exact range.
    steps = min(most_steps, exact // right - depth * (left + 1))
    return Operands(np.stack([first, ones - first], axis=2), rights, steps)


def as_type(values: np.ndarray, name: str) -> np.ndarray:
    if name == "bf16":
        # numpy lacks the type, which is the upper half of a float32.
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    if name == "fp8":
        # A sign, and a float32's exponent, less the difference of their biases, with its first three bits.
        magnitudes = (abs(values).astype(np.float32).view(np.uint32) >> 20) - (120 << 3)
        return np.where(values == 0, 0, magnitudes | (values < 0) << 7).astype(np.uint8)
    return values.astype(TYPE_NAMES[name])
