"""What every `mangekyo` command does alike: taking a path, printing and warning."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from .text import printable


def expanded(path: str | os.PathLike[str]) -> Path:
    """`~someone` stays as it is if there is no such user, as in a shell. Path.expanduser would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def path_argument(text: str) -> Path:
    """pytest-benchmark also spells a folder as file://."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    if "://" in (plain := text.removeprefix("file://")):
        raise argparse.ArgumentTypeError(f"{text} is not a file or a folder")
    return expanded(plain)


def warn(text: str) -> None:
    print(f"mangekyo: {printable(text)}", file=sys.stderr)


def is_closed_pipe(problem: OSError) -> bool:
    """Of an error in writing. The second is how Windows says it."""
    return isinstance(problem, BrokenPipeError) or problem.errno == errno.EINVAL


def show(lines: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print("\n".join(lines), flush=True)
    except OSError as problem:
        if not is_closed_pipe(problem):
            raise
        # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
