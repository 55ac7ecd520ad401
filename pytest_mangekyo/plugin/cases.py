"""A workload marker's cases, with --gpu-set applied."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

from ..measure.rules import RULES

TIERS = ("quick", "formal")
Value = bool | int | float | str
Values = Mapping[str, Value]
_SWITCHES = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_MULTIPLES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


@dataclass(frozen=True)
class Case:
    contract: str
    tier: str
    values: Values
    id: str
    overridden: bool
    #: What is wrong with an override. It matters only if the case is selected.
    problem: str | None
    #: The review rules that its scores are held to.
    rules: Collection[str] = ()

    @property
    def values_text(self) -> str:
        return ",".join(f"{key}={value}" for key, value in sorted(self.values.items()))


def parse(text: str, like: Value) -> Value:
    """`text` as the type of `like`. Whole numbers may be written 1_000, 1e6 or 64K (65,536)."""
    if isinstance(like, str):
        return text
    if isinstance(like, bool):
        if text.lower() not in _SWITCHES:
            raise ValueError("true or false")
        return _SWITCHES[text.lower()]
    factor = _MULTIPLES.get(text[-1:].lower(), 1) if isinstance(like, int) else 1
    try:
        number = Decimal(text[:-1] if factor > 1 else text)
    except InvalidOperation:
        number = Decimal("nan")
    is_finite = number.is_finite() and math.isfinite(number)
    if isinstance(like, float):
        if not is_finite:
            raise ValueError("a finite number")
        return float(number)
    if not is_finite or number * factor != int(number * factor):
        raise ValueError("a whole number")
    return int(number * factor)


def _overridden(text: str, like: Value, allowed: Collection[Value] | None) -> Value:
    value = parse(text, like)
    if allowed is None:
        return value
    if isinstance(allowed, range):
        if value not in allowed:
            steps = f" in steps of {allowed.step}" * (allowed.step != 1)
            raise ValueError(f"from {allowed[0]} to {allowed[-1]}{steps}")
        return value
    for choice in allowed:
        if str(choice).lower() == str(value).lower():
            return choice
    raise ValueError(f"one of {', '.join(map(str, allowed))}")


def cases(
    overrides: Mapping[str, str],
    /,
    contract: str,
    *,
    quick: Values | Sequence[Values] | None = None,
    formal: Values | Sequence[Values] | None = None,
    allowed: Mapping[str, Collection[Value]] | None = None,
    rules: Collection[str] | Callable[[Values], Collection[str]] = (),
) -> list[Case]:
    """After `overrides`, the arguments are the marker's."""
    if not isinstance(contract, str) or not re.fullmatch(r"[\w.+-]+", contract):
        raise TypeError(f"the contract is a name such as 'nbody_v1', not {contract!r}")
    if quick is None and formal is None:
        quick = formal = {}
    tiers = {
        tier: [given] if isinstance(given, Mapping) else list(given or ())
        for tier, given in zip(TIERS, (quick, formal), strict=True)
    }
    everything: list[Any] = [values for sets in tiers.values() for values in sets]
    if not everything or not all(isinstance(values, Mapping) for values in everything):
        raise TypeError("quick= and formal= each take a dict of parameters, or a list of them")
    if len({frozenset(values) for values in everything}) > 1:
        raise TypeError("every case must give the same parameters")
    if not all(type(value) in (bool, int, float, str) for values in everything for value in values.values()):
        raise TypeError("parameters go into the history key, so each is a plain bool, int, float or str")
    if unknown := set(allowed or ()) - set(everything[0]):
        raise TypeError(f"allowed= names {', '.join(sorted(unknown))}, which no case gives")
    found = [case for tier, sets in tiers.items() for case in _tier(contract, tier, sets, overrides, allowed or {})]
    return [_with_rules(case, rules(case.values) if callable(rules) else rules) for case in found]


def _with_rules(case: Case, rules: Collection[str]) -> Case:
    if isinstance(rules, str) or not isinstance(rules, Collection) or set(rules) - RULES.keys():
        raise TypeError(f"rules= takes a list of {', '.join(RULES)}, or a function that gives one, not {rules!r}")
    # Quick cases are too short to be stable.
    return case if case.tier == "quick" else replace(case, rules=tuple(rules))


def _tier(
    contract: str,
    tier: str,
    sets: list[Values],
    overrides: Mapping[str, str],
    allowed: Mapping[str, Collection[Value]],
) -> Iterator[Case]:
    problem = None
    distinct: list[dict[str, Value]] = []
    for defaults in sets:
        values = dict(defaults)
        for key in overrides.keys() & values.keys():
            try:
                values[key] = _overridden(overrides[key], values[key], allowed.get(key))
            except ValueError as expected:
                problem = f"--gpu-set {key}={overrides[key]}: for {contract}, {key} must be {expected}"
        if values not in distinct:
            distinct.append(values)
    for values in distinct:
        # Overrides that spell out one of the tier's own cases only pick it.
        overridden = () if values in sets else overrides
        # The id shows what tells the tier's cases apart, and what was overridden. -k cannot match "=".
        shown = [key for key in values if key in overridden or len({other[key] for other in sets}) > 1]
        case_id = "-".join([contract, tier, *(f"{key}:{values[key]}" for key in shown)])
        yield Case(contract, tier, values, case_id, bool(overridden), problem)
