"""What a check says: findings, which decide a verdict, and gaps, which do not."""

from collections.abc import Iterable
from dataclasses import dataclass

PASS, WARN, FAIL = VERDICTS = ("pass", "warn", "fail")


@dataclass(frozen=True)
class Symptom:
    """One finding."""

    verdict: str
    #: What was looked at.
    check: str
    measured: str
    expected: str
    cause: str
    advice: str

    def __str__(self) -> str:
        return f"{self.check}: {self.observation} {self.remedy}"

    @property
    def observation(self) -> str:
        return f"{self.measured}; expected {self.expected}."

    @property
    def remedy(self) -> str:
        return f"Likely cause: {self.cause}. Try: {self.advice}."


@dataclass(frozen=True)
class Gap:
    """Something that could not be checked."""

    check: str
    reason: str


Said = Symptom | Gap


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default=PASS)
