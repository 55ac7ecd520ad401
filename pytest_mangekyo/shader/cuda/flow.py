"""Follows a kernel's parameters through its registers, to learn which it uses and what it does through each pointer."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ..access import Access
from .ptx import NAME

#: No address passes through floats or predicates, which are most of a long kernel.
_STATEMENT = re.compile(
    r"(?:^|[;{}:])\s*(?:@!?\S+\s+)?(?!setp|[\w.]+\.b?f(?:16|32|64)(?:x2)?\s[^;\[]*;)([a-z][\w.:]*)\s([^;]*)(?=;)"
)
_ADDRESS = re.compile(r"\[([^\]]*)\]")
_LOADS = ("ld.", "ldu.", "prefetch", "wmma.load")
_STORES = ("st.", "wmma.store")


class Flow:
    """Bytes are counted in a launch's arguments, where `places` puts each parameter and constant variable."""

    def __init__(self, bodies: Iterable[str], places: Mapping[str, range]) -> None:
        #: Bytes that are loaded, what is done at an address made of them, and whether it is lost sight of.
        self._loads: list[tuple[range, Access, bool]] = []
        for body in bodies:
            self._loads += _Function(body, places).loads()

    def reads(self, start: int, stop: int) -> bool:
        return any(span.start < stop and start < span.stop for span, _, _ in self._loads)

    def through(self, offset: int, *, is_constant: bool = False) -> Access:
        """A pointer that is stored or passed on is taken to be used as far as its type allows."""
        found, unseen = Access.NONE, Access.READ if is_constant else Access.BOTH
        for span, access, is_lost in self._loads:
            if offset in span:
                found |= access | unseen if is_lost else access
        return found


class _Function:
    def __init__(self, body: str, places: Mapping[str, range]) -> None:
        self._places = places
        self._into: dict[str, set[str]] = defaultdict(set)
        self._access: dict[str, Access] = defaultdict(lambda: Access.NONE)
        self._lost: set[str] = set()
        #: Registers, and the names of variables whose address is taken.
        self._origins: set[tuple[str, range]] = set()
        for opcode, operands in _STATEMENT.findall(body):
            if address := _ADDRESS.search(operands):
                self._note_access(opcode, operands, address)
            elif opcode.startswith("call"):
                self._lost.update(self._sources(operands))
            else:
                targets, _, sources = operands.partition("}" if operands.lstrip().startswith("{") else ",")
                self._join(self._sources(sources), NAME.findall(targets))

    def loads(self) -> Iterator[tuple[range, Access, bool]]:
        for origin, span in self._origins:
            reached, waiting = {origin}, [origin]
            while waiting:
                new = self._into[waiting.pop()] - reached
                reached |= new
                waiting += new
            access = Access.NONE
            for name in reached & self._access.keys():
                access |= self._access[name]
            # What is loaded through a variable's general address cannot be told from other data.
            is_general = origin in self._places and bool(access)
            yield span, access, is_general or not reached.isdisjoint(self._lost)

    def _sources(self, text: str) -> list[str]:
        names = NAME.findall(text)
        self._origins.update((name, self._places[name]) for name in names if name in self._places)
        return names

    def _join(self, sources: Iterable[str], targets: list[str]) -> None:
        for source in sources:
            self._into[source].update(targets)

    def _note_access(self, opcode: str, operands: str, address: re.Match[str]) -> None:
        before, after = NAME.findall(operands[: address.start()]), operands[address.end() :]
        if opcode.startswith("ld.") and re.search(r"\.(param|const)\b", opcode):
            name, _, offset = "".join(address[1].split()).partition("+")
            bits = re.search(r"(\d+)$", opcode)
            if name in self._places and bits and re.fullmatch(r"\d*", offset):
                start, size = self._places[name].start + int(offset or 0), int(bits[1]) // 8
                starts = range(start, start + size * len(before), size)
                self._origins.update((one, range(at, at + size)) for one, at in zip(before, starts, strict=True))
            else:
                self._join(self._sources(address[1]), before)
            return
        if opcode.startswith("cp.async"):
            uses = zip(_ADDRESS.findall(operands), (Access.WRITE, Access.READ), strict=False)
        else:
            way = Access.READ if opcode.startswith(_LOADS) else Access.WRITE if opcode.startswith(_STORES) else None
            uses = zip([address[1]], [way or Access.BOTH], strict=True)
            self._lost.update(self._sources(after))
        for text, access in uses:
            for name in self._sources(text):
                self._access[name] |= access
