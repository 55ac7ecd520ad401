"""Loaded with -p, it selects the shipped suite, wherever each host of a fleet has that installed.

It is imported before pytest starts, so: PYTEST_DONT_REWRITE
"""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
#: In a wheel the gates are inside the package; in a checkout they are beside it.
GATES = next(folder for folder in (_PACKAGE / "gates", _PACKAGE.parent / "gates") if folder.is_dir())


def pytest_load_initial_conftests(args: list[str]) -> None:
    args.insert(0, str(GATES))
