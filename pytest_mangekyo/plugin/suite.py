"""Loaded with -p, it selects the shipped suite, wherever each host of a fleet has that installed.

It is imported before pytest starts, so: PYTEST_DONT_REWRITE
"""

from ..folders import GATES


def pytest_load_initial_conftests(args: list[str]) -> None:
    args.insert(0, str(GATES))
