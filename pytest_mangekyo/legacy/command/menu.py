"""What a bare `mangekyo` offers in a terminal. Each entry makes a command line, and shows it before it runs."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...backend import USUAL_API
from ...device.selection import card_listing, cards_of
from ...errors import MangekyoError
from ...info import DeviceInfo
from ...measure.schedule import MOST_FLIGHTS
from ...terminal import show, warn
from ...text import paragraph
from ..results.groups import rankings
from ..results.store import ResultsFile
from . import catalogue
from .flags import FLAGS
from .machine import Probe
from .values import Reader, choice, whole

_SIZES = {"light": 1 << 16, "medium": 1 << 20, "heavy": 1 << 22, "extreme": 1 << 24}
_REPORTS = ("gpu-report.html", "gpu-report.md", "gpu-report-charts")
Line = list[str]


def _ask(question: str, read: Reader, default: str) -> Any:
    while True:
        try:
            return read(input(f"{question} [{default}]: ").strip() or default)
        except ValueError as expected:
            print(f"That takes {expected}.")
        except MangekyoError as problem:
            print(problem)


def _size(given: str) -> int:
    try:
        return _SIZES.get(given.lower()) or FLAGS["--particles"].read(given)
    except ValueError as expected:
        raise ValueError(f"{', '.join(_SIZES)}, or {expected}") from None


def _ids(given: str) -> list[str]:
    if given != "none" and len(given.split()) != 2:
        raise ValueError("two ranks or ids, or none")
    return [] if given == "none" else list(map(_id, given.split()))


def _id(given: str) -> str:
    """2.1 is the first of the group that --compare numbers 2. A lone group needs no number."""
    if not (place := re.fullmatch(r"(?:([0-9]{1,6})\.)?([0-9]{1,6})", given)):
        return given
    groups = dict(enumerate(rankings(ResultsFile(None).read().records), 1))
    ranking = groups.get(int(place[1]) if place[1] else len(groups) == 1)
    if not ranking or not 1 <= int(place[2]) <= len(ranking.entries):
        raise ValueError(f"a group and a rank from the tables above, such as 1.2, not {given}")
    return str(ranking.entries[int(place[2]) - 1]["id"])


class Menu:
    def __init__(self, command: Callable[[Sequence[str]], int], machine: Probe) -> None:
        self._command = command
        self._machine = machine
        self._last: Line = []
        self._entries: list[tuple[str, Callable[[], object]]] = [
            ("Quick run: stream, 1M particles, 15 s, on the best card", lambda: self._run("--workload", "stream")),
            ("Custom run: choose the card, the API, the workload and its size", self._custom),
            ("Run again", self._again),
            ("Compare results", self._compare),
            ("Delete results or reports", self._delete),
            (
                "Full analysis of one card: each API, a capture, then the report",
                lambda: self._run("--full-analysis", *self._device()),
            ),
            ("Full analysis of all cards", lambda: self._run("--full-analysis", "--run-all")),
            ("Flights test: one card, each API, with a capture", lambda: self._captured(self._flights)),
            ("Particle test: one card, each API, with a capture", lambda: self._captured(self._particles)),
            ("Headless compute: one card, each API", lambda: self._on_each_api("--headless", *self._device())),
        ]

    def offer(self) -> int:
        leave = len(self._entries)
        with contextlib.suppress(EOFError):
            while True:
                titles = [*(title for title, _ in self._entries), "Exit"]
                show(["", *(f"{f'[{number}]':>4} {title}" for number, title in enumerate(titles))])
                if (chosen := _ask("Your choice", whole(0, leave), "0")) == leave:
                    return 0
                try:
                    self._entries[chosen][1]()
                except (MangekyoError, OSError) as problem:
                    warn(str(problem))
        print()
        return 0

    def _do(self, *line: str) -> None:
        show([f"$ {shlex.join(['mangekyo', *line])}"])
        self._command(line)

    def _run(self, *line: str) -> None:
        self._last = list(line)
        self._do(*line)

    def _again(self) -> None:
        if self._last:
            self._do(*self._last)
        else:
            print("Nothing has run yet.")

    def _on_each_api(self, *line: str) -> None:
        self._run(*line, *("--backend", "all") * any(device.api != USUAL_API for device in self._devices))

    def _captured(self, setting: Callable[[], Line]) -> None:
        self._on_each_api(*self._device(), *setting(), "--capture")

    @property
    def _devices(self) -> list[DeviceInfo]:
        return self._machine.on_all_apis.devices or self._machine.devices

    def _device(self) -> Line:
        if len(cards := card_listing(self._devices)) == 1:
            return []
        show(map(paragraph, cards))
        return ["--gpu", str(_ask("Card", whole(0, len(cards) - 1), "0"))]

    def _api(self, device: Line) -> Line:
        card = cards_of(self._devices)[int(device[1]) if device else 0]
        if (apis := [one._route or one.api for one in card if one.api != "cuda"] or [USUAL_API]) == [USUAL_API]:
            return []
        return ["--backend", _ask(f"API: {', '.join(apis)} or all", choice(*apis, "all"), apis[0])]

    def _flights(self) -> Line:
        return ["--flights", str(_ask(f"Frames in flight, 1 to {MOST_FLIGHTS}", FLAGS["--flights"].read, "2"))]

    def _particles(self) -> Line:
        sizes = ", ".join(f"{name} ({count:,})" for name, count in _SIZES.items())
        show([paragraph(sizes)])
        return ["--particles", str(_ask("Particles: one of those, or a number", _size, "medium"))]

    def _custom(self) -> None:
        device = self._device()
        device += self._api(device)
        show([paragraph(", ".join(workload.name for workload in catalogue.WORKLOADS))])
        workload = _ask("Workload", catalogue.named, "stream")
        self._run("--workload", workload.name, *device, *(self._particles() if workload is catalogue.STREAM else ()))

    def _compare(self) -> None:
        self._do("--compare")
        if ids := _ask("Two to set side by side, by id or as GROUP.RANK", _ids, "none"):
            self._do("--compare", *ids)

    def _delete(self) -> None:
        show(["[1] The results, keeping a backup", f"[2] This folder's {', '.join(_REPORTS)}", "[3] Both"])
        chosen = _ask("Delete", choice("1", "2", "3", "nothing"), "nothing")
        if chosen in ("1", "3"):
            self._do("--results-clear")
        for path in map(Path, _REPORTS if chosen in ("2", "3") else ()):
            if path.exists():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                print(f"Deleted {path}")
