"""The source line of each instruction, from OpLine or from NonSemantic.Shader.DebugInfo.100."""

from typing import NamedTuple

from ..khronos import DebugOp
from ..spirv import Op, text
from .flow import Flow

_DEBUG_INFO = "NonSemantic.Shader.DebugInfo.100"


class Position(NamedTuple):
    #: As the compiler spells it.
    file: str
    line: int
    #: 0 where the compiler gives none.
    column: int


def positions(flow: Flow) -> dict[int, Position]:
    """By place in the module, for the executed instructions that have one."""
    module = flow.module
    files = {words[0]: text(words[1:]) for words in module.every(Op.String)}
    debug_sets = {number for number, name in flow.sets.items() if name == _DEBUG_INFO}
    for words in module.every(Op.ExtInst):
        if words[2] in debug_sets and words[3] == DebugOp.DebugSource:
            files[words[1]] = files[words[4]]
    found = {}
    current: Position | None = None
    for block in flow.blocks:
        if block.label is not None:
            current = None
        for at, instruction in zip(block.span, flow.code(block), strict=True):
            op, words = instruction
            debug_op = words[3] if op == Op.ExtInst and words[2] in debug_sets else None
            if op == Op.Line:
                current = Position(files[words[0]], *words[1:3])
            elif debug_op == DebugOp.DebugLine:
                current = Position(files[words[4]], module.literal(words[5]) or 0, module.literal(words[7]) or 0)
            elif op == Op.NoLine or debug_op == DebugOp.DebugNoLine:
                current = None
            elif current and current.line and flow.is_executed(instruction):
                found[at] = current
    return found
