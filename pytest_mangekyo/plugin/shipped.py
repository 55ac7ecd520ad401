"""Lets `pytest --gpu all -m formal` run the shipped suite, in a folder that has no tests of its own."""

import os
from fnmatch import fnmatch
from pathlib import Path

import pytest

from ..folders import GATES
from .options import Options

_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


def is_wanted(config: pytest.Config, options: Options) -> bool:
    is_given_paths = config.args_source != pytest.Config.ArgsSource.INVOCATION_DIR
    return bool(options.formal and options.devices) and not is_given_paths and not _has_tests(config)


def _has_tests(config: pytest.Config) -> bool:
    def matches(path: Path, setting: str) -> bool:
        return any(fnmatch(path.name, each) or fnmatch(str(path), f"*/{each}") for each in config.getini(setting))

    for folder, inner, files in os.walk(config.invocation_params.dir):
        # A conftest may collect tests from any kind of file.
        if any(
            name == "conftest.py" or matches(Path(folder, name), "python_files")
            for name in files
            if name.endswith(".py")
        ):
            return True
        inner[:] = [
            name
            for name in inner
            if not matches(Path(folder, name), "norecursedirs")
            and not any(os.path.exists(Path(folder, name, mark)) for mark in _MARKS_OF_AN_ENVIRONMENT)  # noqa: PTH110
        ]
    return False


class Shipped:
    def __init__(self, config: pytest.Config) -> None:
        config.args[:] = [str(GATES)]
        # As --noconftest does, which was read too early for this: those above the suite are another project's.
        config.pluginmanager._noconftest = True

    def pytest_report_header(self) -> str:
        return "this folder has no tests, so the suite that ships with pytest-mangekyo runs"
