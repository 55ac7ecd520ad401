"""The arguments, files and exit statuses of `mangekyo verdict` and `mangekyo report`."""

import argparse
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from .. import atomic, folders
from ..errors import MangekyoError
from ..history.comparison import Comparison, newly_failing
from ..history.run_log import take_up
from ..history.saved import (
    HOW_TO_MAKE_ONE,
    Formats,
    History,
    collector_paused,
    files_in,
    load,
    runs_named,
    storages_below,
)
from ..history.verdicts import USUAL_THRESHOLD, Baselines, parse_threshold
from ..terminal import path_argument, show, warn
from ..text import counted, paragraph, printable
from ..units import size_text
from . import series
from .curves import CurveLayout

_USUAL_PAGE = "gpu-report.html"


def _parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"mangekyo {command}", description=description, allow_abbrev=False)
    where = "where runs are saved (default: %(default)s)"
    parser.add_argument("--benchmark-storage", metavar="DIR", type=path_argument, default=".benchmarks", help=where)
    return parser


def _take_up(paths: Iterable[Path]) -> None:
    for path in paths:
        for note in take_up(path):
            warn(note)


def _loaded(paths: Sequence[Path], formats: Formats, *, with_checks: bool = False) -> History:
    history = load(paths, formats, with_checks=with_checks)
    for problem in history.problems:
        warn(f"warning: {problem}")
    if not history.runs:
        kind = "usable" if history.problems else "saved"
        raise MangekyoError(f"there is no {kind} run in {' or '.join(map(str, paths))}. {HOW_TO_MAKE_ONE}")
    return history


def _write(path: Path, chunks: Iterable[bytes]) -> str:
    if path.suffix.lower() == ".json":
        raise MangekyoError(f"cannot write {path}: that could overwrite results")
    atomic.write(path, chunks)
    return printable(f"Wrote {path} ({size_text(path.stat().st_size)})")


def _keyed_alike(sides: Sequence[History]) -> Iterator[History]:
    keyed = sides[0].formats.keyed_like(score for side in sides for run in side.runs for score in run.scores)
    for side in sides:
        yield History([replace(run, scores=list(map(keyed, run.scores))) for run in side.runs])


def _verdict(arguments: Sequence[str], formats: Formats) -> int:
    parser = _parser(
        "verdict",
        "Compares B with A. Exit status: 1 if a score is slower, a case newly fails or none compares; 2 for bad input.",
    )
    kinds = "a file, a folder of runs, or a saved run's number or name"
    parser.add_argument("before", metavar="A", type=path_argument, help=f"the baseline: {kinds}")
    parser.add_argument("after", metavar="B", type=path_argument, help="the scores to judge, likewise")
    parser.add_argument(
        "--gpu-regression", metavar="PERCENT", type=parse_threshold, default=USUAL_THRESHOLD, help="the threshold (3%%)"
    )
    parser.add_argument(
        "--md",
        metavar="FILE",
        nargs="?",
        const=Path("-"),
        type=path_argument,
        help="write Markdown, or without FILE print it",
    )
    given = parser.parse_intermixed_args(arguments)
    _take_up([given.benchmark_storage, given.before, given.after])
    named = [runs_named(side, given.benchmark_storage) for side in (given.before, given.after)]
    before, after = _keyed_alike([_loaded(paths, formats) for paths in named])
    judged = {os.path.realpath(source) for source in {run.source for run in after.runs}}

    def others(history: History) -> History:
        """A folder may hold the very run that is judged."""
        return History([run for run in history.runs if os.path.realpath(run.source) not in judged])

    if not (chosen := others(before).runs):
        raise MangekyoError(f"{given.before} holds no run but that of {given.after}, so there is nothing to compare")
    if given.before.is_dir():
        baselines = Baselines(chosen)
    else:
        # As in a run with --benchmark-compare=A, the storage's other runs show the spread.
        is_stored = given.benchmark_storage.resolve() in named[0][0].resolve().parents
        baselines = Baselines(others(load([given.benchmark_storage], formats)).runs if is_stored else chosen, chosen)
    comparison = Comparison(given.gpu_regression, broken=newly_failing(chosen, after.runs))
    for score in {str(score.key): score for run in after.runs for score in run.scores}.values():
        comparison.add(score, baselines.judge(score, comparison.threshold))
    met = {key.text for verdict in comparison.verdicts for key in (verdict.before.key, verdict.after.key)}
    last_scores = next((run.scores for run in reversed(chosen) if run.scores), [])
    comparison.missing = [score for score in last_scores if score.key.text not in met]
    show(_told(comparison, given.md))
    return int(comparison.fails)


def _told(comparison: Comparison, markdown: Path | None) -> list[str]:
    if markdown == Path("-"):
        return list(comparison.markdown())
    written = [_write(markdown, (f"{line}\n".encode() for line in comparison.markdown()))] if markdown else []
    blind = filter(None, [comparison.blind_spot])
    return [*comparison.lines(), paragraph(comparison.headline), *written, *map(paragraph, blind)]


@collector_paused()
def _report(arguments: Sequence[str], formats: Formats, layout: CurveLayout) -> int:
    parser = _parser(
        "report", f"Says which cards need attention, from saved runs and checks. By default it writes {_USUAL_PAGE}."
    )
    sources = "files and folders (default: the storage, and the usual results.json)"
    parser.add_argument("sources", metavar="SOURCE", nargs="*", type=path_argument, help=sources)
    parser.add_argument("--html", metavar="FILE", type=path_argument, help="one self-contained page")
    parser.add_argument(
        "--md", metavar="FILE", type=path_argument, help="Markdown, with PNG charts in a folder beside it"
    )
    parser.add_argument("--csv", metavar="FILE", type=path_argument, help="every score, as a time series")
    parser.add_argument(
        "--gpu-results", metavar="FILE", type=path_argument, help="a results.json, in place of the usual one"
    )
    parser.add_argument(
        "--gpu-artifacts", metavar="DIR", type=path_argument, help="where the workloads left pictures and captures"
    )
    given = parser.parse_intermixed_args(arguments)
    if given.gpu_artifacts and not given.gpu_artifacts.is_dir():
        raise MangekyoError(f"--gpu-artifacts {given.gpu_artifacts}: there is no such folder")
    outputs = [os.path.realpath(path) for path in (given.html, given.md, given.csv) if path]
    if len(set(outputs)) < len(outputs):
        raise MangekyoError("--html, --md and --csv each need a file of their own")
    sources_of = {path: [path, *(storages_below(path) if given.sources else ())] for path in _sources(given, formats)}
    _take_up(paths := [each for found in sources_of.values() for each in found])
    history = _loaded(paths, formats, with_checks=True)
    # A host whose runs were not copied would otherwise go unnoticed.
    for folder in filter(Path.is_dir, sources_of if given.sources else ()):
        if not any(map(files_in, sources_of[folder])):
            history.problems.append(problem := printable(f"{folder} holds no saved run"))
            warn(f"warning: {problem}")
    show(list(_written(history, given, layout)))
    return 0


def _sources(given: argparse.Namespace, formats: Formats) -> list[Path]:
    named = [given.gpu_results] if given.gpu_results else []
    for source in given.sources:
        # Windows' shells leave patterns to the program.
        named += [source] if source.exists() else [*map(Path, sorted(glob.glob(str(source))))] or [source]  # noqa: PTH207
    if given.sources:
        return named
    usual = [given.benchmark_storage, *([] if named else formats.usual_files())]
    if not (found := [path for path in usual if path.exists()] + named):
        raise MangekyoError(f"there is no saved run in {' or '.join(map(str, usual))}. {HOW_TO_MAKE_ONE}")
    return found


def _written(history: History, given: argparse.Namespace, layout: CurveLayout) -> Iterator[str]:
    from .contents import contents_of
    from .pictures import usual_folders

    if given.csv:
        yield _write(given.csv, series.chunks(history.scores()))
        if not (given.html or given.md):
            return
    # This machine's captures have nothing to do with files that were named.
    captures = given.gpu_artifacts or (None if given.sources else folders.captures_folder())
    artifacts = [given.gpu_artifacts] if given.gpu_artifacts else usual_folders(history.runs)
    contents = contents_of(history, artifacts, captures, layout)
    for problem in contents.problems[len(history.problems) :]:
        warn(f"warning: {problem}")
    yield contents.summary
    yield f"{contents.verdict.upper()}: {contents.headline}"
    if given.html or not given.md:
        from .page import page

        yield _write(given.html or Path(_USUAL_PAGE), [page(contents).encode()])
    if given.md:
        from .document import FILE_PATTERN, Document

        folder = given.md.parent / f"{given.md.stem}-charts"
        document = Document(contents, folder.name)
        yield _write(given.md, [document.text.encode()])
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            if re.fullmatch(FILE_PATTERN, old.name):
                old.unlink()
        for name, data in document.files.items():
            (folder / name).write_bytes(data)
        yield printable(f"Wrote {counted(len(document.files), 'image')} to {folder}")


def run(command: str, arguments: Sequence[str], formats: Formats, layout: CurveLayout) -> int:
    try:
        return _verdict(arguments, formats) if command == "verdict" else _report(arguments, formats, layout)
    except SystemExit as stop:
        return 2 if stop.code else 0
    except (MangekyoError, OSError) as problem:
        warn(str(problem))
        return 2
