"""`mangekyo ptx`: its arguments, its table and its exit status."""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ... import atomic
from ...backend.settings import Settings
from ...device.lock import DeviceLock
from ...errors import MangekyoError, Unsupported
from ...measure.schedule import Progress
from ...terminal import path_argument, show, warn
from ...text import counted, printable, table
from ...units import seconds_argument
from . import cards, outputs, spec
from .cards import CudaDevice
from .finding import Check, Finding, Status
from .rows import Row, rows_of
from .sweep import sweep

_OPTIONS = {"xml": ".xml", "csharp": ".cs", "csv": ".csv", "json": ".json"}
_HEADS = ("id", "class", "instruction", "tickets", "cycles", "per cycle", "check", "notes")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "mangekyo ptx",
        description="Expands a spec into PTX instructions, and checks and times each on a CUDA device. "
        "Exit status: 1 if one gave wrong results, crashed or hung; 2 for bad input or no device.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "spec", metavar="SPEC", nargs="?", type=path_argument, default=spec.OWN, help="default: the built-in one"
    )
    for option in _OPTIONS:
        parser.add_argument(
            f"--{option}", metavar="FILE", type=path_argument, help="write this, in place of showing every row"
        )
    parser.add_argument("--no-timing", action="store_true", help="only expand the spec, which needs no GPU")
    parser.add_argument("--legacy-popularity", action="store_true", help="give every class an equal share")
    parser.add_argument("--only", metavar="A,B", default="", help="classes, and mnemonics or their starts")
    parser.add_argument("--gpu", metavar="WHICH", help="an index, an id or part of a name (default: the best device)")
    longest = "the longest that one variant may take (default: %(default)g)"
    parser.add_argument(
        "--gpu-timeout", metavar="SECONDS", type=seconds_argument, default=Settings.timeout, help=longest
    )
    return parser


def _files(given: argparse.Namespace) -> dict[str, Path]:
    """By format. A name that cannot work is refused now, and not after the timing."""
    files, taken = {}, {os.path.realpath(given.spec): "the spec"}
    for option, suffix in _OPTIONS.items():
        if (path := getattr(given, option)) is None:
            continue
        real = Path(os.path.realpath(path))
        if (other := taken.setdefault(str(real), f"--{option}")) != f"--{option}":
            raise MangekyoError(f"--{option} {path} would overwrite {other}")
        if real.name.lower() == "results.json":
            raise MangekyoError(f"--{option} {path} could overwrite a history of scores; give another name")
        try:
            atomic.status(real)
        except OSError as problem:
            raise MangekyoError(f"cannot write {path}: {problem.strerror}") from None
        if not os.access(next(each for each in (real, *real.parents) if each.exists()), os.W_OK):
            raise MangekyoError(f"cannot write {path}: permission denied")
        files[suffix] = path
    return files


def _device(wanted: str | None) -> CudaDevice:
    try:
        chosen = cards.choose(wanted or os.environ.get("MANGEKYO_GPU", "").strip())
    except Unsupported as absence:
        raise MangekyoError(f"{absence}. --no-timing expands the spec without one.") from None
    if len(chosen) > 1:
        raise MangekyoError(f"a table is of one device; give --gpu one of {', '.join(each.id for each in chosen)}")
    return chosen[0]


def _progress(progress: Progress | None) -> None:
    if sys.stderr.isatty():
        text = progress.phase + (f" {progress.share:.0%}" if progress.share else "") if progress else ""
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _timed(device: CudaDevice, entries: list[spec.SpecEntry], timeout: float) -> list[Finding]:
    lock = DeviceLock(device.info)
    try:
        lock.acquire(_progress)
        return sweep(device, [entry.variant for entry in entries], timeout, _progress)
    finally:
        lock.release()
        _progress(None)


def _cells(row: Row) -> tuple[str, ...]:
    start = (str(row._entry.id), row.category, row.instruction)
    if not row.status:
        return (*start, str(row._entry.subpopularity), "", "", "", "")
    if row.latency is None:
        return (*start, "", row.status, "", row.check, row.reason)
    return (*start, "", f"{row.latency:.2f}", f"{row.throughput:.3g}", row.check, row.chain)


def _lines(rows: list[Row], is_whole: bool) -> Iterator[str]:
    shown = [row for row in rows if is_whole or row.reason]
    if shown:
        yield from table(_HEADS, map(_cells, shown), right={"id", "tickets", "cycles", "per cycle"})
    classes = len({row._entry.cat for row in rows})
    counts = Counter(row.status for row in rows if row.status)
    parts = [f"{count:,} {status}" for status, count in counts.most_common()]
    if unproven := sum(row.check == Check.NONE for row in rows):
        parts.append(f"{unproven:,} with no reference")
    total = f"{counted(len(rows), 'variant')} in {classes:,} class{'es' * (classes != 1)}"
    yield ": ".join(filter(None, (total, ", ".join(parts))))


def _run(given: argparse.Namespace) -> int:
    read = spec.load(given.spec, legacy_popularity=given.legacy_popularity)
    entries, files = read.only(given.only), _files(given)
    started = time.monotonic()
    device = None if given.no_timing else _device(given.gpu)
    rows = rows_of(read, entries, _timed(device, entries, given.gpu_timeout) if device else None)
    status = int(any(row.status in (Status.WRONG, Status.FAILED) for row in rows))
    notes = []
    if device:
        card, seconds = device.card, time.monotonic() - started
        notes.append(f"Timed in {seconds:.1f} s on {card.name}, sm_{card.architecture}, CUDA {card.driver_version}")
    for suffix, path in files.items():
        try:
            outputs.save(path, suffix, outputs.Listing(read.classes, rows, device))
            notes.append(f"Wrote {path}")
        except MangekyoError as problem:
            warn(str(problem))
            status = 2
    # What could not be saved is shown.
    show([*_lines(rows, not files or status == 2), *map(printable, notes)])
    return status


def run(arguments: Sequence[str]) -> int:
    try:
        return _run(_parser().parse_args(arguments))
    except SystemExit as stop:
        return 2 if stop.code else 0
    except MangekyoError as problem:
        for line in str(problem).splitlines():
            warn(line)
        return 2
    except KeyboardInterrupt:
        warn("interrupted")
        return 130
