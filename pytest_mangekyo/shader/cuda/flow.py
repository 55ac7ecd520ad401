"""Follows a kernel's parameters through its registers, to learn which it uses and what it does through each pointer."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ..access import Access
from .ptx import NAME, PtxKernel

#: No address passes through floats or predicates, which are most of a long kernel.
_STATEMENT = re.compile(
    r"(?:^|[;{}:])\s*(?:@\s*!?[\w$%]+\s+)?(?!setp|isspacep|[\w.]+\.b?f(?:16|32|64)(?:x2)?\s[^;\[]*;)"
    r"([a-z](?:[\w.]|::)*+)(?=[\s{\[(%])(?!\s*:)([^;]*)(?=;)"
)
_ADDRESS = re.compile(r"\[([^\]]*)\]")
_CALL = re.compile(r"\s*(?:\([^)]*\)\s*,)?\s*([\w$%]+)\s*(?:,\s*\(([^)]*)\))?")
#: Hints to the cache count as loads.
_LOADS = ("ld.", "ldu.", "prefetch", "wmma.load", "createpolicy", "applypriority", "cp.async.bulk.prefetch")
_STORES = ("st.", "wmma.store")
#: Stands for the source of each word of 8 bytes that comes from memory or from a call, and so may be any pointer.
_ANYWHERE = "?"


class PointerFlow:
    """Bytes are counted in a launch's arguments, where `places` puts each parameter and constant variable."""

    def __init__(self, functions: Mapping[str, tuple[list[str], str]], places: Mapping[str, range]) -> None:
        """`functions` has the parameters and the body of each."""
        followed: dict[str, _Function] = {}
        followed |= {name: _Function(own, body, places, followed) for name, (own, body) in functions.items()}
        #: Bytes that are loaded, what is done at an address made of them, and whether it is lost sight of.
        self._loads = [load for function in followed.values() for load in function.loads()]
        self._writes_anywhere = any(Access.WRITE in one.fate(_ANYWHERE, set())[0] for one in followed.values())

    def reads(self, start: int, stop: int) -> bool:
        return any(span.start < stop and start < span.stop for span, _, _ in self._loads)

    def through(self, offset: int, *, is_constant: bool = False) -> Access:
        """A pointer that is stored, returned or passed out of sight is taken to be read and written.

        One to const is only read, unless something is written through a pointer that may be it, after a cast.
        """
        found, unseen = Access.NONE, Access.READ if is_constant and not self._writes_anywhere else Access.BOTH
        for span, access, is_lost in self._loads:
            if offset in span:
                found |= access | unseen if is_lost else access
        return found


@functools.lru_cache(64)
def writes(kernel: PtxKernel, variable: str) -> bool:
    return Access.WRITE in PointerFlow(kernel.functions, {variable: range(1)}).through(0, is_constant=True)


class _Function:
    def __init__(
        self, parameters: list[str], body: str, places: Mapping[str, range], others: Mapping[str, "_Function"]
    ) -> None:
        self._parameters, self._places, self._others = parameters, places, others
        #: By register: the function that it is passed to, the number of the parameter, and its word of 8 bytes.
        self._passed: dict[str, set[tuple[str, int, int]]] = defaultdict(set)
        #: For the next call: the parameter, the word and the register.
        self._staged: list[tuple[str, int, str]] = []
        self._into: dict[str, set[str]] = defaultdict(set)
        self._access: dict[str, Access] = defaultdict(lambda: Access.NONE)
        self._lost: set[str] = set()
        #: Registers, and the names of variables whose address is taken.
        self._origins: set[tuple[str, range]] = set()
        for opcode, operands in _STATEMENT.findall(body):
            if address := _ADDRESS.search(operands):
                self._note_access(opcode, operands, address)
            elif opcode.startswith("call"):
                self._note_call(operands)
            else:
                targets, _, sources = operands.partition("}" if operands.lstrip().startswith("{") else ",")
                self._join(self._sources(sources), NAME.findall(targets))

        self._lost.update(register for _, _, register in self._staged)

    def loads(self) -> Iterator[tuple[range, Access, bool]]:
        for origin, span in self._origins:
            access, is_lost = self.fate(origin, set())
            # What is loaded through a variable's general address cannot be told from other data.
            yield span, access, is_lost or (origin in self._places and bool(access))

    def fate(self, origin: str, seen: set[tuple[str, int, int]]) -> tuple[Access, bool]:
        reached, waiting = {origin}, [origin]
        while waiting:
            new = self._into[waiting.pop()] - reached
            reached |= new
            waiting += new
        access, is_lost = Access.NONE, not reached.isdisjoint(self._lost)
        for name in reached & self._access.keys():
            access |= self._access[name]
        calls = {call for name in reached & self._passed.keys() for call in self._passed[name]} - seen
        seen |= calls
        for name, number, word in calls:
            callee = self._others.get(name)
            # Where a parameter's address is taken, its name is the source of a register.
            if not callee or number >= len(callee._parameters) or callee._into.get(callee._parameters[number]):
                is_lost = True
            else:
                further, is_lost_there = callee.fate(f"{callee._parameters[number]}+{word}", seen)
                access, is_lost = access | further, is_lost or is_lost_there
        return access, is_lost

    def _note_call(self, operands: str) -> None:
        call = _CALL.match(operands)
        given = NAME.findall(call[2] or "") if call else []
        for parameter, word, register in self._staged:
            if call and parameter in given:
                self._passed[register].add((call[1], given.index(parameter), word))
        self._staged = [one for one in self._staged if one[0] not in given]
        self._lost.update(self._sources(operands))

    def _sources(self, text: str) -> list[str]:
        names = NAME.findall(text)
        self._origins.update((name, self._places[name]) for name in names if name in self._places)
        return names

    def _join(self, sources: Iterable[str], targets: list[str]) -> None:
        for source in sources:
            self._into[source].update(targets)

    def _note_access(self, opcode: str, operands: str, address: re.Match[str]) -> None:
        before, after = NAME.findall(operands[: address.start()]), operands[address.end() :]
        name, _, offset = "".join(address[1].split()).partition("+")
        bits = re.search(r"(\d+)$", opcode) if re.fullmatch(r"\d*", offset) else None
        # Where each element of a vector lies.
        starts = itertools.count(int(offset or 0), size := int(bits[1]) // 8) if bits else None
        loaded = [_ANYWHERE] * opcode.endswith("64")
        if opcode.startswith("st.param") and starts:
            for element, at in zip(after.strip(", \t").split(","), starts, strict=False):
                self._staged += [(name, at // 8, register) for register in self._sources(element)]
            return
        if opcode.startswith("ld.") and re.search(r"\.(param|const)\b", opcode):
            if starts and name in self._places:
                places = (self._places[name].start + at for at in starts)
                self._origins.update((one, range(at, at + size)) for one, at in zip(before, places, strict=False))
            elif starts and name in self._parameters:
                for one, at in zip(before, starts, strict=False):
                    self._join([f"{name}+{at // 8}"], [one])
            else:
                self._join(self._sources(address[1]) + loaded, before)
            return
        self._join(loaded, before)
        if opcode.startswith("cp.async") and not opcode.startswith(_LOADS):
            uses = zip(_ADDRESS.findall(operands), (Access.WRITE, Access.READ), strict=False)
        else:
            way = Access.READ if opcode.startswith(_LOADS) else Access.WRITE if opcode.startswith(_STORES) else None
            uses = zip([address[1]], [way or Access.BOTH], strict=True)
            self._lost.update(self._sources(after))
        for text, access in uses:
            for name in self._sources(text):
                self._access[name] |= access
