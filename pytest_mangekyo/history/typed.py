"""Dataclasses from plain data, by their fields' types. `dataclasses.asdict` is the way back."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from . import values

_Kind = TypeVar("_Kind")
#: Each gives None for what it cannot use.
_Reader = Callable[[Any], Any]

_CHECKS: dict[object, _Reader] = {
    str: lambda value: values.text(value) or None,
    float: values.number,
    int: lambda value: value if type(value) is int else None,
    bool: lambda value: value if type(value) is bool else None,
    "positive": values.positive,
    "curve": lambda points: sorted(
        tuple(pair) for pair in map(values.positives, values.items(points)) if len(pair) == 2
    ),
}


def rebuilt(kind: type[_Kind], data: object) -> _Kind:
    """Exactly as it was, from data that `asdict` has just made."""
    return _reader(kind, False)(data)  # type: ignore[arg-type]


def salvaged(kind: type[_Kind], data: object, **known: Any) -> _Kind | None:
    """From a file that anything may have written. An unusable field gets its default; if it has none, there is None."""
    return _reader(kind, True)(data, **known)  # type: ignore[arg-type]


@functools.cache
def _reader(hint: Any, checks: bool) -> Callable[..., Any]:
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return _reader(inner[0], checks)
    if origin is Mapping and inner[1] is Any:
        return values.mapping
    if origin is Mapping:
        name, item = (_reader(each, checks) for each in inner)
        return lambda data: {name(k) or "": x for k, v in values.mapping(data).items() if (x := item(v)) is not None}
    if origin is Sequence:
        item = _reader(inner[0], checks)
        return lambda data: [x for x in map(item, data) if x is not None] if isinstance(data, list | tuple) else None
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint, include_extras=True)
        return functools.partial(
            _instance, hint, [(f.name, _reader(hints[f.name], checks)) for f in dataclasses.fields(hint)]
        )
    leaf = inner[1] if origin is Annotated else hint
    return _CHECKS[leaf] if checks and leaf in _CHECKS else lambda value: value


def _instance(kind: Any, fields: list[tuple[str, _Reader]], data: object, /, **known: Any) -> Any:
    if not isinstance(data, dict):
        return None
    for name, read in fields:
        if name not in known and (value := data.get(name)) is not None and (value := read(value)) is not None:
            known[name] = value
    try:
        return kind(**known)
    except TypeError:
        return None
