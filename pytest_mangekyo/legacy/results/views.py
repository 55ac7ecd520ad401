"""Records as tables for a terminal."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ...measure.key import ScoreKey, workload_key
from ...measure.rates import rate_text
from ...measure.titles import family_titles, title_of
from ...text import folded, printable, screen_width, table, under_headings
from .entry import Entry
from .groups import Group, group_of, rankings
from .members import MEMBERS, PLACES
from .writer import written_tokens

_RANKED_BY = {"score": "score", "stableScore": "stable score", "avgFps": "frame rate"}


def _change(value: float, base: float) -> str:
    return f"{(value - base) / base:+.1%}" if base > 0 else ""


def _review(entry: Entry) -> str:
    return "; ".join(entry.review)


def _doubts(entry: Entry) -> str:
    return f"REVIEW: {reasons}" if (reasons := _review(entry)) else ""


def _key(group: Group) -> ScoreKey:
    name = group.version.replace("_preview", "")
    if group.workload in ("cpu_single_core", "cpu_multi_core"):
        # Their versions spell out a whole schedule.
        name = group.workload
    elif group.version == "legacy":
        name = f"{group.workload}_legacy"
    is_said = group.precision == "default" or group.precision.lower() in group.size.lower()
    # Stream alone has one version for drawing and for only computing.
    mode = group.mode * (group.workload == "stream" and group.mode != "headless" and group.mode not in name)
    parts = [group.size, group.precision * (not is_said), mode]
    return replace(workload_key(name, "", ",".join(filter(None, parts)), "", (), ""), is_test="::" in name)


def _titles(groups: Collection[tuple[str, Group]]) -> dict[tuple[str, Group], str]:
    """By writer and group. A heading names the writer, so only one writer's versions need telling apart."""
    found = {}
    for writer in {writer for writer, _ in groups}:
        keys = {group: _key(group) for each, group in groups if each == writer}
        families = family_titles(keys.values())
        for group, key in keys.items():
            found[writer, group] = title_of(key, families[key.title]) + " (preview)" * ("_preview" in group.version)
    return found


def _place(entry: Entry) -> tuple[str, str]:
    """The device and its host. Older records and gpu_benchmark's have only the host's model, if that."""
    api, settings = entry["graphicsApi"], entry["workloadConfig"]
    names = (entry.config.get(key) for key in ("fleetHost", "hostName") if f"{key}=" in settings)
    host = next(filter(None, names), entry["deviceModel"])
    if not host and api != "CPU" and entry["cpuName"]:
        host = f"a host with {entry['cpuName']}"
    return ", ".join(filter(None, (entry["deviceName"], api * (api != "CPU")))), host


def _at(device: str, host: str) -> str:
    return " at ".join(filter(None, (device, host)))


def _writer(entry: Entry) -> str:
    """Its workloads have the titles of ours, and are not the same."""
    return "" if entry["appVersion"].startswith("pytest-mangekyo") else "by gpu_benchmark"


def _figure(entry: Entry, metric: str) -> str:
    spread = entry["stableVariancePct"] / 100 * (entry["stableScore"] > 0)
    # The file has only so many decimals.
    noise = max(spread, 4 * 10 ** -MEMBERS[PLACES[metric]].decimals / entry[metric]) if entry[metric] > 0 else None
    return rate_text("", entry[metric], "FPS" if metric == "avgFps" else entry["scoreUnit"], noise).rstrip()


def listing(entries: Sequence[Entry]) -> Iterator[str]:
    """Under each device of each host, its records in the file's order."""
    groups = [(_writer(entry), group_of(entry)) for entry in entries]
    titles = _titles(set(groups))

    def row(entry: Entry, group: tuple[str, Group]) -> tuple[str, tuple[str, ...]]:
        score = _figure(entry, "score" if entry["score"] > 0 else "avgFps")
        heading = "; ".join(filter(None, (_at(*_place(entry)), _writer(entry))))
        return heading, (entry["id"], titles[group], score, _doubts(entry))

    return table(("id", "workload", "score", "notes"), under_headings(map(row, entries, groups)), {"score"})


def comparison(entries: Sequence[Entry]) -> Iterator[str]:
    """A device or a host that all of a group have is in its heading."""
    ranked = [(min(map(_writer, ranking.entries)), ranking) for ranking in rankings(entries)]
    titles = _titles([(writer, ranking.group) for writer, ranking in ranked])
    for number, (writer, ranking) in enumerate(ranked, 1):
        group, metric, places = ranking.group, ranking.metric, list(map(_place, ranking.entries))
        devices, hosts = (set(each) for each in zip(*places, strict=True))
        rows = [
            (
                str(rank),
                entry["id"],
                _at(device * (len(devices) > 1), host * (len(hosts) > 1)),
                _figure(entry, metric),
                _change(entry[metric], ranking.entries[0][metric]) if rank > 1 else "",
                _doubts(entry),
            )
            for rank, (entry, (device, host)) in enumerate(zip(ranking.entries, places, strict=True), 1)
        ]
        title = f"[{number}] {titles[writer, group]}"
        mode = group.mode * (group.mode != "headless" and group.mode not in title)
        place = _at(*(min(names) * (len(names) == 1) for names in (devices, hosts)))
        heading = "; ".join(filter(None, (title, mode, place and f"on {place}", writer)))
        yield from [""] * (number > 1)
        yield from folded(printable(heading), screen_width(), hanging="    ")
        heads = ("rank", "id", "device" if len(devices) > 1 else "host", _RANKED_BY[metric], "from best", "notes")
        yield from table(heads, rows, {heads[0], *heads[3:5]}, "  ")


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
