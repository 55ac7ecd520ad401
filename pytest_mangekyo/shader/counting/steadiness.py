"""Whether a shader can take other branches when it runs again on the same input."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..spirv import Decoration, Module, Op
from .costs import TEXTURE_READS
from .flow import BasicBlock, Flow

_LOOKING = (Op.AtomicLoad, Op.AtomicExchange, Op.AtomicCompareExchange)
#: With an operand of 0 these only look too.
_IDLE_WITH_ZERO = (Op.AtomicIAdd, Op.AtomicISub, Op.AtomicOr, Op.AtomicXor, Op.AtomicUMax)
_VOLATILE_ACCESS = 1
#: How many operands after the result are ids, where literals follow that could equal one.
_IDS: dict[int, int] = {Op.Load: 1, Op.CompositeExtract: 1, Op.CompositeInsert: 2, Op.VectorShuffle: 2}


def may_vary(flow: Flow) -> bool:
    """Whether any branch hangs on memory that threads can write, on other threads, or on a clock."""
    places = (at for block in flow.live for at in block.span)
    sources = [at for at in places if _is_from_outside(flow, *flow.module.instructions[at])]
    return _first_to_steer(flow, sources, flow.live) is not None


def waiting_at(flow: Flow) -> int | None:
    """The place of an instruction in a loop that looks at others' progress, and on which a branch in a loop hangs.

    How often such a loop turns is up to the scheduler, though two runs can agree by chance.
    """
    module, repeated = flow.module, [block for block in flow.live if block in flow.repeated]
    looks = [at for block in repeated for at in block.span if _looks(module, *module.instructions[at])]
    return _first_to_steer(flow, looks, repeated)


def _first_to_steer(flow: Flow, places: Sequence[int], blocks: Sequence[BasicBlock]) -> int | None:
    """Of the instructions at `places`, one whose value reaches a branch of the `blocks`."""
    uses = defaultdict(list)
    for source, target in _dependences(flow) if places else ():
        uses[source].append(target)
    conditions = {flow.code(block)[-1].words[0] for block in blocks if len(block.targets) > 1}
    seen: set[int] = set()
    for at in places:
        # A load's result, or the pointer that memory is copied from.
        waiting = [flow.module.instructions[at].words[1]]
        while waiting:
            if (value := waiting.pop()) in conditions:
                return at
            if value not in seen:
                seen.add(value)
                waiting += uses[value]
    return None


def _is_from_outside(flow: Flow, op: int, words: Sequence[int]) -> bool:
    if op in (Op.Load, Op.CopyMemory):
        return flow.memory_of(words[2 if op == Op.Load else 1]) in ("storage", "shared")
    # All that is newer than SPIR-V 1.0's atomics counts, such as subgroup operations and clocks.
    is_new = op >= Op.AtomicLoad and op != Op.Phi
    return (is_new or op in TEXTURE_READS) and len(words) > 1 and words[0] in flow.declared


def _looks(module: Module, op: int, words: Sequence[int]) -> bool:
    if op != Op.Load:
        return op in _LOOKING or (op in _IDLE_WITH_ZERO and module.literal(words[5]) == 0)
    if len(words) > 3 and words[3] & _VOLATILE_ACCESS:
        return True
    root, indices = module.path(words[2])
    if root not in module.definitions or module.definitions[root].op != Op.Variable:
        return False
    member = module.literal(indices[0]) if indices else None
    owners: list[int | tuple[int, int]] = [root] if member is None else [root, (module.pointee(root), member)]
    return any(Decoration.Volatile in module.decorations[owner] for owner in owners)


def _dependences(flow: Flow) -> Iterator[tuple[int, int]]:
    """Pairs of ids of which the second may take its value from the first. A variable stands for all that it holds."""
    module, function = flow.module, 0
    parameters = defaultdict(list)
    for op, words in module.instructions:
        if op == Op.Function:
            function = words[1]
        elif op == Op.FunctionParameter:
            parameters[function].append(words[1])
    for block in flow.live:
        for op, words in filter(lambda each: each.op == Op.Phi or flow.is_executed(each), flow.code(block)):
            if op in (Op.Store, Op.CopyMemory):
                yield words[1], module.path(words[0])[0]
            elif op == Op.ReturnValue:
                yield words[0], block.function
            elif op == Op.FunctionCall:
                yield words[2], words[1]
                for argument, parameter in zip(words[3:], parameters[words[2]], strict=True):
                    yield argument, parameter
                    if flow.declared[flow.types[parameter]].op == Op.TypePointer:
                        yield parameter, module.path(argument)[0]
            elif len(words) > 2 and words[0] in flow.declared:
                operands = words[4:] if op == Op.ExtInst else words[2:][: _IDS.get(op)]
                yield from ((operand, words[1]) for operand in operands)
                # Such as modf, which also writes through its last operand.
                if op == Op.ExtInst and flow.memory_of(words[-1]):
                    yield words[1], module.path(words[-1])[0]
