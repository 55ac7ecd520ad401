"""Rewrites valid SPIR-V that naga, the translator in wgpu, refuses or misreads."""

from collections.abc import Collection, Mapping

from ...errors import GpuError, Unsupported
from ...shader.access import Access
from ...shader.khronos import Capability, GlslOp
from ...shader.probes.editor import Editor
from ...shader.spirv import ACCESS_CHAINS, BuiltIn, Decoration, Instruction, Module, Op, Storage, words_of
from ...shader.usage import result_and_ids, with_ids
from .coordinates import mend_coordinates
from .infinities import mend_infinities
from .matrices import with_plain_matrices
from .switches import mend_switches

_NOTES = (Op.Name, Op.MemberName, Op.Decorate, Op.MemberDecorate)
_OPAQUE = (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
#: naga forgets that these hold for NaN. Each is the negation of another.
_UNORDERED: dict[int, int] = {
    Op.FUnordNotEqual: Op.FOrdEqual,
    Op.FUnordLessThan: Op.FOrdGreaterThanEqual,
    Op.FUnordGreaterThan: Op.FOrdLessThanEqual,
    Op.FUnordLessThanEqual: Op.FOrdGreaterThan,
    Op.FUnordGreaterThanEqual: Op.FOrdLessThan,
}
#: Whether each takes its integers as signed, which naga decides by their types.
_SIGNS: dict[int, bool] = {
    **dict.fromkeys((Op.SDiv, Op.SRem, Op.SMod, Op.ShiftRightArithmetic, Op.SConvert, Op.ConvertSToF), True),
    **dict.fromkeys((Op.ShiftRightLogical, Op.UConvert, Op.ConvertUToF), False),
}
_BIT_FINDERS = (GlslOp.FindILsb, GlslOp.FindSMsb, GlslOp.FindUMsb)
#: vertices.py has done without these. The other stages of the same file declare them too.
_NEEDLESS = (
    Instruction(Op.Capability, (Capability.DrawParameters,)),
    Instruction(Op.Extension, words_of("SPV_KHR_shader_draw_parameters")),
)
#: naga's own errors for these name nothing.
_LACKED: dict[int, str] = {
    GlslOp.Modf: "modf",
    GlslOp.ModfStruct: "modf",
    GlslOp.Frexp: "frexp",
    GlslOp.FrexpStruct: "frexp",
}


def mended(module: Module) -> Module:
    """The module must be `alone`."""
    _check_lacks(module)
    kept = (one for one in module.instructions if one not in _NEEDLESS)
    editor = Editor(with_plain_matrices(Module(module.encode(kept, module.bound))))
    # naga panics if it needs one of these for a layer's coordinates, and the module has not declared it.
    for is_signed in (0, 1):
        editor.type(Op.TypeVector, editor.type(Op.TypeInt, 32, is_signed), 2)
    mend_coordinates(editor)
    editor.rewrite(_Mender(editor).replacement)
    mend_switches(editor)
    mend_infinities(editor)
    editor.rewrite(_Repeater(editor).replacement)
    return _without_idle_types(Module(editor.code()))


def _check_lacks(module: Module) -> None:
    if lack := next((_LACKED[words[3]] for words in module.every(Op.ExtInst) if words[3] in _LACKED), None):
        raise Unsupported(f"wgpu lacks {lack} in SPIR-V")
    if any(module.every(Op.ImageTexelPointer)):
        raise Unsupported("wgpu lacks atomics on images in SPIR-V")
    # naga loses that value, and may then end the process.
    found = {words[1] for words in module.every(Op.AtomicCompareExchange)}
    if found and any(found.intersection(result_and_ids(one)[1]) for one in module.instructions if one.op not in _NOTES):
        raise Unsupported("wgpu lacks the value that an atomic compare-and-swap returns, in all languages but WGSL")


def _without_idle_types(module: Module) -> Module:
    """naga also objects to those that nothing uses, such as an image's from before it got its format."""
    used, idle = set[int](), set()
    for op, words in reversed(module.instructions):
        if Op.TypeImage <= op <= Op.TypePointer and words[0] not in used:
            idle.add(words[0])
        elif op not in _NOTES:
            # The first word is the result's type, if there is one.
            ids = words[2:] if op == Op.TypePointer else result_and_ids(Instruction(op, words))[1]
            used.update(words[:1] if op > Op.TypeVoid else (), ids)
    kept = (
        one
        for one in module.instructions
        if not (one.op in _NOTES or Op.TypeImage <= one.op <= Op.TypePointer) or one.words[0] not in idle
    )
    return Module(module.encode(kept, module.bound))


class _Mender:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def replacement(self, instruction: Instruction) -> Instruction:
        editor, (op, words) = self._editor, instruction
        if op in (Op.LogicalAnd, Op.LogicalOr) and editor.types[words[0]].op == Op.TypeVector:
            first, second = words[2:]
            return Instruction(Op.Select, (*words[:3], *((second, first) if op == Op.LogicalAnd else (first, second))))
        if op == Op.GroupNonUniformElect:
            editor.require(Capability.GroupNonUniformBallot)
            own = built_in_value(editor, BuiltIn.SubgroupLocalInvocationId)
            lowest = editor.value(Op.GroupNonUniformBroadcastFirst, editor.uint, words[2], own)
            return Instruction(Op.IEqual, (*words[:2], own, lowest))
        if op == Op.ExtInst and words[3] in (GlslOp.PackDouble2x32, GlslOp.UnpackDouble2x32):
            return self._regrouped(words[0], words[1], words[4])
        if op == Op.Bitcast and self._shape(words[0]) != self._shape(editor.type_of[words[2]]):
            return self._regrouped(*words)
        if op == Op.ImageWrite and (count := self._shape(editor.type_of[words[2]])[0]) < 4:
            # naga takes only whole texels.
            own = editor.type_of[words[2]]
            scalar = editor.types[own].words[1] if count > 1 else own
            padding = [editor.constant(Op.ConstantNull, scalar)] * (4 - count)
            texel = editor.value(Op.CompositeConstruct, editor.type(Op.TypeVector, scalar, 4), words[2], *padding)
            return Instruction(op, (*words[:2], texel, *words[3:]))
        if op in (Op.ImageFetch, Op.ImageRead) and (count := self._shape(words[0])[0]) < 4:
            scalar = editor.types[words[0]].words[1] if count > 1 else words[0]
            texel = editor.value(op, editor.type(Op.TypeVector, scalar, 4), *words[2:])
            picked = (Op.VectorShuffle, texel, texel, *range(count)) if count > 1 else (Op.CompositeExtract, texel, 0)
            return Instruction(picked[0], (*words[:2], *picked[1:]))
        is_about_bits = op == Op.BitCount or (op == Op.ExtInst and words[3] in _BIT_FINDERS)
        if is_about_bits and (own := editor.type_of[words[-1]]) != words[0]:
            # naga gives the answer its operand's type.
            return Instruction(Op.Bitcast, (*words[:2], editor.value(op, own, *words[2:])))
        if op in _UNORDERED:
            return Instruction(Op.LogicalNot, (*words[:2], editor.value(_UNORDERED[op], words[0], *words[2:])))
        return self._with_signs(op, words[0], words[1], words[2:]) if op in _SIGNS else instruction

    def _with_signs(self, op: int, type_id: int, result: int, operands: tuple[int, ...]) -> Instruction:
        editor = self._editor

        def cast(value: int) -> int:
            own = editor.type_of[value]
            return (
                value if (wanted := self._signed(own, _SIGNS[op])) == own else editor.value(Op.Bitcast, wanted, value)
            )

        is_shift = op in (Op.ShiftRightArithmetic, Op.ShiftRightLogical)
        operands = (cast(operands[0]), *(operands[1:] if is_shift else map(cast, operands[1:])))
        own = self._signed(type_id, _SIGNS[op])
        value = self._floor_remainder(own, *operands) if op == Op.SMod else editor.value(op, own, *operands)
        return Instruction(Op.CopyObject if own == type_id else Op.Bitcast, (type_id, result, value))

    def _signed(self, type_id: int, is_signed: bool) -> int:
        op, words = self._editor.types[type_id]
        if op == Op.TypeVector:
            return self._editor.type(op, self._signed(words[1], is_signed), words[2])
        return self._editor.type(op, words[1], int(is_signed)) if op == Op.TypeInt else type_id

    def _floor_remainder(self, type_id: int, number: int, divisor: int) -> int:
        """naga would divide them as floats."""
        editor, count = self._editor, self._shape(type_id)[0]
        flags = editor.type(Op.TypeVector, editor.bool, count) if count > 1 else editor.bool
        zero, rest = editor.constant(Op.ConstantNull, type_id), editor.value(Op.SRem, type_id, number, divisor)
        differs = editor.value(Op.SLessThan, flags, editor.value(Op.BitwiseXor, type_id, rest, divisor), zero)
        moved = editor.value(Op.Select, type_id, differs, editor.value(Op.IAdd, type_id, rest, divisor), rest)
        return editor.value(Op.Select, type_id, editor.value(Op.IEqual, flags, rest, zero), rest, moved)

    def _shape(self, type_id: int) -> tuple[int, int]:
        """How many numbers, and of how many bits."""
        op, words = self._editor.types[type_id]
        return (words[2], self._editor.types[words[1]].words[1]) if op == Op.TypeVector else (1, words[1])

    def _regrouped(self, type_id: int, result: int, value: int) -> Instruction:
        """naga would cast each number by itself."""
        editor = self._editor
        shapes = self._shape(editor.type_of[value]), self._shape(type_id)
        if set(shapes) != {(1, 64), (2, 32)}:
            raise Unsupported("wgpu lacks a cast of {} numbers of {} bits to {} of {}".format(*shapes[0], *shapes[1]))
        editor.require(Capability.Int64)
        wide, pair = editor.type(Op.TypeInt, 64, 0), editor.type(Op.TypeVector, editor.uint, 2)
        if shapes[0] == (1, 64):
            low = editor.value(Op.Bitcast, wide, value)
            high = editor.value(Op.ShiftRightLogical, wide, low, editor.number(32))
            halves = [editor.value(Op.UConvert, editor.uint, half) for half in (low, high)]
            return Instruction(Op.Bitcast, (type_id, result, editor.value(Op.CompositeConstruct, pair, *halves)))
        both = editor.value(Op.Bitcast, pair, value)
        low, high = (
            editor.value(Op.UConvert, wide, editor.value(Op.CompositeExtract, editor.uint, both, at)) for at in (0, 1)
        )
        high = editor.value(Op.ShiftLeftLogical, wide, high, editor.number(32))
        return Instruction(Op.Bitcast, (type_id, result, editor.value(Op.BitwiseOr, wide, low, high)))


class _Repeater:
    """Each block makes its own pointers and images: naga hands values on in variables, which cannot hold those."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._made: dict[int, Instruction] = {}
        #: What stands for each of those in the present block.
        self._here: dict[int, int] = {}

    def replacement(self, instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.Label:
            self._here = {}
        result, ids = result_and_ids(instruction)
        if op != Op.Phi and not self._made.keys().isdisjoint(ids):
            instruction = with_ids(instruction, self._local)
        if op in ACCESS_CHAINS or (op == Op.Load and self._editor.types[words[0]].op in _OPAQUE):
            self._made[result], self._here[result] = Instruction(op, words), result
        return instruction

    def _local(self, value: int) -> int:
        if value in self._made and value not in self._here:
            op, (type_id, _, base, *rest) = self._made[value]
            self._here[value] = self._editor.value(op, type_id, self._local(base), *rest)
        return self._here.get(value, value)


def built_in_value(editor: Editor, wanted: int) -> int:
    """Loads an input of one uint, which is declared first if need be."""
    if not (variable := editor.built_in_input(wanted)):
        variable = editor.variable(Storage.Input, editor.uint)
        editor.decorate(variable, Decoration.BuiltIn, wanted)
        editor.list_in_entry_points(variable)
    return editor.as_uint(editor.value(Op.Load, editor.pointee(variable), variable))


def with_samplers_apart(module: Module, combined: Collection[int]) -> tuple[Module, dict[int, int]]:
    """Each of the `combined` variables becomes a texture. Also returns the sampler that each then has beside it."""
    if not combined:
        return module, {}
    editor = Editor(module)
    sampler = next((words[0] for words in module.every(Op.TypeSampler)), None) or editor.type(Op.TypeSampler)
    images = {variable: editor.types[editor.pointee(variable)].words[1] for variable in combined}
    samplers = {variable: editor.variable(Storage.UniformConstant, sampler) for variable in combined}
    editor.declarations = [one for one in editor.declarations if not (one.op == Op.Variable and one.words[1] in images)]
    for variable, image in images.items():
        pointer = editor.type(Op.TypePointer, Storage.UniformConstant, image)
        editor.declarations.append(Instruction(Op.Variable, (pointer, variable, Storage.UniformConstant)))
    #: By the type of a pointer to a combined one: its image's type.
    pointers = {module.definitions[variable].words[0]: image for variable, image in images.items()}

    def apart(own: int) -> list[int]:
        """The types of the parameters that take the place of one."""
        if own not in pointers:
            return [own]
        return [editor.type(Op.TypePointer, Storage.UniformConstant, part) for part in (sampler, pointers[own])]

    def replacement(instruction: Instruction) -> Instruction:
        op, words = instruction
        if op == Op.Function:
            types = (part for own in editor.types[words[3]].words[1:] for part in apart(own))
            return Instruction(op, (*words[:3], editor.type(Op.TypeFunction, *types)))
        if op == Op.FunctionParameter and words[0] in pointers:
            beside, texture = apart(words[0])
            images[words[1]], samplers[words[1]] = pointers[words[0]], editor.value(op, beside)
            return Instruction(op, (texture, words[1]))
        if op == Op.FunctionCall:
            given = (part for own in words[3:] for part in ((samplers[own], own) if own in images else (own,)))
            return Instruction(op, (*words[:3], *given))
        if op == Op.Load and words[2] in images:
            parts = editor.value(op, images[words[2]], words[2]), editor.value(op, sampler, samplers[words[2]])
            return Instruction(Op.SampledImage, (*words[:2], *parts))
        if not images.keys().isdisjoint(result_and_ids(instruction)[1]):
            raise GpuError("on WebGPU, pytest-mangekyo cannot follow a copy of a pointer to a combined image sampler")
        return instruction

    editor.rewrite(replacement)
    return Module(editor.code()), {variable: samplers[variable] for variable in combined}


def with_access(module: Module, accesses: Mapping[int, Access]) -> Module:
    """By variable, for storage buffers and images. WebGPU wants the shader to say just what its layout does."""
    marks = (Decoration.NonWritable, Decoration.NonReadable)
    kept = [
        Instruction(op, words)
        for op, words in module.instructions
        if not (op == Op.Decorate and words[1] in marks) and not (op == Op.MemberDecorate and words[2] in marks)
    ]
    editor = Editor(Module(module.encode(kept, module.bound)))
    for variable, access in accesses.items():
        if access != Access.BOTH:
            editor.decorate(variable, marks[access == Access.WRITE])
    return Module(editor.code())
