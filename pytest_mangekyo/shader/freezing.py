"""Turns specialization constants into plain ones, for the APIs that cannot set them."""

import math
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from ..errors import ShaderError
from .khronos import ExecutionMode
from .spirv import BuiltIn, Decoration, Instruction, Module, Op, group_size_words

INTEGER_OPS: dict[int, Callable[..., int]] = {
    Op.IAdd: lambda a, b: a + b,
    Op.ISub: lambda a, b: a - b,
    Op.IMul: lambda a, b: a * b,
    Op.UDiv: lambda a, b: a // b,
    Op.SDiv: lambda a, b: math.trunc(Fraction(a, b)),
    Op.ShiftLeftLogical: lambda a, b: a << b % 64,
    Op.ShiftRightLogical: operator.rshift,
    Op.ShiftRightArithmetic: operator.rshift,
    Op.UMod: operator.mod,
    Op.SMod: operator.mod,
    Op.SRem: lambda a, b: a - b * math.trunc(Fraction(a, b)),
    Op.SNegate: operator.neg,
    Op.Not: operator.invert,
    Op.LogicalNot: operator.not_,
    Op.Select: lambda condition, a, b: a if condition else b,
    **dict.fromkeys((Op.SConvert, Op.UConvert), int),
    **dict.fromkeys((Op.BitwiseAnd, Op.LogicalAnd), operator.and_),
    **dict.fromkeys((Op.BitwiseOr, Op.LogicalOr), operator.or_),
    **dict.fromkeys((Op.BitwiseXor, Op.LogicalNotEqual), operator.xor),
    **dict.fromkeys((Op.IEqual, Op.LogicalEqual), operator.eq),
    Op.INotEqual: operator.ne,
    **dict.fromkeys((Op.ULessThan, Op.SLessThan), operator.lt),
    **dict.fromkeys((Op.UGreaterThan, Op.SGreaterThan), operator.gt),
    **dict.fromkeys((Op.ULessThanEqual, Op.SLessThanEqual), operator.le),
    **dict.fromkeys((Op.UGreaterThanEqual, Op.SGreaterThanEqual), operator.ge),
}
#: An operation, not its operands' types, says whether their bits have a sign.
_SIGNED = (
    *(Op.SDiv, Op.SMod, Op.SRem, Op.SConvert, Op.ShiftRightArithmetic),
    *(Op.SLessThan, Op.SGreaterThan, Op.SLessThanEqual, Op.SGreaterThanEqual),
)
_FLOATS = {16: "<e", 32: "<f", 64: "<d"}
_SIZE_MODES = (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId)


def frozen(module: Module, constants: Mapping[int, bytes]) -> Module:
    """`constants` is by SpecId. All that is made of them is worked out, and a group's size becomes three numbers."""
    folder = _Folder(module, constants)
    for instruction in module.instructions:
        folder.take(instruction)
    instructions = []
    for op, words in folder.instructions:
        if op in (Op.ExecutionMode, Op.ExecutionModeId) and words[1] in _SIZE_MODES:
            sizes, are_ids = group_size_words(module, words[0])
            op, words = (
                Op.ExecutionMode,
                (words[0], ExecutionMode.LocalSize, *(map(folder.bits, sizes) if are_ids else sizes)),
            )
        is_spent = words[1:2] == (Decoration.SpecId,) or words[1:] == (Decoration.BuiltIn, BuiltIn.WorkgroupSize)
        if not (op == Op.Decorate and is_spent):
            instructions.append(Instruction(op, words))
    return Module(module.encode(instructions, folder.bound))


class _Folder:
    def __init__(self, module: Module, constants: Mapping[int, bytes]) -> None:
        self._module, self._given, self.bound = module, constants, module.bound
        self._known = dict(module.definitions)
        self.instructions: list[Instruction] = []

    def take(self, instruction: Instruction) -> None:
        op, words = instruction
        if op in (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
            given = self._given.get(self._module.decorations[words[1]].get(Decoration.SpecId, -1))
            self._declare(words[0], words[1], self.bits(words[1]) if given is None else int.from_bytes(given, "little"))
        elif op == Op.SpecConstantComposite:
            self._add(Op.ConstantComposite, *words)
        elif op == Op.SpecConstantOp:
            self._declare(words[0], words[1], self._folded(words[0], words[2], words[3:]))
        else:
            if op == Op.Undef:
                self._known[words[1]] = instruction
            self.instructions.append(instruction)

    def bits(self, constant: int) -> int:
        op, (type_id, _, *literal) = self._known[constant]
        number = sum(word << 32 * at for at, word in enumerate(literal)) + (
            op in (Op.ConstantTrue, Op.SpecConstantTrue)
        )
        return number % (1 << self._width(type_id))

    def _value(self, constant: int) -> Any:
        """A scalar's bits, or a list of values."""
        op, (type_id, _, *parts) = self._known[constant]
        if op == Op.ConstantComposite:
            return [self._value(part) for part in parts]
        return self._zero(type_id) if op in (Op.ConstantNull, Op.Undef) else self.bits(constant)

    def _zero(self, type_id: int) -> Any:
        return [self._zero(part) for part in self._parts(type_id)] or 0

    def _parts(self, type_id: int) -> Sequence[int]:
        op, words = self._known[type_id]
        if op in (Op.TypeVector, Op.TypeMatrix, Op.TypeArray):
            return [words[1]] * (self.bits(words[2]) if op == Op.TypeArray else words[2])
        return words[1:] if op == Op.TypeStruct else ()

    def _width(self, type_id: int) -> int:
        op, words = self._known[type_id]
        return 1 if op == Op.TypeBool else self._width(words[1]) if op == Op.TypeVector else words[1]

    def _folded(self, type_id: int, op: int, operands: Sequence[int]) -> Any:
        if op == Op.CompositeExtract:
            value = self._value(operands[0])
            for index in operands[1:]:
                value = value[index]
            return value
        if op == Op.CompositeInsert:
            return _inserted(self._value(operands[1]), operands[2:], self._value(operands[0]))
        if op == Op.VectorShuffle:
            both = self._value(operands[0]) + self._value(operands[1])
            return [both[index] if index < len(both) else 0 for index in operands[2:]]
        values = [self._value(operand) for operand in operands]
        if op == Op.Select and not isinstance(values[0], list):
            return values[1] if values[0] else values[2]
        widths = self._width(self._known[operands[0]].words[0]), self._width(type_id)
        if isinstance(values[0], list):
            return [_applied(op, parts, *widths) for parts in zip(*values, strict=True)]
        return _applied(op, values, *widths)

    def _declare(self, type_id: int, result: int, value: Any) -> int:
        kind, words = self._known[type_id]
        if isinstance(value, list):
            typed = zip(self._parts(type_id), value, strict=True)
            parts = [self._declare(own, self._new_id(), part) for own, part in typed]
            self._add(Op.ConstantComposite, type_id, result, *parts)
        elif kind == Op.TypeBool:
            self._add(Op.ConstantTrue if value else Op.ConstantFalse, type_id, result)
        else:
            width = words[1]
            # A narrow signed number fills its word with its sign.
            value = _signed(value % (1 << width), width) if kind == Op.TypeInt and words[2] else value % (1 << width)
            self._add(Op.Constant, type_id, result, *(value >> shift & 0xFFFFFFFF for shift in range(0, width, 32)))
        return result

    def _add(self, op: int, *words: int) -> None:
        self._known[words[1]] = Instruction(op, words)
        self.instructions.append(self._known[words[1]])

    def _new_id(self) -> int:
        self.bound += 1
        return self.bound - 1


def _applied(op: int, operands: Sequence[int], width: int, result_width: int) -> int:
    if op in (Op.FConvert, Op.QuantizeToF16):
        (real,) = struct.unpack(_FLOATS[width], operands[0].to_bytes(width // 8, "little"))
        real = _rounded(real, 16 if op == Op.QuantizeToF16 else result_width)
        return int.from_bytes(struct.pack(_FLOATS[result_width], real), "little")
    if op not in INTEGER_OPS:
        raise ShaderError(f"pytest-mangekyo cannot work out SPIR-V's operation {op} on specialization constants")
    try:
        return int(INTEGER_OPS[op](*(_signed(one, width) if op in _SIGNED else one for one in operands)))
    except (ZeroDivisionError, ValueError):
        # SPIR-V leaves the value open, and a shader may well guard its use.
        return 0


def _rounded(real: float, width: int) -> float:
    try:
        return struct.unpack(_FLOATS[width], struct.pack(_FLOATS[width], real))[0]
    except OverflowError:
        return real * float("inf")


def _signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


def _inserted(whole: Any, route: Sequence[int], part: Any) -> Any:
    if not route:
        return part
    return [_inserted(old, route[1:], part) if at == route[0] else old for at, old in enumerate(whole)]
