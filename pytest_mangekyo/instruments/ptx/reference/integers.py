"""Integer arithmetic and bit operations. Results are cut to the destination's width afterwards."""

import operator
from functools import reduce

from .rules import Operation, clamped, integer, rule

LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
#: For each value of the selector's two low bits, the source bytes from the highest of the result to its lowest.
_PERMUTATIONS = {
    "f4e": ("3210", "4321", "5432", "6543"),
    "b4e": ("5670", "6701", "7012", "0123"),
    "rc8": ("0000", "1111", "2222", "3333"),
    "ecl": ("3210", "3211", "3222", "3333"),
    "ecr": ("0000", "1110", "2210", "3210"),
    "rc16": ("1010", "3232", "1010", "3232"),
}


def _saturated(op: Operation, number: int) -> int:
    return clamped(number, op.type) if "sat" in op else number


@rule("int", "add sub", "sat")
def _add(op: Operation, a: int, b: int) -> int:
    return _saturated(op, op.integer(a) + op.integer(b) * (1 if op.name == "add" else -1))


@rule("int", "mul mad mul24 mad24", "lo hi wide sat")
def _multiply(op: Operation, a: int, b: int, c: int = 0) -> int:
    width, high = (24, 16) if op.name.endswith("24") else (op.width, op.width)
    product = op.integer(a, width) * op.integer(b, width) >> high * ("hi" in op)
    return _saturated(op, product + op.integer(c, op.width * (1 + ("wide" in op))))


@rule("int", "div rem")
def _divide(op: Operation, a: int, b: int) -> int | None:
    a, b = op.integer(a), op.integer(b)
    if b == 0:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if quotient != op.integer(quotient):
        return None
    # The manual leaves a negative remainder to the machine, but CUDA C++ rests on it truncating.
    return quotient if op.name == "div" else a - quotient * b


@rule("int", "sad")
def _sad(op: Operation, a: int, b: int, c: int) -> int:
    return abs(op.integer(a) - op.integer(b)) + c


@rule("int", "abs neg not cnot")
def _unary(op: Operation, a: int) -> int:
    return {"abs": abs(op.integer(a)), "neg": -a, "not": ~a, "cnot": int(a == 0)}[op.name]


@rule("int float", "mov")
def _move(op: Operation, a: int) -> int:
    return a


@rule("int", "min max", "relu")
def _extreme(op: Operation, a: int, b: int) -> int:
    chosen = (min if op.name == "min" else max)(op.integer(a), op.integer(b))
    return max(chosen, 0) if "relu" in op else chosen


@rule("int", "dp4a dp2a", "lo hi")
def _dot(op: Operation, a: int, b: int, c: int) -> int:
    first, second = (type_.startswith("s") for type_ in op.types)
    width, b = (8, b) if op.name == "dp4a" else (16, b >> 16 * ("hi" in op))
    return c + sum(integer(a >> width * n, width, first) * integer(b >> 8 * n, 8, second) for n in range(32 // width))


@rule("int", "and or xor")
def _logic(op: Operation, a: int, b: int) -> int:
    return LOGIC[op.name](a, b)


@rule("int", "lop3")
def _table(op: Operation, a: int, b: int, c: int, table: int) -> int:
    rows = [row for row in range(8) if table >> row & 1]
    terms = ((a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) for row in rows)
    return reduce(operator.or_, terms, 0)


@rule("int", "shl shr")
def _shift(op: Operation, a: int, count: int) -> int:
    count = min(count, op.width)
    return a << count if op.name == "shl" else op.integer(a) >> count


def _limited(op: Operation, count: int) -> int:
    return min(count, 32) if "clamp" in op else count % 32


@rule("int", "shf", "l r wrap clamp")
def _funnel(op: Operation, low: int, high: int, count: int) -> int:
    both, count = high << 32 | low, _limited(op, count)
    return both << count >> 32 if "l" in op else both >> count


@rule("int", "popc clz brev")
def _count(op: Operation, a: int) -> int:
    digits = f"{a:0{op.width}b}"
    return {"popc": digits.count("1"), "clz": op.width - a.bit_length(), "brev": int(digits[::-1], 2)}[op.name]


@rule("int", "bfind", "shiftamt")
def _find(op: Operation, a: int) -> int:
    number = op.integer(a)
    place = max(number, ~number).bit_length() - 1
    return op.width - 1 - place if "shiftamt" in op and place >= 0 else place


@rule("int", "bfe")
def _extract(op: Operation, a: int, start: int, length: int) -> int | None:
    # Both "are restricted to the 8-bit value range".
    if max(start, length) > 255:
        return None
    return op.integer(op.integer(a) >> start, length) if length else 0


@rule("int", "bfi")
def _insert(op: Operation, field: int, into: int, start: int, length: int) -> int | None:
    if max(start, length) > 255:
        return None
    mask = (1 << length) - 1 << start
    return into & ~mask | field << start & mask


@rule("int", "bmsk", "wrap clamp")
def _mask(op: Operation, start: int, length: int) -> int:
    return (1 << _limited(op, length)) - 1 << _limited(op, start)


@rule("int", "szext", "wrap clamp")
def _extend(op: Operation, a: int, length: int) -> int:
    length = _limited(op, length)
    return op.integer(a, length) if length else 0


@rule("int", "prmt", " ".join(_PERMUTATIONS))
def _permute(op: Operation, a: int, b: int, selector: int) -> int:
    if mode := op.which(" ".join(_PERMUTATIONS)):
        selector = int(_PERMUTATIONS[mode][selector % 4], 16)
    source = (b << 32 | a).to_bytes(8, "little")
    picks = [selector >> 4 * place & 15 for place in range(4)]
    return int.from_bytes([255 * (source[pick - 8] >> 7) if pick & 8 else source[pick] for pick in picks], "little")
