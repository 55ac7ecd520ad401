"""What a score is a score of. Scores compare only if their keys agree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreKey:
    #: The whole key as histories spell it, less the host of a fleet.
    text: str
    #: The contract, or the test that has none.
    title: str
    #: The contract without its version, or else the title.
    workload: str
    #: "formal", "quick" or "preview".
    tier: str = "preview"
    is_test: bool = False
    #: Without the device.
    parameters: str = ""
    #: What `score(name=)` gave.
    name: str = ""
    #: What else keeps it from the usual scores, such as "windowed" or "validated".
    apart: Sequence[str] = ()
    device: str = ""
    #: Blank outside a fleet.
    host: str = ""
    #: A test's file. Unlike the path in the title, it does not depend on where pytest started.
    path: str = ""

    @property
    def label(self) -> str:
        return _joined(",", self.parameters, self.name)

    @property
    def case(self) -> str:
        """What tells it from the others of its title and tier."""
        return _joined("/", *((self.parameters, self.name) if self.is_test else [self.label]), *self.apart)

    @property
    def measure(self) -> str:
        """The key without the device: scores that share it may be ranked together."""
        if self.is_test:
            return _joined("/", self.title + f"[{self.parameters}]" * bool(self.parameters), self.name, *self.apart)
        return _joined("/", self.title, self.tier, self.case)

    @property
    def file(self) -> str:
        """A test's file, from pytest's root folder."""
        return self.title.partition("::")[0] if self.is_test and "::" in self.title else ""

    def __str__(self) -> str:
        return f"{self.text}@{self.host}" if self.host else self.text


def workload_key(contract: str, tier: str, parameters: str, name: str, apart: Sequence[str], device: str) -> ScoreKey:
    return ScoreKey(
        text=_joined("/", contract, tier, _joined(",", parameters, name), *apart, device),
        title=contract,
        workload=workload_of(contract),
        tier=tier,
        parameters=parameters,
        name=name,
        apart=tuple(apart),
        device=device,
    )


def workload_of(contract: str) -> str:
    """`blur_v2` and `blur_legacy_v1` are both of `blur`."""
    return re.split(r"(?:_legacy|_experimental)?_v\d", contract)[0] or contract


def _joined(separator: str, *parts: str) -> str:
    return separator.join(filter(None, parts))
