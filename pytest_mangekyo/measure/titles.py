"""What a score is called where people read it. Keys are for files and for programs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from .key import ScoreKey

_VERSION = re.compile(r"_v(\d+)(?=_|$)")
#: Our revision of a contract that gpu_benchmark defined.
_REVISION = re.compile(r"_py(\d+)$")
_INITIALS = {"afr2", "cpu", "gpu", "mlp", "ptx", "sfr2"}
#: A comma inside brackets is part of a value.
_COMMA = re.compile(r",(?![^(\[]*[)\]])")
_OFF = ("False", "None", "0", "")


def title_of(key: ScoreKey) -> str:
    """As in "Stream rendered: 64x36, particles 1,024". It names neither the tier nor the device."""
    return _title(key, words_of(parts_of(key), is_brief=True))


def titles_of(keys: Iterable[ScoreKey]) -> dict[str, str]:
    """By measure, short titles that differ: each leaves out the parameters that all of its workload's have alike."""
    families: dict[str, dict[str, ScoreKey]] = defaultdict(dict)
    for key in keys:
        families[key.title][key.measure] = key
    has_tiers = len({key.tier for family in families.values() for key in family.values() if not key.is_test}) > 1
    claims = defaultdict(list)
    for family in families.values():
        shared = shared_parts(family.values())
        for measure, key in family.items():
            title = _title(key, words_of([part for part in parts_of(key) if part not in shared]))
            claims[title + f" ({key.tier})" * (has_tiers and key.tier != "formal" and not key.is_test)].append(measure)
    return {measure: title if len(alike) == 1 else measure for title, alike in claims.items() for measure in alike}


def tier_remark(keys: Iterable[ScoreKey]) -> str:
    """What `titles_of` leaves unsaid, since it holds for every workload."""
    tiers = {key.tier for key in keys if not key.is_test}
    remarks = {"quick": "The workloads are of the quick tier.", "preview": "The workloads' scores are previews."}
    return remarks.get(tiers.pop(), "") if len(tiers) == 1 else ""


def family_title(key: ScoreKey) -> str:
    """`blur_v2_wide` is "Blur v2 wide". A first version goes without saying, and a test keeps its node id."""
    if key.is_test:
        return key.title
    revision = found[1] if (found := _REVISION.search(key.title)) else "1"
    name = _REVISION.sub("", key.title)
    if revision != "1":
        name = _VERSION.sub(rf"_v\1.{revision}", name, count=1) if _VERSION.search(name) else key.title
    elif (version := _VERSION.search(name)) and version[1] == "1":
        name = _VERSION.sub("", name, count=1)
    name = " ".join(word.upper() if word in _INITIALS else word for word in name.split("_") if word) or key.title
    return name[:1].upper() + name[1:]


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
        spoken = " ".join("MiB" if word == "mib" else word for word in name.split("_"))
        if not equals:
            yield name
        elif is_picture and name in ("width", "height"):
            yield from [f"{values['width']}x{values['height']}"] * (name == "width")
        elif value not in left_out:
            number = f"{int(value):,}" if re.fullmatch(r"[1-9][0-9]{3,17}", value) else value
            yield {"True": spoken, "False": f"no {spoken}"}.get(value, f"{spoken} {number}")


def _title(key: ScoreKey, words: Sequence[str]) -> str:
    return ": ".join(filter(None, (family_title(key), ", ".join(words))))
