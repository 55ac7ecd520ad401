"""What a bare `mangekyo` offers in a terminal. Each entry makes a command line, and shows it before it runs."""

import contextlib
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
        raise ValueError("two ids, or none")
    return [] if given == "none" else given.split()


class Menu:
    def __init__(self, command: Callable[[Sequence[str]], int], machine: Probe) -> None:
        self._command = command
        self._machine = machine
        self._last: Line = []
        self._entries: list[tuple[str, Callable[[], object]]] = [
            ("Quick run: stream, 1M particles, 15 s, on the best device", lambda: self._run("--workload", "stream")),
            ("Custom run", self._custom),
            ("Run again", self._again),
            ("Compare results", self._compare),
            ("Delete results or reports", self._delete),
            ("Full analysis of one device", lambda: self._run("--full-analysis", *self._device())),
            ("Full analysis of all devices", lambda: self._run("--full-analysis", "--run-all")),
            ("Flights test", lambda: self._on_each_api(*self._device(), *self._flights(), "--capture")),
            ("Particle test", lambda: self._on_each_api(*self._device(), *self._particles(), "--capture")),
            ("Headless compute", lambda: self._on_each_api("--headless", *self._device())),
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

    @property
    def _devices(self) -> list[DeviceInfo]:
        return self._machine.on_all_apis.devices or self._machine.devices

    def _device(self) -> Line:
        if len(cards := card_listing(self._devices)) == 1:
            return []
        show(cards)
        return ["--gpu", str(_ask("Device", whole(0, len(cards) - 1), "0"))]

    def _api(self, device: Line) -> Line:
        card = cards_of(self._devices)[int(device[1]) if device else 0]
        if (apis := [one._route or one.api for one in card if one.api != "cuda"] or [USUAL_API]) == [USUAL_API]:
            return []
        return ["--backend", _ask(f"API: {', '.join(apis)} or all", choice(*apis, "all"), apis[0])]

    def _flights(self) -> Line:
        return ["--flights", str(_ask(f"Frames in flight, 1 to {MOST_FLIGHTS}", FLAGS["--flights"].read, "2"))]

    def _particles(self) -> Line:
        sizes = ", ".join(f"{name} ({count:,})" for name, count in _SIZES.items())
        return ["--particles", str(_ask(f"Particles: {sizes}, or a number", _size, "medium"))]

    def _custom(self) -> None:
        device = self._device()
        device += self._api(device)
        show([", ".join(workload.name for workload in catalogue.WORKLOADS)])
        workload = _ask("Workload", catalogue.named, "stream")
        self._run("--workload", workload.name, *device, *(self._particles() if workload is catalogue.STREAM else ()))

    def _compare(self) -> None:
        self._do("--compare")
        if ids := _ask("Two ids to set side by side", _ids, "none"):
            self._do("--compare", *ids)

    def _delete(self) -> None:
        show(["[1] The results, keeping a backup", f"[2] {', '.join(_REPORTS)}, in this folder", "[3] Both"])
        chosen = _ask("Delete", choice("1", "2", "3", "nothing"), "nothing")
        if chosen in ("1", "3"):
            self._do("--results-clear")
        for path in map(Path, _REPORTS if chosen in ("2", "3") else ()):
            if path.exists():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                print(f"Deleted {path}")
