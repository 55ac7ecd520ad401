"""Finds what each of a job's keywords names."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import ShaderError
from ..shader.blocks import DATA_KINDS, Block
from ..shader.layout import OPEN, declared
from ..shader.reflect import Constant
from .resources import Buffer, BufferPart
from .values import as_dicts


@dataclass
class Matched:
    #: Each block's keyword and value. Members that were given one by one become a dict with no keyword.
    values: dict[Block, tuple[str | None, Any]] = field(default_factory=dict)
    #: What the source declares and this variant lacks.
    dropped: dict[str, Any] = field(default_factory=dict)


def describe(blocks: Sequence[Block], constants: Sequence[Constant]) -> str:
    rows = []
    for block in blocks:
        notes = [block.image.text if block.image else _any(block) if block.is_untyped else declared(block.contents)]
        if block.count is not None:
            notes.insert(0, "a list" if block.count == OPEN else f"a list of {block.count}")
        notes += ["optional"] * (block.kind == "sampler" or not block.is_used)
        rows.append((str(block.kind), " or ".join(block.names), ", ".join(filter(None, notes))))
    for one in constants:
        rows.append(
            (
                "constant",
                " or ".join(one.names),
                f"{'bool' if one.is_bool else one.dtype}" + ", optional" * (not one.is_required),
            )
        )
    return "\n".join(f"  {kind:<8}  {names}  ({notes})" for kind, names, notes in rows) or "  nothing"


def clashes(blocks: Sequence[Block], taken: Collection[str]) -> Iterator[str]:
    """How to give what the shader names like one of the call's own keywords."""
    for block in blocks:
        other = next((name for name in block.names if name not in taken), None)
        for name in dict.fromkeys(block.member_keywords + block.names):
            if name in taken and other:
                way = f"{other}=dict({name}=..., ...)" if name in block.member_keywords else f"{other}="
                yield f"{name}= is an argument of the call itself: pass the shader's {name} as {way}"


def _any(block: Block) -> str:
    return "any words" if block.fields[0].dtype.itemsize > 1 else "any array"


def matched(
    blocks: Sequence[Block], constants: Sequence[Constant], spare: Collection[str], given: Mapping[str, Any]
) -> Matched:
    """`spare` are the other keywords that the source declares."""
    found = Matched()
    constant_names = [name for constant in constants for name in constant.names]
    for keyword, value in _flattened(given, blocks, spare):
        holders = [block for block in blocks if keyword in block.member_keywords]
        wholes = [block for block in blocks if keyword in block.names and block not in holders]
        if not (chosen := _chosen(keyword, value, wholes, holders)):
            if keyword not in constant_names:
                _check_spare(
                    keyword, spare, [*(n for b in blocks for n in b.names + b.member_keywords), *constant_names]
                )
                found.dropped[keyword] = value
            continue
        for block in chosen:
            if block in found.values and (block in wholes or found.values[block][0]):
                raise ShaderError(f"{keyword} sets {block.names[0]}, which is already set")
            if block in wholes:
                found.values[block] = (keyword, _without_spare(value, keyword, block, spare))
            else:
                found.values.setdefault(block, (None, {}))[1][keyword] = value
    return found


def _chosen(keyword: str, value: Any, wholes: list[Block], holders: list[Block]) -> list[Block]:
    matches = wholes + holders
    if len(matches) > 1 and not holders and len({(block.kind, block.slot) for block in wholes}) == 1:
        # Views of one buffer under one name: the value's type picks, or else the view that shows the most.
        def rank(block: Block) -> tuple[bool, int]:
            return bool(block.fields) and block.fields[0].dtype != getattr(value, "dtype", None), -len(block.fields)

        if len({block.places[0][0] for block in wholes}) == 1 or not isinstance(value, Mapping):
            return [min(wholes, key=rank)]
    if len(matches) > 1:
        matches = [block for block in matches if _wants(block, keyword)] or matches[:1]
    stages = [stage for block in matches for stage, _ in block.places]
    is_one_meaning = len({block.kind in DATA_KINDS and block in holders for block in matches}) == 1
    if len(matches) > 1 and (len(set(stages)) < len(stages) or not is_one_meaning):
        choices = ", ".join(block.names[-1] for block in matches)
        raise ShaderError(f"{keyword} is in more than one block; pass each block by its own name: {choices}")
    if len(matches) > 1 and not holders and not isinstance(value, Buffer | BufferPart | Mapping) and matches[0].fields:
        choices = ", ".join(block.names[-1] for block in matches)
        raise ShaderError(
            f"{keyword} is in both shaders; give them one gpu.buffer, or pass each by its name: {choices}"
        )
    return matches


def _wants(block: Block, keyword: str) -> bool:
    is_constant = block.kind in ("uniform", "push") and keyword in block.members
    return block.is_used and (not is_constant or any(one.is_read for one in block.fields if one.path[0] == keyword))


def _check_spare(keyword: str, spare: Collection[str], known: Sequence[str]) -> None:
    if keyword not in spare:
        close = difflib.get_close_matches(keyword, [*known, *spare], 1)
        raise ShaderError(f"nothing is called {keyword}" + (f" (did you mean {close[0]}?)" if close else ""))


def _without_spare(value: Any, keyword: str, block: Block, spare: Collection[str]) -> Any:
    """Leaves out the members that only another variant, or the other stage, has."""
    if not isinstance(value, Mapping) or block.kind not in ("uniform", "push"):
        return value
    return {
        name: part
        for name, part in value.items()
        if name in block.members or not any(f"{own}.{name}" in spare for own in (keyword, *block.names))
    }


def _flattened(given: Mapping[str, Any], blocks: Sequence[Block], spare: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Slang calls the resources in a struct or ParameterBlock `p.x`; they may be given as `p=dict(x=...)`."""
    given = {keyword: as_dicts(value) for keyword, value in given.items()}
    if not any(isinstance(value, dict | list) for value in given.values()):
        yield from given.items()
        return
    names = {name for block in blocks for name in block.names}
    members = {
        ".".join((*lead, *one.path[:depth]))
        for block in blocks
        for lead in ((), *((name,) for name in block.names))
        for one in block.fields
        for depth in range(1, len(one.path) + 1)
    }
    owners = {re.sub(r"\.[^.]*$", "", name) for name in names if "." in name}
    owners |= {name[:dot] for name in owners for dot in range(len(name)) if name[dot] == "."}

    def taken_out(path: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Yields the resources in `value`, and removes them from it."""
        if isinstance(value, list) and path in owners and all(isinstance(part, dict) for part in value):
            # An array of structs becomes an array of descriptors for each resource in them.
            gathered: dict[str, list[Any]] = {}
            for name, part in (one for element in value for one in taken_out(path, element)):
                gathered.setdefault(name, []).append(part)
            yield from gathered.items()
            value[:] = value if any(value) else []
        for key in list(value) if isinstance(value, dict) else ():
            inner = f"{path}.{key}"
            if inner in owners or inner in members:
                yield from taken_out(inner, value[key])
            if inner in owners and not value[key]:
                del value[key]
            elif inner in names or (inner in spare and inner not in members and inner not in owners):
                yield inner, value.pop(key)

    for keyword, value in given.items():
        is_nested = isinstance(value, dict | list) and bool(value)
        yield from list(taken_out(keyword, value))
        if not is_nested or value:
            if isinstance(value, dict) and keyword not in names | members and (keyword in owners or keyword in spare):
                # What is left belongs to no block, so each key must stand on its own.
                yield from ((f"{keyword}.{key}", part) for key, part in value.items())
            else:
                yield keyword, value
