"""Whether a shader reads or writes each of its resources. The proof of a score rests on this."""

import itertools
from collections import defaultdict
from enum import Flag

from .spirv import ACCESS_CHAINS, Module, Op, Storage


class Access(Flag):
    NONE = 0
    READ = 1
    WRITE = 2
    BOTH = READ | WRITE
    #: Nothing is left as it was, which only a copy or a clear can promise.
    WHOLE = 4
    REPLACE = WRITE | WHOLE


#: What these do to the operands at the given places. Any other mention, such as an atomic's, may do both.
_OPERANDS: dict[int, dict[int, Access]] = {
    Op.Load: {2: Access.READ},
    Op.Store: {0: Access.WRITE, 1: Access.BOTH},
    Op.CopyMemory: {0: Access.BOTH, 1: Access.READ},
    Op.AtomicLoad: {2: Access.READ},
    Op.ImageWrite: {0: Access.WRITE},
    Op.ImageRead: {2: Access.READ},
    **{op: {} for op in (*ACCESS_CHAINS, Op.ArrayLength, Op.ImageQuerySize, Op.Line)},
    # Their literals could equal an id.
    **{op: {} for op in (Op.CompositeExtract, Op.VectorShuffle)},
}


def accesses(module: Module) -> dict[int, Access]:
    """By variable, over all of the module's functions."""
    found: dict[int, Access] = defaultdict(lambda: Access.NONE)
    opaque = {words[1] for words in module.every(Op.Variable) if words[2] == Storage.UniformConstant}
    # Loading an image gives only a handle. What counts is what is then done with that.
    handles: dict[int, int] = {}
    for op, words in itertools.dropwhile(lambda instruction: instruction.op != Op.Function, module.instructions):
        if op == Op.Load and (variable := module.path(words[2])[0]) in opaque:
            handles[words[1]] = variable
            continue
        # ExtInst's fourth word is a literal too.
        unknown = dict.fromkeys(range(4 if op == Op.ExtInst else 0, len(words)), Access.BOTH)
        for place, access in _OPERANDS.get(op, unknown).items():
            found[handles.get(words[place]) or module.path(words[place])[0]] |= access
    return found
