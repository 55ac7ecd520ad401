"""The source line of each instruction, from OpLine or from NonSemantic.Shader.DebugInfo.100."""

from typing import NamedTuple

from ..khronos import DebugOp
from ..spirv import Module, Op, text
from .flow import Flow

_DEBUG_INFO = "NonSemantic.Shader.DebugInfo.100"


class Position(NamedTuple):
    #: As the compiler spells it.
    file: str
    line: int
    #: 0 where the compiler gives none.
    column: int


def source_strings(module: Module) -> dict[int, int]:
    """The OpStrings that name source files, by the id with which a line refers to each."""
    found = {words[0]: words[0] for words in module.every(Op.Line)}
    debug_sets = _debug_sets(module)
    sources = (w for w in module.every(Op.ExtInst) if w[2] in debug_sets and w[3] == DebugOp.DebugSource)
    return found | {words[1]: words[4] for words in sources}


def _debug_sets(module: Module) -> set[int]:
    return {words[0] for words in module.every(Op.ExtInstImport) if text(words[1:]) == _DEBUG_INFO}


def positions(flow: Flow) -> dict[int, Position]:
    """By place in the module, for the executed instructions that have one."""
    module = flow.module
    strings, debug_sets = {words[0]: text(words[1:]) for words in module.every(Op.String)}, _debug_sets(module)
    files = {number: strings[string] for number, string in source_strings(module).items()}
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
