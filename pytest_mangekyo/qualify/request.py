"""The arguments of `mangekyo check`. Whatever is wrong with them is said before a card is touched."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import atomic
from ..errors import MangekyoError
from ..terminal import path_argument
from ..units import count_argument, seconds_argument
from . import yardsticks
from .levels import LEVELS, CheckLevel
from .speed import Speeds

_DESCRIPTION = "Says of each card whether it is there, sound and as fast as it should be: PASS, WARN or FAIL."
_EPILOG = (
    "Other arguments go to pytest, such as --gpu WHICH (default: every hardware GPU), --junitxml=FILE, and "
    "--dist each --tx ssh=HOST for a fleet. Exit status: 1 for a FAIL, 2 for bad arguments."
)


@dataclass(frozen=True)
class CheckRequest:
    level: CheckLevel = LEVELS["quick"]
    burn_seconds: float | None = None
    expected: int | None = None
    baseline: Speeds | None = None
    references: Speeds = field(default_factory=dict)
    json: Path | None = None
    saves_reference: bool = False
    strict: bool = False
    verbosity: int = 0
    #: Whether the user has left cases out.
    is_narrowed: bool = False
    #: For pytest.
    rest: Sequence[str] = ()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mangekyo check", description=_DESCRIPTION, epilog=_EPILOG, allow_abbrev=False)
    add = parser.add_argument
    lengths = "quick takes half a minute, standard about four minutes, and burn a little over its --gpu-time"
    add("--level", choices=LEVELS, type=lambda text: text.strip().lower(), default="quick", help=lengths)
    add("--expect", metavar="N", type=count_argument, help="how many cards each host must have")
    runs = "an earlier check's JSON, or a saved run by its file, number or name, to compare with by model"
    add("--baseline", metavar="RUN", type=path_argument, help=runs)
    add("--json", metavar="FILE", type=path_argument, help="write the verdicts and the inventory here")
    add("--save-reference", action="store_true", help="keep the sound cards' scores as their model's reference")
    burns = ", ".join(f"{level.burn_seconds} for {name}" for name, level in LEVELS.items() if level.burn_seconds)
    add("--gpu-time", metavar="SECONDS", type=seconds_argument, help=f"how long to burn (default: {burns})")
    add("--gpu-strict", action="store_true", help="exit with 1 for a WARN too")
    add("-v", "--verbose", action="count", default=0, help="show every case, score, failure and finding")
    add("--benchmark-storage", type=path_argument, help=argparse.SUPPRESS)
    add("-m", dest="marks", help=argparse.SUPPRESS)
    return parser


def read(arguments: Sequence[str]) -> CheckRequest:
    """Exits as argparse does, or raises for a file that cannot be used."""
    parser = _parser()
    given, rest = parser.parse_known_args(arguments)
    level, storage = LEVELS[given.level], given.benchmark_storage
    if given.marks is not None:
        parser.error("--level chooses the cases, so -m cannot; -k narrows them")
    if given.gpu_time and not level.burn_seconds:
        parser.error("--gpu-time is the length of the burn, which needs --level burn or --level standard")
    if given.save_reference and is_given("--gpu-set", rest):
        parser.error("--gpu-set changes what is measured, so its scores cannot be a reference")
    if given.json:
        _check_writable(given.json)
    return CheckRequest(
        level=level,
        burn_seconds=given.gpu_time or level.burn_seconds,
        expected=given.expect,
        baseline=given.baseline and yardsticks.baseline(given.baseline, storage or Path(".benchmarks")),
        references=yardsticks.references(),
        json=given.json and given.json.absolute(),
        saves_reference=given.save_reference,
        strict=given.gpu_strict,
        verbosity=given.verbose,
        rest=[*rest, *[f"--benchmark-storage={storage}"] * bool(storage)],
    )


def is_given(option: str, arguments: Sequence[str]) -> bool:
    return any(argument.partition("=")[0] == option for argument in arguments)


def _check_writable(file: Path) -> None:
    try:
        atomic.status(file)
    except OSError as problem:
        raise MangekyoError(f"cannot write {file}: {problem.strerror}") from None
    nearest = next(each for each in (file.absolute(), *file.absolute().parents) if each.exists())
    if not os.access(nearest, os.W_OK):
        raise MangekyoError(f"cannot write {file}: {nearest} is read-only")
