"""Finds a form of chain that the compiler leaves whole, by how much machine code each further link adds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...errors import MangekyoError
from . import kernel
from .chain import PERMUTE, Chain, Form, carried
from .cubin import instruction_counts
from .variant import Variant, element, is_float

#: In instructions a link. Merging links in pairs takes 0.5 away; the code around the loop differs by about 0.1.
_SLACK = 0.25
#: Each link rounds, so no compiler may merge two. It could still drop them all, which a count shows.
_ROUNDING = {"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"}


class Rejected(MangekyoError):
    """The assembler's reason."""

    @classmethod
    def of(cls, log: str) -> "Rejected":
        reasons = re.findall(r"(?:error|fatal)\s*:\s*(.+)", log)
        kept: list[str] = []
        # Every link repeats the reason, until the log is full and cuts it short.
        for reason in map(str.strip, reasons):
            if "aborted due to errors" not in reason and not any(other.startswith(reason) for other in kept):
                kept.append(reason)
        return cls("; ".join(kept) or log.strip() or "the assembler gave no reason")


#: From PTX to a cubin. Raises Rejected.
Assemble = Callable[[str], bytes]


@dataclass(frozen=True)
class Built:
    chain: Chain
    cubin: bytes
    #: Machine instructions in a link, less the closer's.
    size: float

    @property
    def is_folded(self) -> bool:
        return self.size < 1 - _SLACK


def _built(chain: Chain, target: kernel.PtxTarget, assemble: Assemble) -> Built:
    cubin = assemble(kernel.timed(chain, target))
    counts = instruction_counts(cubin)
    (brief, few), (lengthy, many) = kernel.LINKS.items()
    return Built(chain, cubin, (counts[lengthy] - counts[brief]) / (many - few) - len(chain.closed_words))


def build(variant: Variant, target: kernel.PtxTarget, assemble: Assemble) -> list[Built]:
    """A chain, and then others that may run faster. None at all if there is no result to feed to a source."""
    if (source := carried(variant)) is None:
        assemble(kernel.untimed(variant, target))
        return []
    first = _plainest(variant, source, target, assemble)
    others = [] if first.is_folded else [_built(chain, target, assemble) for chain in _rivals(first.chain)]
    return [first, *(other for other in others if other.size >= first.size - _SLACK)]


def _rivals(chain: Chain) -> Iterator[Chain]:
    # A result takes longer to reach a closer in another unit, and which unit it comes from is not known here.
    if chain.closer == PERMUTE and chain.result.width == 32 and chain.source.width <= 32:
        yield replace(chain, multiplies=True)
    # The register file gives two operands a cycle, and a third only if the warp's last instruction had it too.
    # Packed arithmetic takes turns in two units, and so takes longer than 32 warps can hide.
    operands = sum(source.width > 1 for source in chain.variant.free_sources)
    if operands > 2 or (operands > 1 and element(chain.source.type)[1] > 1):
        yield replace(chain, strands=kernel.MOST_STRANDS)


def _plainest(variant: Variant, source: int, target: kernel.PtxTarget, assemble: Assemble) -> Built:
    """The first form that is whole, or else a folded one."""

    def attempt(form: Form) -> Built:
        return _built(Chain(variant, form, source), target, assemble)

    plain = Chain(variant, Form.DIRECT, source)
    if plain.source.width != plain.result.width:
        return attempt(Form.CLOSED)
    direct = attempt(Form.DIRECT)
    # Between links, the compiler may leave packed halves unpacked.
    is_scalar_float = is_float(plain.result.type) and element(plain.result.type)[1] == 1
    cannot_merge = variant.opcode in ("div", "rem") or (variant.opcode in _ROUNDING and is_scalar_float)
    if cannot_merge and not direct.is_folded:
        return direct
    # The closed form shows the size of a link that is whole. A predicate has no closer that hides it.
    closed = attempt(Form.CLOSED) if plain.result.width > 1 else None
    whole = max(1, closed.size if closed else 1)
    if direct.size >= whole - _SLACK:
        return direct
    # With one source, a guard turns the instruction into a select.
    for form in (Form.PAIRED, Form.GUARDED) if plain.partner is not None else ():
        if abs((other := attempt(form)).size - whole) <= _SLACK:
            return other
    return closed or direct
