"""Proves which buffers a shader indexes by its own thread number and nothing else.

Such a buffer can be bound a window at a time. Whatever this analysis cannot follow counts as "no".
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from .spirv import ACCESS_CHAINS, BuiltIn, Module, Op, Storage

_DEEPEST_TRACE = 64


def _pointer_escapes(module: Module) -> Iterator[int]:
    """Operands through which a pointer could reach code that is not traced."""
    for op, words in module.instructions:
        if op in (Op.FunctionCall, Op.CopyObject, Op.Select, Op.Phi, Op.PtrAccessChain):
            yield from words[2:]
        elif op == Op.ExtInst:
            yield from words[4:]
        elif op == Op.CopyMemory:
            yield from words[:2]
        elif op in (Op.Store, Op.ReturnValue):
            yield words[0 if op == Op.ReturnValue else 1]


class Indexing:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._stores: dict[int, list[tuple[tuple[int, ...], int]]] = defaultdict(list)
        for pointer, value, *_ in module.every(Op.Store):
            root, indices = module.path(pointer)
            self._stores[root].append((indices, value))
        #: For each variable whose address is handed on, the least depth of indexing at which that happens.
        self._escapes: dict[int, int] = {}
        for operand in _pointer_escapes(module):
            root, indices = module.path(operand)
            self._escapes[root] = min(len(indices), self._escapes.get(root, len(indices)))

    @cached_property
    def has_branches(self) -> bool:
        """Without one, a shader has no way to keep surplus threads inside a buffer."""
        return any(
            op == Op.BranchConditional or (op == Op.Switch and len(words) > 2)
            for op, words in self._module.instructions
        )

    def escapes(self, variable: int) -> bool:
        return variable in self._escapes

    def is_per_thread(self, buffer: int) -> bool:
        """Whether the buffer, a block with one array in it, is used and only ever as `array[thread.x]`."""
        if self._escapes.get(buffer, 2) < 2:
            return False
        paths = [self._module.path(words[1]) for words in self._module.every(*ACCESS_CHAINS)]
        elements = [indices[1] for root, indices in paths if root == buffer and len(indices) > 1]
        return bool(elements) and all(self._is_thread_id(element, (0,)) for element in elements)

    def _is_thread_id(self, value: int, wanted: tuple[int, ...], depth: int = 0) -> bool:
        """Whether `value` is the global thread id: its x if `wanted` is (0,), or all of it if ()."""
        module = self._module
        if value not in module.definitions or depth > _DEEPEST_TRACE:
            return False
        op, words = module.definitions[value]
        if op in (Op.CopyObject, Op.Bitcast):
            return self._is_thread_id(words[2], wanted, depth + 1)
        if op == Op.CompositeExtract:
            return words[3:] == wanted and self._is_thread_id(words[2], (), depth + 1)
        if op != Op.Load:
            return False
        root, indices = module.path(words[2])
        components = tuple(map(module.literal, indices))
        if module.built_in(root) == BuiltIn.GlobalInvocationId:
            return components == wanted
        # Unoptimised compilers keep `uint i = id.x` in a variable, which must be assigned just once.
        variable = module.definitions.get(root)
        if variable is None or variable.op != Op.Variable or variable.words[2:] != (Storage.Function,):
            return False
        if self.escapes(root) or len(self._stores[root]) != 1:
            return False
        ((stored_at, stored),) = self._stores[root]
        if stored_at or components not in ((), wanted):
            return False
        return self._is_thread_id(stored, () if components else wanted, depth + 1)
