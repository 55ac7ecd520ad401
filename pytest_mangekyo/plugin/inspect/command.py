"""The arguments, the output and the exit status of `mangekyo inspect`."""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import pytest

from ...errors import MangekyoError, ShaderError
from ...job.linking import check_link, merged
from ...job.shaders import described
from ...job.stages import ShaderStage
from ...shader.compiler import Compiler
from ...shader.recipe import parsed_macros
from ...terminal import path_argument, show, warn
from ...text import counted, printable
from .starter import IMPORTS, ShaderEntry, starter
from .survey import included_names, shader_files, surveyed
from .wgsl_check import WgslCheck

_LINES_OF_A_CAUSE = 4
_OTHER = {"vert": ".frag", "frag": ".vert"}


def run(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "mangekyo inspect",
        description="For a shader, prints what it declares and a test to start from. For a folder, lists the shaders "
        "that cannot be run, and why. Exit status: 1 if a shader is refused, 2 for bad arguments.",
        allow_abbrev=False,
    )
    parser.add_argument("paths", metavar="PATH", nargs="+", type=path_argument, help="a shader, or a folder of them")
    paths = parser.parse_args(arguments).paths
    if lost := [path for path in paths if not path.exists()]:
        parser.error(printable(f"there is no file or folder {lost[0]}"))
    # pytest finds the project's include folders and macros, as it will for the test.
    options = ["--noconftest", "--capture=no", "--assert=plain", "--override-ini=addopts=", str(Path.cwd())]
    status = pytest.main(options, [_Inspection(paths)])
    return 2 if status == pytest.ExitCode.USAGE_ERROR else int(status)


class _Inspection:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        try:
            settings = config.getini("mangekyo_include"), parsed_macros(config.getini("mangekyo_defines"))
            with closing(Compiler(None, *settings, required=True)) as compiler, closing(WgslCheck()) as check:
                return (_list if any(path.is_dir() for path in self._paths) else _describe)(
                    compiler, check, self._paths
                )
        except MangekyoError as problem:
            warn(str(problem))
            return 2


def _list(compiler: Compiler, check: WgslCheck, paths: Sequence[Path]) -> int:
    files = list(dict.fromkeys(file for path in paths for file in (shader_files(path) if path.is_dir() else [path])))
    included, outcomes = set(included_names(files)), Counter[str]()
    strays = []
    for file in files:
        outcome, _, cause = surveyed(compiler, check, file, included)
        outcomes[outcome] += 1
        if outcome == "refused":
            lines = cause.removeprefix(file.name).lstrip(": ").splitlines()[:_LINES_OF_A_CAUSE]
            show([printable(f"{file}: {lines[0]}"), *(f"    {printable(line)}" for line in lines[1:])])
        elif outcome == "no entry":
            strays.append(printable(f"not counted: {file}, which has no entry point, and which no file here includes"))
    apart = {"included": "only included by others", "other stage": "for stages that pytest-mangekyo does not run"}
    show(
        [
            *strays,
            *(
                f"not counted: {counted(outcomes[name], 'file')} {what}"
                for name, what in apart.items()
                if outcomes[name]
            ),
            f"accepted {outcomes['accepted']} of {outcomes['accepted'] + outcomes['refused']}",
        ]
    )
    return int(bool(outcomes["refused"]) or not outcomes["accepted"])


def _describe(compiler: Compiler, check: WgslCheck, paths: Sequence[Path]) -> int:
    """What it prints is a test file."""
    comments, tests, names, status = [], [], Counter[str](), 0
    for path in dict.fromkeys(paths):
        _, stages, cause = surveyed(compiler, check, path)
        if not stages:
            for line in (cause if cause.startswith(path.name) else f"{path.name}: {cause}").splitlines():
                warn(line)
            status = 1
        for stage in stages:
            comments += [f"# {printable(line)}" for line in f"{path.name}: {described(stage)}".splitlines()]
        for entries in _runs(compiler, check, path, stages):
            words = [path.name.partition(".")[0], *(one.stage.interface.entry for one in entries if one.has_rivals)]
            names[name := re.sub(r"\W+", "_", "_".join(words), flags=re.ASCII).lower()] += 1
            try:
                tests += ["", "", *starter(name + f"_{names[name]}" * (names[name] > 1), entries)]
            except ShaderError as problem:
                comments.append(printable(f"# There is no test for {path.name}, since {problem}."))
    if comments:
        show([*comments, *(["", *IMPORTS, *tests] if tests else [])])
    return status


def _runs(
    compiler: Compiler, check: WgslCheck, path: Path, stages: Sequence[ShaderStage]
) -> Iterator[list[ShaderEntry]]:
    """The entry points of each job. A draw's other shader is looked for in the file, and then beside it."""
    own = _entries(path, stages)
    other = path.with_name(re.sub(r"\.(vert|frag)\b", lambda found: _OTHER[found[1]], path.name))
    beside = _entries(other, surveyed(compiler, check, other).stages) if other != path and other.is_file() else []
    paired: list[ShaderEntry] = []
    for entry in sorted(own, key=lambda entry: entry.stage.kind != "fragment"):
        if entry not in paired:
            pairs = ([entry, one] if entry.stage.kind == "vertex" else [one, entry] for one in own + beside)
            paired += (run := next(filter(_fit, pairs), [entry]))
            yield run


def _entries(path: Path, stages: Sequence[ShaderStage]) -> list[ShaderEntry]:
    kinds = Counter(stage.kind for stage in stages)
    return [ShaderEntry(path.as_posix(), stage, kinds[stage.kind] > 1) for stage in stages]


def _fit(pair: Sequence[ShaderEntry]) -> bool:
    vertex, fragment = (entry.stage for entry in pair)
    with suppress(ShaderError):
        if (vertex.kind, fragment.kind) == ("vertex", "fragment"):
            check_link(vertex.interface, fragment.interface)
            merged(vertex.interface.blocks + fragment.interface.blocks)
            return True
    return False
