"""`mangekyo --list-gpus` says why a card is not listed, on written /sys and /dev trees."""

import os
import sys

import pytest

from pytest_mangekyo import cli
from pytest_mangekyo.device import absence, discovery
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.telemetry import pci

from ..support import described_device

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows its bus")
SLOT, NODE = "0000:03:00.0", "dev/dri/renderD128"
NVIDIA, AMD, INTEL = "0x10de", "0x1002", "0x8086"
SOFTWARE = described_device(kind="software", name="llvmpipe")


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(pci, "ROOT", root := tmp_path / "root")

    def put(name, text=""):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    def build(vendor=None, driver=None, files=(), system="ID=ubuntu\nID_LIKE=debian", slot=SLOT):
        put("etc/os-release", system)
        for name in files:
            put(name)
        folder = f"sys/bus/pci/devices/{slot}"
        if vendor:
            put(f"{folder}/vendor", vendor)
            put(f"{folder}/class", "0x030000")
        if driver:
            put(f"sys/bus/pci/drivers/{driver}/bind")
            (root / folder / "driver").symlink_to(root / "sys/bus/pci/drivers" / driver)
            put(f"{folder}/drm/renderD128/dev")
            put(f"proc/driver/nvidia/gpus/{slot}/information", "Device Minor: \t 0\n")
        return root

    return build


@pytest.mark.parametrize(
    ("vendor", "driver", "files", "told"),
    [
        (NVIDIA, None, [], "no kernel driver has claimed it"),
        (AMD, "vfio-pci", [], "keeps it for a virtual machine"),
        (AMD, "amdgpu", [".dockerenv"], "add --device /dev/dri"),
        (NVIDIA, "nvidia", [".dockerenv"], "add --gpus all"),
        (NVIDIA, "nvidia", [".dockerenv", "dev/nvidia0"], "lacks the graphics capability"),
        (None, None, [".dockerenv", "dev/nvidiactl"], "-e NVIDIA_DRIVER_CAPABILITIES=all"),
        (NVIDIA, "nvidia", ["dev/nvidia0"], "for compute only"),
        (NVIDIA, "nvidia", ["dev/nvidia0", "etc/vulkan/icd.d/nvidia_icd.json"], "MIG mode"),
        (AMD, "amdgpu", [NODE, "usr/share/vulkan/icd.d/lvp_icd.json"], "apt-get install mesa-vulkan-drivers"),
        (AMD, "amdgpu", [NODE, "usr/share/vulkan/icd.d/radeon_icd.x86_64.json"], "is installed, but"),
        (AMD, "radeon", [NODE], "can use amdgpu"),
        (None, None, ["dev/dxg"], "under WSL"),
    ],
)
def test_each_cause_has_its_cure(host, vendor, driver, files, told):
    host(vendor, driver, files)
    (line,) = absence.explained([SOFTWARE], {})
    assert told in line


def test_a_container_that_has_the_capability_is_not_told_to_ask_for_it(host):
    host(NVIDIA, "nvidia", [".dockerenv", "dev/nvidia0"])
    (line,) = absence.explained([], {"NVIDIA_DRIVER_CAPABILITIES": "compute,graphics"})
    assert "graphics libraries on the host" in line


@pytest.mark.parametrize(
    ("system", "cure"),
    [
        ('ID=manjaro\nID_LIKE="arch"', "pacman -S vulkan-intel"),
        ('ID="rocky"\r\nID_LIKE="rhel centos fedora"', "dnf install mesa-vulkan-drivers"),
        ("", "Install Mesa's Vulkan drivers"),
    ],
)
def test_a_processors_own_graphics_get_the_command_of_that_system(host, system, cure):
    host(INTEL, "i915", [NODE], system, slot="0000:00:02.0")
    (line,) = absence.explained([], {})
    assert cure in line


@pytest.mark.parametrize(
    ("mode", "marks", "cure"),
    [(0o660, [], "usermod -aG"), (0o660, [".dockerenv"], "--group-add"), (0o600, [], "setfacl")],
)
def test_a_device_file_without_the_right_to_it(host, monkeypatch, mode, marks, cure):
    node = host(AMD, "amdgpu", [NODE, *marks]) / NODE
    node.chmod(mode)
    os.chown(node, -1, os.getgid() or 109)
    # Root may open anything.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    (line,) = absence.explained([], {})
    assert f"no right to {node}" in line
    assert cure in line


@pytest.mark.parametrize("address", [SLOT, None])
def test_nothing_is_said_of_a_card_that_is_or_may_be_listed(host, address):
    host(AMD, "amdgpu", [NODE])
    host(INTEL, "i915", slot="0000:00:02.0")
    assert list(absence.explained([described_device(pci=address)], {"VK_DRIVER_FILES": "radeon.json"})) == []


def test_the_command_explains_an_empty_list(host, monkeypatch, capsys):
    host(NVIDIA)
    monkeypatch.setenv("VK_ICD_FILENAMES", "gone.json")
    nothing = discovery.Found([], {"vulkan": Unsupported("no Vulkan driver")})
    monkeypatch.setattr(discovery, "discover_on", lambda apis: nothing)
    assert cli.main(["--list-gpus"]) == 1
    told = capsys.readouterr().err
    assert "VK_ICD_FILENAMES=gone.json hides other drivers" in told
    assert f"the NVIDIA card at {SLOT} is not listed: no kernel driver" in told
