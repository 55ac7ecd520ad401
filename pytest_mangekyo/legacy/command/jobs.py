"""A suite's jobs, and what of each is saved already."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...backend import USUAL_API
from ...device.viewing import capture_name
from ...info import DeviceInfo, listed_name
from ...instruments.cpu import detect
from ..results.encoding import graphics_api
from ..results.entry import Entry
from . import catalogue
from .catalogue import MOST_SOFTWARE_STEPS, Workload

_PARTICLES = (1 << 16, 1 << 20, 1 << 22, 1 << 24)
_STEPS = (16, 64, 256)
#: A formal window, with starting the device and checking its output.
_FRAME_SECONDS = 18
#: The others, on a card and on a software device.
_SECONDS = {"cinematic_liquid": (50, 70), "membw": (25, 70), "gpu_cache": (12, 15)}
_CPU_TURN_SECONDS, _CPU_MEMBW_SECONDS = 16, 40
#: Any other reason for a preview lies in the device, and would come up again.
_AVOIDABLE_PREVIEWS = ("--gpu-", "quick tier", "the window was")


@dataclass(frozen=True)
class SuiteCase:
    """One formal case, and so one record in results.json."""

    workload: Workload
    seconds: float
    values: Mapping[str, Any] = field(default_factory=dict)
    #: Tests that run before it, and add to its record.
    helpers: tuple[str, ...] = ()

    def is_in(self, entry: Entry) -> bool:
        config = entry.config
        return (
            config.get("contract", entry["workloadVersion"]).startswith(self.workload.contract)
            and {f"{key}={value}" for key, value in self.values.items()} <= set(config.get("case", "").split(","))
            and not config.get("previewReason", "").startswith(_AVOIDABLE_PREVIEWS)
            and entry["score"] > 0
        )


@dataclass(frozen=True)
class SuiteJob:
    device: DeviceInfo
    parts: tuple[SuiteCase, ...]
    captures: bool = False

    @property
    def is_drawn(self) -> bool:
        return self.parts[0].workload.kind == "draws"

    @property
    def fields(self) -> dict[str, Any]:
        first = self.parts[0]
        return {
            "backend": self.device._route or self.device.api,
            "workload": first.workload.name,
            "particles": first.values.get("particles", 0),
            "steps": first.values.get("steps", 0),
            "headless": int(not self.is_drawn),
        }

    @property
    def key(self) -> str:
        pattern = (
            "suite_v2|{}|{backend}|{workload}|particles={particles}|steps={steps}|headless={headless}|capture={:d}"
        )
        return pattern.format(listed_name(self.device), self.captures, **self.fields)

    @property
    def title(self) -> str:
        fields = self.fields
        size = "".join(f", {fields[name]:,} {name}" for name in ("particles", "steps") if fields[name])
        is_headless = self.parts[0].workload is catalogue.HEADLESS_STREAM
        return f"{fields['workload']}{size}{', headless' * is_headless} on {self.device.id}"

    def unscored(self, entries: Sequence[Entry]) -> tuple[SuiteCase, ...]:
        place = (listed_name(self.device), graphics_api(self.device.api, self.device._route))
        own = [entry for entry in entries if (entry["deviceName"], entry["graphicsApi"]) == place]
        return tuple(part for part in self.parts if not any(map(part.is_in, own)))

    def has_capture(self, folder: Path) -> bool:
        workload, values = self.parts[0].workload, self.parts[0].values
        case = "-".join([workload.contract, "formal", *(f"{key}:{value}" for key, value in values.items())])
        name = capture_name(f"{workload.test.rpartition('::')[2]}[{case}-{self.device.id}]")
        # The date tells this device's from those of one whose id begins the same.
        pattern = re.compile(rf"{re.escape(name)}-\d{{8}}-\d{{6}}-.*")
        return any(
            pattern.fullmatch(path.name) and path.is_file() and path.stat().st_size for path in folder.glob("*.rdc")
        )


def of_gpu(device: DeviceInfo, captures: bool) -> Iterator[SuiteJob]:
    steps = [count for count in _STEPS if count <= MOST_SOFTWARE_STEPS or not device.software]
    cases: list[tuple[Workload, dict[str, Any]]] = [
        *(
            (stream, {"particles": count})
            for stream in (catalogue.STREAM, catalogue.HEADLESS_STREAM)
            for count in _PARTICLES
        ),
        *((catalogue.GPU_BURN, {"steps": count}) for count in steps),
        (catalogue.LIQUID, {"solver": "mpm"}),
    ]
    if device.api == USUAL_API:
        cases += [(catalogue.MEMBW, {}), (catalogue.GPU_CACHE, {})]
    captures &= device.api == USUAL_API
    for workload, values in cases:
        seconds = _SECONDS[workload.name][device.software] if workload.name in _SECONDS else _FRAME_SECONDS
        yield SuiteJob(device, (SuiteCase(workload, seconds, values),), captures and workload.kind == "draws")


def of_cpu() -> Iterator[SuiteJob]:
    topology = detect.topology()
    device, turns = detect.device(topology), {"all": 1, "each": len(topology.processors)}
    yield SuiteJob(
        device,
        tuple(SuiteCase(catalogue.CPU_MIXED, turns[cores] * _CPU_TURN_SECONDS, {"cores": cores}) for cores in turns),
    )
    yield SuiteJob(device, (SuiteCase(catalogue.CPU_MEMBW, _CPU_MEMBW_SECONDS, helpers=(catalogue.CPU_STORAGE.test,)),))
