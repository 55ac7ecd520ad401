"""Records as tables for a terminal."""

from collections.abc import Iterator, Sequence

from ...text import printable, table
from .entry import Entry
from .groups import Group, group_of, rankings
from .members import MEMBERS
from .tokens import fixed
from .writer import written_tokens


def _change(value: float, base: float) -> str:
    return f"{(value - base) / base:+.1%}" if base > 0 else ""


def _review(entry: Entry) -> str:
    return "; ".join(entry.review)


def _name(group: Group) -> str:
    if group.workload in ("cpu_single_core", "cpu_multi_core"):
        # Their versions spell out a whole schedule, which would widen every row.
        return group.workload + "_preview" * ("preview" in group.version)
    return f"{group.workload} (legacy)" if group.version == "legacy" else group.version


def listing(entries: Sequence[Entry]) -> Iterator[str]:
    def row(entry: Entry) -> tuple[str, ...]:
        group, score = group_of(entry), entry["score"]
        shown, unit = (
            (fixed(score, 3, 3, ","), entry["scoreUnit"]) if score > 0 else (fixed(entry["avgFps"], 1, 1, ","), "FPS")
        )
        name = _name(group)
        return entry["id"], name, group.size, entry["graphicsApi"], entry["deviceName"], shown, unit, _review(entry)

    heads = ("id", "workload", "size", "API", "device", "score", "unit", "review")
    return table(heads, map(row, entries), right={"score"})


def comparison(entries: Sequence[Entry]) -> Iterator[str]:
    for number, ranking in enumerate(rankings(entries)):
        metric, decimals = ranking.metric, 1 if ranking.metric == "avgFps" else 3
        best = ranking.entries[0][metric]
        rows = [
            (
                str(rank),
                entry["id"],
                entry["graphicsApi"],
                entry["deviceName"],
                fixed(entry[metric], decimals, decimals, ","),
                _change(entry[metric], best) if rank > 1 else "",
                _review(entry),
            )
            for rank, entry in enumerate(ranking.entries, 1)
        ]
        if number:
            yield ""
        yield printable(str(ranking.group))
        heads = ("rank", "id", "API", "device", metric, "from best", "review")
        yield from (f"  {line}" for line in table(heads, rows, right={"rank", metric, "from best"}))


def pair(first: Entry, second: Entry) -> Iterator[str]:
    """Every member and setting side by side. Figures get a change only where the two measure the same thing."""
    groups = group_of(first), group_of(second)
    apart = [name for name, one, other in zip(Group._fields, *groups, strict=True) if one != other]
    rows = []
    for member, *tokens in zip(MEMBERS, written_tokens(first), written_tokens(second), strict=True):
        one, other = first[member.name], second[member.name]
        if member.name == "workloadConfig" or not (one or other):
            continue
        has_change = member.decimals and not member.name.endswith("Pct") and not apart and other > 0
        shown = (one, other) if isinstance(one, str) else tokens
        rows.append((member.name, *shown, _change(other, one) if has_change else ""))
    settings = first.config, second.config
    for key in settings[0] | settings[1]:
        one, other = (each.get(key, "") for each in settings)
        if one != other and not key.startswith(("curve_", "scoreId", "scoreKey")):
            rows.append((f"config {key}", one, other, ""))
    if first.review or second.review:
        rows.append(("review", _review(first), _review(second), ""))
    yield from table(("", "first", "second", "change"), rows, right={"change"})
    if apart:
        yield f"\nThe scores do not compare: the records differ in {', '.join(apart)}."
    elif min(first["score"], second["score"]) <= 0:
        yield "\nThe scores do not compare: a record has none."
