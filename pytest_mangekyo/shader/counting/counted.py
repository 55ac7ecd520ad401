"""One entry point of a shader, from its instrumented code to what its counters say."""

import functools
import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from ..reflect import reflect
from ..spirv import MODELS, Decoration, Module, Op, text
from . import counters
from .costs import Costs
from .flow import Flow
from .lines import Position, positions
from .steadiness import may_vary, waiting_at
from .tallies import Tally, Visits, probes_for, visits

#: These hold paths, which differ from one checkout to another.
_DEBUG_TEXT = (Op.String, Op.Source, Op.SourceContinued, Op.ModuleProcessed)

#: By file and line, and then by count. None stands for instructions without a line.
LineCosts = dict[tuple[str, int] | None, Counter[str]]


class CountedShader:
    def __init__(self, code: bytes, entry: str, stage: str) -> None:
        self._code, self._entry, self._stage = code, entry, stage
        module = Module(code)
        self.flow = Flow(module, self._entry_point(module)[1])
        self.probes = probes_for(self.flow)
        self.counter_bytes = counters.counter_bytes(len(self.probes))
        self.last_binding = max((own.get(Decoration.Binding, 0) for own in module.decorations.values()), default=0)
        self._instrumented: dict[tuple[bytes, int], bytes] = {}

    def instrumented(self, binding: int, piece: bytes | None = None) -> bytes:
        """A `piece` is this shader rebased. It has the same blocks, and what rebasing added to them is not counted."""
        if (key := (piece or self._code, binding)) not in self._instrumented:
            flow, probes = self.flow, self.probes
            if key[0] != self._code:
                flow = Flow(Module(key[0]), flow.entry.function)
                same = dict(zip(self.flow.blocks, flow.blocks, strict=True))
                probes = [Tally(same[block], target and same[target]) for block, target in probes]
            self._instrumented[key] = counters.instrumented(flow, self._entry_point(flow.module), probes, binding)
        return self._instrumented[key]

    def visits(self, memory: bytes) -> Visits:
        """From the contents of the counters' buffer."""
        return visits(self.flow, self.probes, counters.totals(memory, len(self.probes)))

    def costs(self, seen: Visits, constants: Mapping[int, int], subgroup_size: int) -> LineCosts:
        module = self.flow.module

        def group_size() -> tuple[int, ...]:
            return reflect(module, self._entry, constants, self._stage).group_size

        costs = Costs(self.flow, constants, subgroup_size, group_size)
        exact: dict[tuple[str, int] | None, dict[str, int | Fraction]] = defaultdict(lambda: defaultdict(int))
        for block in self.flow.live:
            for at in block.span if seen.blocks[block] else ():
                for name, cost in costs.of(module.instructions[at]).items():
                    exact[self.positions[at][:2] if at in self.positions else None][name] += cost * seen.blocks[block]
        return {line: Counter({name: round(count) for name, count in own.items()}) for line, own in exact.items()}

    @functools.cached_property
    def positions(self) -> dict[int, Position]:
        return positions(self.flow)

    @functools.cached_property
    def may_vary(self) -> bool:
        return may_vary(self.flow)

    @functools.cached_property
    def waits_at(self) -> int | None:
        return waiting_at(self.flow)

    @functools.cached_property
    def hash(self) -> str:
        module = self.flow.module
        code = module.encode((each for each in module.instructions if each.op not in _DEBUG_TEXT), module.bound)
        return hashlib.sha256(code).hexdigest()[:16]

    def _entry_point(self, module: Module) -> tuple[int, ...]:
        wanted = (MODELS[self._stage], self._entry)
        return next(words for words in module.every(Op.EntryPoint) if (words[0], text(words[2:])) == wanted)


counted_shader = functools.lru_cache(maxsize=128)(CountedShader)
