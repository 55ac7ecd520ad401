"""What the sources hold: steady values while a chain is timed, and awkward ones while it is checked."""

import functools
import math
import random

from .kernel import WARP
from .reference.formats import FORMATS
from .variant import Variant, bits, element

CHECKED_THREADS = 8 * WARP
#: Exact in every format, and such that no chain of divisions or roots leaves the normal numbers and its fast path.
_STEADY_REALS = (1.75, 1.25, 0.5)
#: A dividend that fills its word, and a divisor that fills half of it.
_STEADY_INTEGERS = (0x7654321F89ABCDEF, 0x00C3A5F1D2E4B697, 0x0F1E2D3C4B5A6978)
#: Halfway between two whole numbers, two of bf16, and two of f16 and tf32.
_TIES = (0.5, 1.5, 2.5, 1 + 2**-8, 1 + 2**-11)


def _packed(type_: str, parts: list[int]) -> int:
    return sum(part << at * bits(element(type_)[0]) for at, part in enumerate(parts))


def _steady(type_: str, position: int) -> int:
    part, count = element(type_)
    if part == "pred":
        return 1
    if part in FORMATS:
        return _packed(type_, [FORMATS[part].bits(_STEADY_REALS[position % 3])] * count)
    return _packed(type_, [_STEADY_INTEGERS[position % 3] >> 64 - bits(part) | 3] * count)


def _awkward(type_: str, chance: random.Random) -> int:
    width = bits(type_)
    kind = chance.randrange(4)
    if kind == 0:
        return chance.getrandbits(width)
    if type_ in FORMATS:
        to = FORMATS[type_]
        edges = (0.0, 1.0, *_TIES, to.least_normal, to.least_normal / 4, to.largest, math.inf, math.nan)
        size = (chance.choice(edges), chance.uniform(0, 2), 2 ** chance.uniform(-8, 8))[kind - 1]
        return to.bits(chance.choice((size, -size))) % (1 << width)
    top = 1 << width - 1
    edge = chance.choice((0, 1, -1, top, top - 1, 31, 32, 64))
    # Small numbers serve as shifts and as places of bits.
    return (edge, chance.randrange(36), chance.getrandbits(chance.randint(1, width)))[kind - 1] % (1 << width)


@functools.cache
def _column(type_: str, position: int) -> list[int]:
    chance = random.Random(f"{type_} {position}")
    part, count = element(type_)
    if part == "pred":
        # Votes need warps that agree.
        return [chance.getrandbits(1) for _ in range(CHECKED_THREADS - 2 * WARP)] + [0] * WARP + [1] * WARP
    column = [_packed(type_, [_awkward(part, chance) for _ in range(count)]) for _ in range(CHECKED_THREADS)]
    if position:
        # Comparisons need operands that are equal.
        column[7::8] = _column(type_, 0)[7::8]
    return column


def _lawful(variant: Variant, lanes: list[list[int]]) -> list[list[int]]:
    """Keeps the operands that may not hold just anything within their range."""
    registers = sum(not isinstance(operand, str) for operand in variant.operands[-2:])
    if variant.opcode in ("bfe", "bfi") and registers:
        # The place and length of the field, up to a little past the widest word.
        return [[*lane[:-registers], *(each % 72 for each in lane[-registers:])] for lane in lanes]
    if variant.free_sources != variant.sources:
        return [[*lane[:-1], 0xFFFFFFFF] for lane in lanes]
    return lanes


def steady(variant: Variant) -> list[int]:
    return _lawful(variant, [[_steady(source.type, at) for at, source in enumerate(variant.sources)]])[0]


def awkward(variant: Variant) -> list[list[int]]:
    """Each thread's sources. The first thread has the steady ones."""
    columns = [_column(source.type, at) for at, source in enumerate(variant.sources)]
    return [steady(variant), *_lawful(variant, [list(lane) for lane in zip(*columns, strict=True)])[1:]]
