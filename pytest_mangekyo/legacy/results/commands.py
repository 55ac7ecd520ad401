"""The `mangekyo` commands that work on results.json and run no test."""

import argparse
import difflib
from collections.abc import Callable, Iterable, Sequence

from ...errors import ResultsError
from ...terminal import path_argument, show, warn
from ...text import counted, printable
from . import importing, views
from .entry import Entry
from .reader import Contents
from .store import ResultsFile

Command = Callable[[ResultsFile, argparse.Namespace], Iterable[str]]


def records_of(file: ResultsFile, contents: Contents | None = None) -> list[Entry]:
    """With a warning if the file is damaged."""
    contents = contents or file.read()
    if contents.damage:
        read = counted(len(contents.records), "record")
        warn(f"warning: {file.path} is damaged: {contents.damage}. {read} could be read.")
    return contents.records


def _nothing_saved(file: ResultsFile) -> str:
    return printable(f"No results in {file.path}. `mangekyo -m formal` makes some.")


def _list(file: ResultsFile, _: argparse.Namespace) -> Iterable[str]:
    if not (records := records_of(file)):
        return [_nothing_saved(file)]
    return [*views.listing(records), "", printable(f"{counted(len(records), 'record')} in {file.path}")]


def _with_id(records: list[Entry], wanted: str) -> Entry:
    matches = [entry for entry in records if entry["id"] == wanted]
    if not matches:
        close = difflib.get_close_matches(wanted, [entry["id"] for entry in records[-1000:]], n=1, cutoff=0.85)
        raise ResultsError(f"no record has the id {wanted}; " + (f"is it {close[0]}?" if close else "see --results"))
    if len(matches) > 1:
        warn(f"warning: {len(matches)} records have the id {wanted}; this is the last")
    return matches[-1]


def _compare(file: ResultsFile, given: argparse.Namespace) -> Iterable[str]:
    records = records_of(file)
    if given.compare:
        return views.pair(*(_with_id(records, wanted) for wanted in given.compare))
    if len(records) < 2:
        return [printable(f"A comparison needs two results, and {file.path} has {len(records)}.")]
    return views.comparison(records)


def _delete(file: ResultsFile, given: argparse.Namespace) -> Iterable[str]:
    change = file.delete(given.results_delete)
    if change.damage:
        warn(f"warning: {file.path} was damaged: {change.damage}. It is kept as {change.backup}")
    return [printable(f"Deleted {counted(len(change.records), 'record')} from {file.path}")]


def _clear(file: ResultsFile, _: argparse.Namespace) -> Iterable[str]:
    backup = file.clear()
    return [printable(f"Cleared {file.path}. The old file is kept as {backup}") if backup else _nothing_saved(file)]


def _export(file: ResultsFile, given: argparse.Namespace) -> Iterable[str]:
    if not (records := records_of(file, file.export(given.results_export))):
        raise ResultsError(f"{file.path} has no results, so nothing was written")
    return [printable(f"Wrote {counted(len(records), 'record')} to {given.results_export}")]


def _import(_: ResultsFile, given: argparse.Namespace) -> Iterable[str]:
    source = ResultsFile(given.results_import)
    if not (records := records_of(source)):
        raise ResultsError(f"{source.path} {'has no results' if source.path.exists() else 'does not exist'}")
    storage = given.benchmark_storage
    done = importing.save(records, storage)
    yield printable(f"Imported {counted(done.records, 'record')} as {counted(len(done.runs), 'run')} in {storage}")
    for count, why in ((done.already_there, "imported before"), (done.without_figures, "with neither time nor score")):
        if count:
            yield f"Left out {counted(count, 'record')} {why}"
    yield "See them with `pytest-benchmark compare --group-by=fullname --name=trial --columns=mean`"


#: Each flag with its function and what it takes.
_COMMANDS: dict[str, tuple[Command, int | str, str | None]] = {
    "--results": (_list, 0, None),
    "--compare": (_compare, "*", "ID"),
    "--results-delete": (_delete, 1, "ID"),
    "--results-clear": (_clear, 0, None),
    "--results-export": (_export, 1, "FILE.csv"),
    "--results-import": (_import, 1, "FILE"),
}


def is_asked_for(arguments: Sequence[str]) -> bool:
    """A misspelled one counts, so that it gets our usage and not pytest's."""
    return any(argument.startswith(("--results", "--compare")) for argument in arguments)


def _filled(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("mangekyo", allow_abbrev=False, add_help=False)
    one = parser.add_mutually_exclusive_group(required=True)
    for flag, (_, takes, metavar) in _COMMANDS.items():
        if takes:
            one.add_argument(
                flag,
                nargs=None if takes == 1 else takes,
                metavar=metavar,
                type=_filled if metavar == "ID" else path_argument,
            )
        else:
            one.add_argument(flag, action="store_const", const=True)
    parser.add_argument("--gpu-results", metavar="FILE", type=path_argument)
    parser.add_argument("--benchmark-storage", metavar="DIR", type=path_argument, default=".benchmarks")
    given = parser.parse_args(arguments)
    if given.compare and len(given.compare) != 2:
        parser.error("--compare takes two ids, or none")
    return given


def run(arguments: Sequence[str]) -> int:
    """The exit status: 1 if the command failed, 2 for bad arguments."""
    try:
        given = _parse(arguments)
    except SystemExit:
        return 2
    flag = next(flag for flag in _COMMANDS if getattr(given, flag[2:].replace("-", "_")) is not None)
    try:
        show(_COMMANDS[flag][0](ResultsFile(given.gpu_results), given))
    except OSError as problem:
        warn(str(problem))
        return 1
    return 0
