"""A command line, split into the table's flags and pytest's own arguments."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...errors import MangekyoError
from .flags import FLAGS, REFUSED, Flag

#: With one of these, --capture is pytest's.
_PYTEST_CAPTURES = ("fd", "sys", "no", "tee-sys")


class BadRequest(MangekyoError):
    """The command line cannot be followed. The exit status is 2."""


@dataclass
class Request:
    #: By the flag's main spelling. A switch has True.
    values: dict[str, Any] = field(default_factory=dict)
    #: For pytest, with the shared flags among them.
    rest: list[str] = field(default_factory=list)
    _taken: set[str] = field(default_factory=set)

    @property
    def own(self) -> list[str]:
        """The flags that pytest does not know."""
        return [name for name in self.values if not FLAGS[name].is_shared]

    def take(self, name: str, default: Any = None) -> Any:
        """A flag's value. One that is never taken has had no effect."""
        self._taken.add(name)
        return self.values.get(name, default)

    def has_any(self, flags: Iterable[Flag]) -> bool:
        return any(flag.name in self.values for flag in flags)

    def ignored(self, what: str) -> list[str]:
        return [f"{name} does not apply to {what}, and is ignored" for name in self.own if name not in self._taken]

    def repeated(self, *names: str) -> list[str]:
        """Those of the flags that were given, to hand on."""
        given = {name: self.values[name] for name in names if name in self.values}
        return [name if value is True else f"{name}={value}" for name, value in given.items()]


def read(arguments: Sequence[str]) -> Request:
    request, waiting, blank = Request(), list(arguments), None
    while waiting:
        argument = waiting.pop(0)
        name, equals, attached = argument.partition("=")
        if name in REFUSED:
            raise BadRequest(f"{name} is not supported: {REFUSED[name]}")
        if not (flag := FLAGS.get(name)):
            request.rest.append(argument)
            continue
        # A negative number is a value, to be refused as one.
        follows = flag.takes and waiting and not re.match(r"-[^\d.]", waiting[0])
        given = attached if equals else waiting.pop(0) if follows else None
        if name == "--capture" and given in _PYTEST_CAPTURES:
            request.rest.append(f"{name}={given}")
            continue
        if flag.is_shared and flag.takes and not (given or "").strip():
            blank = name
            request.rest.append(name if given is None else f"{name}={given}")
            continue
        name, value = flag.same_as or name, _value(flag, given)
        if why := REFUSED.get(f"{name} {value}"):
            raise BadRequest(f"{flag.name} {value} is not supported: {why}")
        request.values[name] = value
        if flag.is_shared:
            request.rest += request.repeated(name)
    # Among pytest's arguments alone, pytest says what is wrong with it.
    if blank and request.own:
        raise BadRequest(f"{blank} needs a value")
    return request


def _value(flag: Flag, given: str | None) -> Any:
    if not flag.takes:
        if given is not None:
            raise BadRequest(f"{flag.name} takes no value")
        return flag.alone or True
    if given is None and flag.alone is not None:
        return flag.alone
    try:
        return flag.read(given or "")
    except ValueError as expected:
        raise BadRequest(f"{flag.name} needs {expected}" + f", not {given!r}" * bool(given)) from None


def suggestions(arguments: Sequence[str]) -> list[str]:
    """For arguments that pytest has refused."""
    # The plugin's --gpu-time is no misspelling of --cpu-time.
    names = (argument.partition("=")[0] for argument in arguments if not re.match("--gpu-(?!cache|sui)", argument))
    close = {name: difflib.get_close_matches(name, FLAGS, n=1, cutoff=0.88) for name in names if name not in FLAGS}
    return [f"is {name} meant to be {found[0]}?" for name, found in close.items() if found]
