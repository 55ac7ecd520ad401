"""What a test has seen of a Python function's output, and what that proves of its score."""

from collections.abc import Mapping

import numpy as np

from ...measure.checks import Checks, Seen
from ...measure.measurement import Proof
from ...proof import drift

#: A call is a job of one pass.
_PASS = 1


def non_finite_by_name(outputs: Mapping[str, object]) -> dict[str, drift.NonFinite]:
    numbers = {name: value for name, value in outputs.items() if isinstance(value, np.ndarray | np.generic | float)}
    return {name: drift.non_finite(np.asarray(value)) for name, value in numbers.items()}


class CallEvidence:
    def __init__(self) -> None:
        self._checks = Checks()
        self._seen: dict[tuple[object, str], Seen] = {}
        self._non_finite: dict[Seen, drift.NonFinite] = {}

    def was_read(self) -> bool:
        return bool(self._seen)

    def note_read(self, run: object, name: str, value: object) -> None:
        if (seen := self._seen.get((run, name))) is None:
            seen = self._seen[run, name] = Seen(name, name, _PASS, _PASS, run)
            self._non_finite[seen] = non_finite_by_name({name: value}).get(name, drift.NonFinite())
        self._checks.note_read(seen, value)

    def proof(
        self,
        first: Mapping[str, drift.NonFinite],
        last: Mapping[str, drift.NonFinite],
        is_fresh: bool,
        doubt: str | None,
    ) -> Proof:
        """`first` and `last` are of the first call's outputs, and of the last timed one's."""
        doubts = []
        for name in sorted(first.keys() & last.keys()):
            checked = [found for seen, found in self._non_finite.items() if seen.name == name and seen.is_checked]
            doubts.append(drift.new_non_finite(name, last[name], checked or [first[name]], is_fresh))
        reasons = list(filter(None, [*doubts, doubt]))
        return Proof(self._checks.is_compared(_PASS), self._checks.failure(_PASS), reasons)
