"""RenderDoc captures as Chrome traces, and what such a trace says of its frame."""

import itertools
import json
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import MangekyoError
from ..units import size_text

_CONVERT_SECONDS = 120
_LEAST_FREE_BYTES = 1 << 20
#: Some 500,000 calls. Parsing takes several times a file's size in memory.
MOST_TRACE_BYTES = 64 << 20
#: What comes before this only makes the objects that the frame uses.
_FRAME_START = "Beginning of Capture"


@dataclass(frozen=True)
class Trace:
    #: By name: how often the frame made each call, and how long the host spent in it.
    calls: Counter[str]
    #: The format promises microseconds, but RenderDoc exports its timer's ticks, whose length it leaves out.
    ticks: dict[str, float]

    def count(self, *beginnings: str) -> int:
        return sum(count for name, count in self.calls.items() if name.startswith(beginnings))


def trace_beside(capture: Path) -> Path:
    return capture.with_suffix(".chrome.json")


def convert(capture: Path, trace: Path) -> None:
    if not (program := shutil.which("renderdoccmd")):
        raise MangekyoError("renderdoccmd is not on PATH")
    files = ["-f", str(capture.absolute()), "-o", str(trace.absolute())]
    command = [program, "convert", "-i", "rdc", "-c", "chrome.json", *files]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_CONVERT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as problem:
        raise MangekyoError(f"renderdoccmd did not finish: {problem}") from None
    if done.returncode or not trace.exists():
        last_words = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        # RenderDoc cuts a capture off without a word when the disk fills up.
        cause = "its disk is full; " * _is_full(capture.parent) + (last_words or f"exit status {done.returncode}")
        raise MangekyoError(f"renderdoccmd could not convert it: {cause}")


def _is_full(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    except OSError:
        return False


def read(path: Path) -> Trace:
    try:
        if path.stat().st_size > MOST_TRACE_BYTES:
            raise MangekyoError(f"its trace is larger than {size_text(MOST_TRACE_BYTES)}")
        return parse(json.loads(path.read_bytes()))
    except OSError as problem:
        raise MangekyoError(f"its trace cannot be read: {problem.strerror}") from None
    except (ValueError, RecursionError):
        raise MangekyoError("its trace is not JSON") from None


def parse(document: Any) -> Trace:
    """An event is a whole call, or its beginning, which a nameless end follows."""
    listed = document.get("traceEvents") if isinstance(document, dict) else None
    events = [event for event in listed if isinstance(event, dict)] if isinstance(listed, list) else []
    start = next((at for at, event in enumerate(events) if _FRAME_START in str(event.get("name"))), None)
    if start is None:
        raise MangekyoError("its trace holds no captured frame")
    calls: Counter[str] = Counter()
    ticks: dict[str, float] = {}
    for event, following in itertools.pairwise([*events[start:], {}]):
        if isinstance(name := event.get("name"), str) and not name.startswith("Internal"):
            calls[name] += 1
            spent = _span(event.get("ts"), following.get("ts")) if following.get("ph") == "E" else 0
            ticks[name] = ticks.get(name, 0) + spent
    return Trace(calls, ticks)


def _span(began: object, ended: object) -> float:
    if isinstance(began, int | float) and isinstance(ended, int | float) and 0 <= began <= ended < 2**63:
        return ended - began
    return 0
