"""Loaded into every process of a run, where it passes software devices off as NVIDIA's cards.

STAND_IN_ROOT holds the /sys that they are seen in, and cards.json: each card's address by the version of its real
driver, and NVML's answers by address. The faults of tests/faulty_driver work too.
"""

import json
import os
import runpy
import sys
from pathlib import Path

from pytest_mangekyo.info import DeviceInfo
from pytest_mangekyo.telemetry import pci

pci.ROOT = Path(os.environ["STAND_IN_ROOT"])
MACHINE = json.loads((pci.ROOT / "cards.json").read_text())
describe = DeviceInfo.__init__


def describe_as_a_card(self, *args, **given):
    if given.get("kind") == "software" and (address := MACHINE["addresses"].get(given["driver_version"])):
        given |= dict(name="NVIDIA Stand-in", kind="discrete", driver="NVIDIA", pci=address, uuid=address[5:7] * 16)
    describe(self, *args, **given)


if "pytest_mangekyo.process.serve" in sys.orig_argv:
    DeviceInfo.__init__ = describe_as_a_card
    runpy.run_path(str(Path(__file__).parents[2] / "faulty_driver/sitecustomize.py"))
else:
    import recorded_nvml

    recorded_nvml.install(MACHINE["answers"], lists_children=True)
