"""What one run of an instruction adds to each count. docs/counting.md gives these rules in words."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from ..khronos import GlslOp, Scope
from ..layout import Types
from ..spirv import Instruction, Op
from .flow import Flow

#: A subgroup's invocations each do a part of a cooperative instruction.
Cost = dict[str, int | Fraction]

_ONE_FOR_EACH_COMPONENT = {
    *range(Op.SNegate, Op.MatrixTimesScalar + 1),
    *range(Op.ShiftRightLogical, Op.BitCount + 1),
    *(Op.OuterProduct, *range(Op.IAddCarry, Op.SMulExtended + 1)),
    *range(Op.GroupNonUniformIAdd, Op.GroupNonUniformBitwiseXor + 1),
}
_PRODUCTS = (Op.VectorTimesMatrix, Op.MatrixTimesVector, Op.MatrixTimesMatrix)
_INTEGER_DOTS = range(Op.SDot, Op.SUDotAccSat + 1)
#: For each component of the first operand. The rest of GLSL's functions count 1.
_FUNCTIONS: dict[int, int] = {
    **dict.fromkeys((GlslOp.Fma, GlslOp.Length, GlslOp.FClamp, GlslOp.UClamp, GlslOp.SClamp, GlslOp.NClamp), 2),
    **dict.fromkeys((GlslOp.FMix, GlslOp.Distance, GlslOp.Normalize, GlslOp.Cross), 3),
    GlslOp.Reflect: 4,
}
_ATOMICS = {*range(Op.AtomicLoad, Op.AtomicXor + 1), Op.AtomicFAddEXT, Op.AtomicFMinEXT, Op.AtomicFMaxEXT}
TEXTURE_READS = {
    *range(Op.ImageSampleImplicitLod, Op.ImageRead + 1),
    *range(Op.ImageSparseSampleImplicitLod, Op.ImageSparseDrefGather + 1),
    Op.ImageSparseRead,
}
_COOPERATIVE = (Op.TypeCooperativeMatrixKHR, Op.TypeCooperativeMatrixNV)
_POINTER_BYTES = 8


class Costs:
    def __init__(
        self, flow: Flow, constants: Mapping[int, int], subgroup_size: int, group_size: Callable[[], Sequence[int]]
    ) -> None:
        """`constants` holds the specialization values by SpecId, which sizes may depend on."""
        self._module, self._declared, self._type_of = flow.module, flow.declared, flow.types
        self._sizes = Types(flow.module, constants)
        self._subgroup_size, self._group_size = subgroup_size, group_size
        self._flow = flow

    def of(self, instruction: Instruction) -> Cost:
        return {"instructions": 1, **self._besides(*instruction)} if self._flow.is_executed(instruction) else {}

    def _besides(self, op: int, words: Sequence[int]) -> Cost:
        if count := self._operations(op, words):
            is_float = self._scalar(words[0]).op == Op.TypeFloat
            return {"arithmetic": count, "flops": count * is_float}
        if op in (Op.Load, Op.CooperativeMatrixLoadKHR, Op.CooperativeMatrixLoadNV, Op.CooperativeMatrixLoadTensorNV):
            return self._traffic(words[2], words[0], "bytes_loaded")
        if op in (
            Op.Store,
            Op.CooperativeMatrixStoreKHR,
            Op.CooperativeMatrixStoreNV,
            Op.CooperativeMatrixStoreTensorNV,
        ):
            return self._traffic(words[0], self._type_of.get(words[1], 0), "bytes_stored")
        if op == Op.CopyMemory:
            moved = self._declared[self._type_of[words[0]]].words[2]
            cost = self._traffic(words[0], moved, "bytes_stored")
            for name, nbytes in self._traffic(words[1], moved, "bytes_loaded").items():
                cost[name] = cost.get(name, 0) + nbytes
            return cost
        kinds = {
            "atomics": op in _ATOMICS,
            "barriers": op == Op.ControlBarrier,
            "texture_reads": op in TEXTURE_READS,
            "texture_writes": op == Op.ImageWrite,
        }
        return {name: 1 for name, applies in kinds.items() if applies}

    def _operations(self, op: int, words: Sequence[int]) -> int | Fraction:
        if op in _ONE_FOR_EACH_COMPONENT:
            return self._components(words[0])
        if op == Op.Dot:
            return 2 * self._components(self._type_of[words[2]]) - 1
        if op in _INTEGER_DOTS:
            # A scalar is four packed bytes.
            length = self._components(self._type_of[words[2]])
            return 2 * (4 if length == 1 else length) - (op < Op.SDotAccSat)
        if op in _PRODUCTS:
            depth = self._declared[self._type_of[words[2]]].words[2]
            return self._components(words[0]) * (2 * depth - 1)
        if op in (Op.CooperativeMatrixMulAddKHR, Op.CooperativeMatrixMulAddNV):
            depth = self._sizes.integer(self._declared[self._type_of[words[2]]].words[4])
            return 2 * depth * self._components(words[0])
        if op == Op.ExtInst and self._flow.sets[words[2]] == "GLSL.std.450":
            return _FUNCTIONS.get(words[3], 1) * self._components(self._type_of[words[4]])
        return 0

    def _components(self, type_id: int) -> int | Fraction:
        op, words = self._declared[type_id]
        if op in (Op.TypeVector, Op.TypeMatrix):
            return words[2] * self._components(words[1])
        if op in _COOPERATIVE:
            scope, rows, columns = map(self._sizes.integer, words[2:5])
            threads = self._subgroup_size if scope == Scope.Subgroup else math.prod(self._group_size())
            return Fraction(rows * columns, threads)
        # A sum with its carry, or the two halves of a product.
        return self._components(words[1]) if op == Op.TypeStruct else 1

    def _scalar(self, type_id: int) -> Instruction:
        found = self._declared[type_id]
        is_composite = found.op in (Op.TypeVector, Op.TypeMatrix, Op.TypeStruct, *_COOPERATIVE)
        return self._scalar(found.words[1]) if is_composite else found

    def _traffic(self, pointer: int, moved: int, direction: str) -> Cost:
        names = {"storage": direction, "shared": "shared_bytes", "uniform": "uniform_bytes"}
        memory = self._flow.memory_of(pointer)
        return {names[memory]: self._bytes(moved)} if memory in names else {}

    def _bytes(self, type_id: int) -> int | Fraction:
        """Without padding."""
        op, words = self._declared[type_id]
        if op == Op.TypeStruct:
            return sum(map(self._bytes, words[1:]))
        if op == Op.TypeArray:
            return self._sizes.integer(words[2]) * self._bytes(words[1])
        if op == Op.TypePointer:
            return _POINTER_BYTES
        scalar = self._scalar(type_id)
        return self._components(type_id) * (4 if scalar.op == Op.TypeBool else scalar.words[1] // 8)
