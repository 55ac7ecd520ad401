"""A machine that is only described, and what pytest would make of a translation."""

import importlib
import shlex
import subprocess
import sys

import pytest

from pytest_mangekyo import plugin
from pytest_mangekyo.device.discovery import Found
from pytest_mangekyo.legacy import plugin as legacy_plugin
from pytest_mangekyo.legacy.command import request, translate
from pytest_mangekyo.legacy.command.machine import Probe
from pytest_mangekyo.plugin.cases import cases

from ..support import described_device

CARD = described_device(id="card")
SOFT = described_device(id="soft", name="llvmpipe", kind="software")
MOLTEN = described_device(id="molten", name="Apple M4", kind="integrated", translated="MoltenVK")
COMMAND = "import sys, pytest_mangekyo.cli as cli; sys.exit(cli.main())"


def machine(*devices, no_window=None, no_capture=None, problems=None):
    made = Probe()
    made.devices = list(devices or (CARD, SOFT, MOLTEN))
    made.on_all_apis = Found(made.devices, problems or {})
    made.devices = [device for device in made.devices if device.api == "vulkan"]
    made.why_no_window, made.why_no_capture = no_window, no_capture
    return made


def planned(line, on=None):
    asked = request.read(shlex.split(line))
    assert not translate.is_suite(asked)
    return translate.translate(asked, on or machine())


def formal_cases(run):
    """As the plugin makes them, from the run's arguments and the markers of the shipped tests."""
    parser = pytest.Parser(_ispytest=True)
    for each in (plugin, legacy_plugin):
        each.pytest_addoption(parser)
    given = parser.parse([argument.replace("--gpu=", "--mangekyo-gpu=") for argument in run.arguments()])
    overrides, found = dict(given.mangekyo_set), []
    for test in run.tests:
        path, name = test.split(".py::")
        function = getattr(importlib.import_module(f"gates.{path.replace('/', '.')}"), name)
        for mark in (mark for mark in function.pytestmark if mark.name == "workload"):
            tiers = {key: value for key, value in mark.kwargs.items() if key != "load"}
            found += [case for case in cases(overrides, *mark.args, **tiers) if case.tier == "formal"]
    assert overrides.keys() <= {key for case in found for key in case.values}
    assert not any(case.problem for case in found)
    return found


def mangekyo(line, folder, status=0, program=COMMAND):
    command = [sys.executable, "-c", program, *shlex.split(line)]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def tagged(output, tag):
    """The fields of each record with that tag."""
    rows = (line.split("\t") for line in output.splitlines())
    return [dict(cell.split("=", 1) for cell in row[1:]) for row in rows if row[0] == tag]
