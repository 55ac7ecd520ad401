"""One record of results.json."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import config, review
from .members import MEMBERS, PLACES
from .tokens import meaning, spelled


class Entry(Mapping[str, Any]):
    """The 50 members by name. It holds their text, so a rewrite loses no digit and a listing decodes little."""

    __slots__ = ("_tokens", "unknown")

    def __init__(self, tokens: Sequence[str | None], unknown: Sequence[tuple[str, str]] = ()) -> None:
        self._tokens = tokens
        #: Members of a newer build, each a name and the text of its value.
        self.unknown = tuple(unknown)

    @classmethod
    def _of(cls, values: Mapping[str, Any]) -> "Entry":
        if strangers := values.keys() - PLACES.keys():
            raise ValueError(f"results.json has no member {', '.join(sorted(strangers))}")
        if isinstance(settings := values.get("workloadConfig"), Mapping):
            values = {**values, "workloadConfig": config.compose(settings)}
        return cls([spelled(member, values[member.name]) if member.name in values else None for member in MEMBERS])

    def __getitem__(self, name: str) -> Any:
        place = PLACES[name]
        return meaning(MEMBERS[place], self._tokens[place])

    def __iter__(self) -> Iterator[str]:
        return iter(PLACES)

    def __len__(self) -> int:
        return len(MEMBERS)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def config(self) -> dict[str, str]:
        return config.parse(self["workloadConfig"])

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]:
        return config.curves(self.config)

    @property
    def review(self) -> list[str]:
        """Why the score needs a second look, if it does."""
        return review.reasons(self)
