"""Why Vulkan does not list a card that the machine has, and the cure. Only Linux shows enough to tell."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..info import DeviceInfo
from ..telemetry import pci

_OVERRIDES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE")
_CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES"
#: By kernel driver, how the name of its Vulkan driver's manifest starts.
_MANIFESTS = {
    "nvidia": ("nvidia",),
    "nouveau": ("nouveau",),
    "amdgpu": ("radeon", "amd"),
    "i915": ("intel",),
    "xe": ("intel",),
}
#: By family of distributions: its command, and its package of Mesa's drivers, which some have for each maker.
_INSTALLS = {
    "debian": "apt-get install mesa-vulkan-drivers",
    "fedora": "dnf install mesa-vulkan-drivers",
    "arch": "pacman -S vulkan-{}",
    "suse": "zypper install libvulkan_{}",
}


def explained(listed: Sequence[DeviceInfo], environment: Mapping[str, str] = os.environ) -> Iterator[str]:
    """A line for each cause. `listed` is what Vulkan found."""
    hardware = [device for device in listed if not device.software]
    addresses = {device.pci for device in hardware}
    # A device without an address could be any card. Beside a card, nobody misses a processor's own graphics.
    on_bus = [] if None in addresses else pci.cards(built_in=not hardware)
    missing = [card for card in on_bus if card.address not in addresses]
    if hardware:
        missing = [card for card in missing if not card.is_withheld or _closed_files(card)]
    if missing or not listed:
        for name in filter(environment.get, _OVERRIDES):
            yield f"{name}={environment[name]} hides other drivers from the loader. Unset it."
    for card in missing:
        yield f"the {card.maker} card at {card.address} is not listed: {_cause(card, environment)}"
    if not (hardware or on_bus):
        # Some sandboxes show a card's files, but no bus.
        if (pci.ROOT / "dev/nvidiactl").exists():
            yield f"NVIDIA's kernel driver is here, but no card is listed: {_of_driver('nvidia', environment)}"
        elif (pci.ROOT / "dev/dxg").exists():
            yield "under WSL, Vulkan reaches a card only through Mesa's Dozen. Run on Windows itself instead."


def _closed_files(card: pci.BusCard) -> list[Path]:
    files = pci.device_files(card.address, card.driver)
    return [file for file in files if file.exists() and not os.access(file, os.R_OK | os.W_OK)]


def _cause(card: pci.BusCard, environment: Mapping[str, str]) -> str:
    if not card.driver:
        needed = "NVIDIA's driver" if card.maker == "NVIDIA" else "a newer kernel and its firmware"
        return f"no kernel driver has claimed it. `dmesg` says why; it may need {needed}."
    if card.driver in pci.LENDERS:
        return f"{card.driver} keeps it for a virtual machine. Bind it to its own driver."
    if closed := _closed_files(card):
        status = closed[0].stat()
        if status.st_gid == 0 or status.st_mode & 0o060 != 0o060:
            return f"you have no right to {closed[0]}. Ask for it: sudo setfacl -m u:$USER:rw {closed[0]}"
        if _is_container():
            return f"you have no right to {closed[0]}. Start the container with --group-add {status.st_gid}."
        return f"you have no right to {closed[0]}. Run `sudo usermod -aG {status.st_gid} $USER`, and log in again."
    if card.is_withheld:
        flag = "--gpus all" if card.driver == "nvidia" else "--device /dev/dri"
        return f"this container or sandbox was not given its device file. With Docker, add {flag}."
    return _of_driver(card.driver, environment)


def _of_driver(driver: str, environment: Mapping[str, str]) -> str:
    if driver == "radeon":
        return "the kernel's radeon driver has no Vulkan. Cards from 2012 on can use amdgpu instead."
    if driver not in _MANIFESTS:
        return f"no Vulkan driver is known to work with the kernel's {driver}."
    has_manifest = any(name.startswith(_MANIFESTS[driver]) for name in _manifests(environment))
    if driver == "nvidia" and _is_container():
        given = set(re.findall(r"\w+", environment.get(_CAPABILITIES, "")))
        if not (has_manifest or given & {"all", "graphics"}):
            return f"this container lacks the graphics capability. Start it with -e {_CAPABILITIES}=all."
    if has_manifest:
        usual = "the card is in MIG mode, libEGL or libXext is missing" if driver == "nvidia" else "it is too old"
        return (
            f"its Vulkan driver is installed, but does not start or does not take the card. Perhaps {usual}; "
            "`VK_LOADER_DEBUG=error,warn vulkaninfo --summary` and `dmesg` say more."
        )
    if driver == "nvidia":
        where = " on the host" * _is_container()
        return f"NVIDIA's driver is set up for compute only. Add its graphics libraries{where} (Ubuntu: libnvidia-gl)."
    return f"its Vulkan driver is not installed. {_install(_MANIFESTS[driver][0])}"


def _manifests(environment: Mapping[str, str]) -> list[str]:
    """From the folders that the loader searches."""
    folders = ["etc", "etc/xdg", "usr/local/etc", "usr/local/share", "usr/share"]
    folders += [part for name in ("XDG_CONFIG_DIRS", "XDG_DATA_DIRS") for part in environment.get(name, "").split(":")]
    return [file.name for folder in folders for file in (pci.ROOT / folder.lstrip("/")).glob("vulkan/icd.d/*.json")]


def _is_container() -> bool:
    marks = (".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io")
    return any((pci.ROOT / mark).exists() for mark in marks)


def _install(driver: str) -> str:
    families = " ".join(re.findall(r"(?m)^ID(?:_LIKE)?=(.*)", pci.read(pci.ROOT / "etc/os-release")))
    command = next((_INSTALLS[word] for word in re.findall(r"\w+", families) if word in _INSTALLS), None)
    return f"Run `sudo {command.format(driver)}`." if command else "Install Mesa's Vulkan drivers."
