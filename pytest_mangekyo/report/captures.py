"""A row for each RenderDoc capture in a folder."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import MangekyoError
from ..history import traces
from ..text import counted, printable
from ..units import size_text

HEADS = (
    "capture",
    "size",
    "draws",
    "dispatches",
    "copies",
    "barriers",
    "submits",
    "calls",
    "costliest call",
)
REMARK = (
    "The API calls of each captured frame. A call's share is of the host's time in all of them, and not of the GPU's."
)
_MOST_CAPTURES = 20
_KINDS = (
    ("vkCmdDraw",),
    ("vkCmdDispatch",),
    ("vkCmdCopyBuffer", "vkCmdCopyImage", "vkCmdBlitImage"),
    ("vkCmdPipelineBarrier",),
    ("vkQueueSubmit",),
    ("",),
)


#: A cell for each of the HEADS.
Capture = tuple[str, ...]


def captures_in(folder: Path, problems: list[str]) -> Iterator[Capture]:
    """The newest first."""
    found = [path for path in folder.glob("*.[rR][dD][cC]") if path.is_file()]
    found.sort(key=lambda path: (-path.stat().st_mtime, path.name))
    if older := found[_MOST_CAPTURES:]:
        problems.append(printable(f"{counted(len(older), 'older capture')} in {folder}: a report has {_MOST_CAPTURES}"))
    for path in found[:_MOST_CAPTURES]:
        try:
            yield _row(path, _trace_of(path))
        except MangekyoError as problem:
            problems.append(printable(f"{path} is left out: {problem}"))


def _trace_of(capture: Path) -> traces.Trace:
    if (saved := traces.trace_beside(capture)).is_file():
        return traces.read(saved)
    # A report leaves its sources as they are.
    with tempfile.TemporaryDirectory() as scratch:
        traces.convert(capture, made := Path(scratch, "trace.json"))
        return traces.read(made)


def _row(path: Path, trace: traces.Trace) -> Capture:
    spent = trace.ticks
    costliest = max(spent, key=spent.__getitem__, default="")
    return (
        printable(path.name),
        size_text(path.stat().st_size),
        *(f"{trace.count(*kind):,}" for kind in _KINDS),
        printable(f"{costliest}, {spent[costliest] / sum(spent.values()):.0%}") if spent.get(costliest) else "",
    )
