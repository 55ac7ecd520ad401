"""A variant as a line of a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...text import printable
from .finding import Finding
from .spec import Spec, SpecEntry


@dataclass(frozen=True)
class Row:
    #: The mnemonic, with what tells it from others of the same.
    name: str
    category: str
    instruction: str
    _entry: SpecEntry = field(repr=False)
    _finding: Finding | None = field(repr=False, default=None)
    #: timed, folded, rejected, unchained, wrong or failed; empty if nothing was run.
    status: str = ""
    reason: str = ""
    #: In cycles.
    latency: float | None = None
    #: Results a cycle on one multiprocessor.
    throughput: float | None = None
    #: chain, exact, bound or "no reference".
    check: str = ""
    #: How the chain was made, unless each result simply fed the next instruction.
    chain: str = ""


def _names(spec: Spec) -> list[str]:
    """Over the whole spec, so that a variant has one name however it was selected."""
    seen: Counter[str] = Counter()
    names = []
    for entry in spec.entries:
        name = entry.variant.mnemonic + "!" * any(source.negated for source in entry.variant.sources)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def _chain_text(entry: SpecEntry, finding: Finding) -> str:
    if finding.closer:
        return f"closed by {finding.closer}, less {finding.closer_cycles:.3g} cycles"
    if finding.carried is None:
        return ""
    result, source = entry.variant.destination, entry.variant.sources[finding.carried - 1]
    is_reread = result is not None and result.type != source.type
    return ", ".join([finding.form] * (finding.form != "direct") + [f"bits reread as {source.type}"] * is_reread)


def _with(row: Row, found: Finding) -> Row:
    return replace(
        row,
        _finding=found,
        status=str(found.status),
        reason=printable(found.reason),
        latency=found.latency and round(found.latency, 3),
        throughput=found.throughput and round(found.throughput, 3),
        check=str(found.check or ""),
        chain=_chain_text(row._entry, found),
    )


def rows_of(spec: Spec, entries: Sequence[SpecEntry], findings: Sequence[Finding] | None = None) -> list[Row]:
    names = _names(spec)
    rows = [Row(names[entry.id], spec.classes[entry.cat].name, str(entry.variant), entry) for entry in entries]
    return rows if findings is None else [_with(*pair) for pair in zip(rows, findings, strict=True)]
