import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from pytest_mangekyo.backend.settings import Settings
from pytest_mangekyo.device.cards import by_card
from pytest_mangekyo.device.discovery import Found
from pytest_mangekyo.device.naming import named
from pytest_mangekyo.device.selection import cards_of
from pytest_mangekyo.qualify import request, screen, survey
from pytest_mangekyo.qualify.evidence import Evidence
from pytest_mangekyo.qualify.verdicts import as_json, judge
from pytest_mangekyo.telemetry import amdgpu, pci, probe

from ..runs.conftest import no_driver, project, two_devices  # noqa: F401
from ..runs.test_fleets import host  # noqa: F401
from ..support import described_device
from .stand_in import recorded_nvml
from .support import HEALTHY, HEALTHY_ON_CUDA, MODEL, address, plug, scored


class RecordedHost:
    """Cards of which only the scores are made up: the real code reads their sensors and their bus."""

    def __init__(self, root):
        self.root, self.devices, self.answers = root, [], {}
        #: By the card's number: its scores, and the answers that change once it works.
        self.speeds, self.later = {}, {}
        #: CUDA's devices, its scores by the card's number, and by API why it lists nothing.
        self.on_cuda, self.cuda_speeds, self.problems = [], {}, {}

    def add(self, speeds=None, *, later=None, bus=None, info=None, listed=True, cuda=None, vulkan=True, **answers):
        number = len(self.speeds)
        place, self.speeds[number], self.later[number] = address(number), HEALTHY | (speeds or {}), later or {}
        folder = plug(self.root, place, **bus or {})
        if listed:
            self.answers[place] = recorded_nvml.H100 | answers
            facts = dict(name=answers.get("Name", MODEL), pci=place, uuid=f"{number:032x}", memory_bytes=80 << 30)
            self.devices += [described_device(**facts | (info or {}))] * vulkan
            if cuda is not None:
                self.on_cuda.append(described_device(**facts, api="cuda"))
                self.cuda_speeds[number] = HEALTHY | HEALTHY_ON_CUDA | cuda
        return folder

    def discover(self, apis, settings):
        return Found(by_card(named(map(replace, self.devices)), [list(map(replace, self.on_cuda))]), self.problems)

    def check(self, *arguments, gpu=None, change=lambda seen, device: None):
        stock, chosen = survey.survey(gpu, False, Settings())
        everyone = []
        for card, (device, *others) in zip(stock.cards, cards_of(chosen), strict=True):
            number = int(device.uuid, 16)
            seen = Evidence(card, before=probe.vitals_of(device, is_idle=True), passed=14)
            self.answers.get(device.pci, {}).update(self.later[number])
            for one in (device, *others):
                speeds = (self.cuda_speeds if one.api == "cuda" else self.speeds)[number]
                seen.scores += [scored(one, name, value) for name, value in speeds.items()]
            seen.scores.append(scored(device, "memory test", 1))
            seen.after = probe.vitals_of(device, is_idle=False)
            change(seen, device)
            everyone.append(seen)
        return Checked(judge(request.read(arguments), {"": stock}, everyone, {}))


@dataclass
class Checked:
    whole: object

    @property
    def json(self):
        return json.loads(json.dumps(as_json(self.whole)))

    @property
    def findings(self):
        """Of the host, and then of each card."""
        return [[(each.verdict, each.check) for each in one.findings] for one in (*self.whole.hosts, *self.whole.cards)]

    @property
    def text(self):
        return "\n".join(screen.lines(self.whole, 1000, 1000))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = RecordedHost(tmp_path / "root")
    recorded_nvml.install(made.answers, monkeypatch.setattr)
    monkeypatch.setattr(pci, "ROOT", made.root)
    monkeypatch.setattr(amdgpu, "PCI_DEVICES", made.root / "sys/bus/pci/devices")
    monkeypatch.setattr(probe, "_SETTLING_SECONDS", 0)
    monkeypatch.setattr(survey, "discover_on", made.discover)
    monkeypatch.chdir(tmp_path)
    return made


@pytest.fixture
def software(devices):
    """The ids of the software devices."""
    if not (found := [device.id for device in devices if device.software]):
        pytest.skip("needs a software device")
    return found


@pytest.fixture
def stand_ins(devices, tmp_path, monkeypatch):
    """Makes a card of a software device for each set of NVML's answers, in every later process. Gives their ids."""

    def make(*changes):
        versions = [device.driver_version for device in devices if device.software]
        if len(versions) < len(changes):
            pytest.skip(f"needs {len(changes)} software devices; ci/second-driver installs another")
        root, places = tmp_path / "root", [address(number) for number in range(len(changes))]
        for place in places:
            plug(root, place)
        # Without ratings they have no limits, which a CPU would be far below.
        usual = recorded_nvml.H100 | {"NumGpuCores": None, "MemoryBusWidth": None}
        answers = {place: usual | change for place, change in zip(places, changes, strict=True)}
        addresses = dict(zip(versions, places, strict=False))
        (root / "cards.json").write_text(json.dumps({"addresses": addresses, "answers": answers}))
        monkeypatch.setenv("STAND_IN_ROOT", str(root))
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")), prepend=os.pathsep)
        return [f"nvidia-stand-in{f'-pci-{place[5:7]}-00' * (len(places) > 1)}" for place in places]

    return make


@pytest.fixture
def check(project):  # noqa: F811
    """The real command, in a process of its own."""

    def run(*arguments):
        file = project.path / "check.json"
        file.unlink(missing_ok=True)
        command = [Path(sys.executable).with_name("mangekyo"), "check", "--json", file, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        print(done.stdout, done.stderr)
        done.json = json.loads(file.read_text()) if file.exists() else None
        cards = done.json["cards"] if done.json else ()
        done.findings = {card["id"]: [(one["verdict"], one["check"]) for one in card["findings"]] for card in cards}
        return done

    return run
