"""What a score is called where people read it. Keys are for files and for programs."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from ..folders import GATES
from .key import ScoreKey

_VERSION = re.compile(r"(?:_legacy|_experimental)?_v\d[\d.]*(?=_|$)")
#: Our revision of a contract that gpu_benchmark defined.
_REVISION = re.compile(r"_py\d+(?=_|$)")
#: By the last word of a parameter's name.
_UNITS = {"kib": "KiB", "mib": "MiB", "gib": "GiB", "ns": "ns", "us": "us", "ms": "ms", "seconds": "s"}
#: A comma inside brackets is part of a value.
_COMMA = re.compile(r",(?![^(\[]*[)\]])")
_OFF = ("False", "None", "0", "")


def title_of(key: ScoreKey, family: str) -> str:
    """As in "Stream, rendered: 64x36, particles 1,024". It names neither the tier nor the device."""
    return _title(family, words_of(parts_of(key), is_brief=True))


def titles_of(keys: Iterable[ScoreKey]) -> dict[str, str]:
    """By measure, short titles that differ: each leaves out the parameters that all of its workload's have alike."""
    families: dict[str, dict[str, ScoreKey]] = defaultdict(dict)
    for key in keys:
        families[key.title][key.measure] = key
    has_tiers = len({key.tier for family in families.values() for key in family.values() if not key.is_test}) > 1
    names = family_titles(key for family in families.values() for key in family.values())
    claims = defaultdict(list)
    for family in families.values():
        shared = shared_parts(family.values())
        for measure, key in family.items():
            title = _title(names[key.title], words_of([part for part in parts_of(key) if part not in shared]))
            claims[title + f" ({key.tier})" * (has_tiers and key.tier != "formal" and not key.is_test)].append(measure)
    return {measure: title if len(alike) == 1 else measure for title, alike in claims.items() for measure in alike}


def tier_remark(keys: Iterable[ScoreKey]) -> str:
    """What `titles_of` leaves unsaid, since it holds for every workload."""
    tiers = {key.tier for key in keys if not key.is_test}
    remarks = {"quick": "The workloads are of the quick tier.", "preview": "The workloads' scores are previews."}
    return remarks.get(tiers.pop(), "") if len(tiers) == 1 else ""


def family_title(key: ScoreKey) -> str:
    """`blur_v2_wide` is "Blur, wide". A test keeps its node id."""
    if key.is_test:
        return key.title
    spellings = _spellings()["words"]
    halves = _VERSION.split(_REVISION.sub("", key.title), maxsplit=1)
    spoken = (" ".join(spellings.get(word, word) for word in half.split("_") if word) for half in halves)
    name = ", ".join(filter(None, spoken)) or key.title
    return name[:1].upper() + name[1:]


def family_titles(keys: Iterable[ScoreKey]) -> dict[str, str]:
    """By contract or test. Those that would read alike, as two versions of a workload do, get their contracts."""
    titles = {name: family_title(key) for name, key in {key.title: key for key in keys}.items()}
    uses = Counter(titles.values())
    return {name: title + f" ({name})" * (uses[title] > 1) for name, title in titles.items()}


def main_score_title(key: ScoreKey) -> str:
    """For a score that has no name, beside those that have."""
    return _spellings()["main_scores"].get(key.title, "main score")


def parts_of(key: ScoreKey) -> list[str]:
    """What tells it from the others of its family, each as the key spells it."""
    return [part for part in (*_COMMA.split(key.parameters), *_COMMA.split(key.name), *key.apart) if part]


def shared_parts(keys: Iterable[ScoreKey]) -> list[str]:
    """The parameters that all have alike."""
    first, *others = map(parts_of, keys)
    return [part for part in first if "=" in part and all(part in other for other in others)]


def words_of(parts: Sequence[str], is_brief: bool = False) -> list[str]:
    """Brief leaves out what is switched off."""
    return list(_words([part.partition("=") for part in parts], _OFF if is_brief else ()))


def _words(pairs: Sequence[tuple[str, str, str]], left_out: Collection[str]) -> Iterator[str]:
    values = {name: value for name, _, value in pairs}
    is_picture = all(values.get(side, "").isdecimal() for side in ("width", "height"))
    for name, equals, value in pairs:
        if not equals:
            yield name
        elif is_picture and name in ("width", "height"):
            yield from [f"{values['width']}x{values['height']}"] * (name == "width")
        elif value not in left_out:
            yield _phrase(name, value)


def _phrase(name: str, value: str) -> str:
    """`max_mib=2048` is "up to 2,048 MiB"."""
    words = name.split("_")
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return " ".join({"True": words, "False": ["no", *words]}.get(value, [*words, value]))
    number = f"{int(value):,}" if re.fullmatch(r"[1-9][0-9]{3,17}", value) else value
    if phrase := _spellings()["parameters"].get(name):
        return phrase.format(number)
    if unit := _UNITS.get(words[-1]):
        words, number = words[:-1], f"{number} {unit}"
    # A 0 may stand for no limit.
    if words == ["max"] and unit and float(value):
        return f"up to {number}"
    return " ".join([*words, number])


@cache
def _spellings() -> dict[str, dict[str, str]]:
    import tomllib

    return tomllib.loads((GATES / "titles.toml").read_text("utf-8"))


def _title(family: str, words: Sequence[str]) -> str:
    return ": ".join(filter(None, (family, ", ".join(words))))
