"""The PCI bus as Linux shows it, which knows every maker's cards whether or not a driver took them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .sample import LANE_RATES, PcieLink

ROOT = Path("/")
#: The display chips of servers' management boards and of virtual machines are by others.
MAKERS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_ADDRESS = re.compile(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
_DISPLAY_CLASS = "0x03"
#: Where Intel's processors have their own graphics, which are no card.
_BUILT_IN = ("Intel", "0000:00:02.0")
LENDERS = ("vfio-pci", "pci-stub", "pciback")


@dataclass(frozen=True)
class BusCard:
    address: str
    maker: str
    #: The kernel's driver for it, or blank.
    driver: str
    #: Whether it is kept from this process: for a virtual machine, another container or another user.
    is_withheld: bool


def read(path: Path) -> str:
    """A file may be absent, or refuse to be read while the card sleeps."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _devices() -> Path:
    return ROOT / "sys/bus/pci/devices"


def cards(*, built_in: bool = False) -> list[BusCard]:
    found = []
    for folder in sorted(_devices().glob("*")):
        maker = MAKERS.get(read(folder / "vendor").strip())
        # A virtual function is a share of a card that is listed itself.
        is_card = read(folder / "class").startswith(_DISPLAY_CLASS) and not (folder / "physfn").exists()
        if maker and is_card and (built_in or (maker, folder.name) != _BUILT_IN):
            driver = (folder / "driver").resolve().name if (folder / "driver").is_symlink() else ""
            found.append(BusCard(folder.name, maker, driver, _is_withheld(folder, driver)))
    return found


def device_files(address: str, driver: str) -> list[Path]:
    """Through which a program reaches the card. They need not exist."""
    if driver == "nvidia":
        minor = re.search(r"Device Minor:\s*(\d+)", read(ROOT / "proc/driver/nvidia/gpus" / address / "information"))
        return [ROOT / f"dev/nvidia{minor[1]}"] if minor else []
    return [ROOT / "dev/dri" / node.name for node in (_devices() / address).glob("drm/renderD*")]


def _is_withheld(folder: Path, driver: str) -> bool:
    """A container sees the host's whole bus, but has device files only for its own cards."""
    if driver in LENDERS:
        return True
    if not (files := device_files(folder.name, driver)) and driver != "nvidia":
        return False
    if present := [path for path in files if path.exists()]:
        return not any(os.access(path, os.R_OK | os.W_OK) for path in present)
    # The kernel's own /dev lacks a file only for a card that did not start.
    return not re.search(r"(?m)^\S+ /dev devtmpfs ", read(ROOT / "proc/self/mounts"))


def links(address: str) -> tuple[PcieLink | None, PcieLink | None, PcieLink | None]:
    """The link at this moment, the most that the card can do, and the most that its slot can."""
    card = (_devices() / address).resolve()
    chain = [card, *(folder for folder in card.parents if _ADDRESS.fullmatch(folder.name))]
    # AMD's and Intel's cards carry a switch of their own, whose outer port is the one in the slot.
    if len(chain) > 3 and len({read(folder / "vendor") for folder in chain[:3]}) == 1:
        chain = chain[2:]
    return _link(chain[0], "current"), _link(chain[0], "max"), _link(chain[1], "max") if chain[1:] else None


def _link(folder: Path, which: str) -> PcieLink | None:
    speed = re.match(r"\d{1,2}(\.\d)?(?= GT/s)", read(folder / f"{which}_link_speed"))
    # A device that has no link, or has dropped off it, gives 0, 63 or 255.
    width = re.fullmatch(r"1|2|4|8|12|16|32", read(folder / f"{which}_link_width").strip())
    if not speed or not width or float(speed[0]) not in LANE_RATES:
        return None
    return PcieLink(LANE_RATES.index(float(speed[0])) + 1, int(width[0]))
