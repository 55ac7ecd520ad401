"""The machine that this process runs on. What the system does not tell stays blank."""

import contextlib
import functools
import os
import platform
import re
import struct
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_ARCHITECTURES = {"x86_64|amd64": "x64", "i.86|x86|win32": "x86", "aarch64|arm64": "ARM64", "arm.*": "ARM32"}
_NARROWER = {"x64": "x86", "ARM64": "ARM32"}
#: What the firmware of a self-built PC holds in place of a name.
_PLACEHOLDER = re.compile(
    r"|system (product name|manufacturer)|to be filled.*|default string|not (specified|applicable)|o\.?e\.?m\.?|none",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Machine:
    model: str = ""
    cpu: str = ""
    memory_bytes: int = 0
    #: "Linux", "macOS" or "Windows", and its version in words.
    system: str = "Unknown"
    release: str = ""
    architecture: str = "Unknown"
    process_architecture: str = "Unknown"


@functools.cache
def machine() -> Machine:
    native = architecture(platform.machine())
    process = _NARROWER.get(native, native) if struct.calcsize("P") == 4 else native
    describe: dict[str, Callable[[], dict[str, Any]]] = {"Linux": linux, "Darwin": _macos, "Windows": _windows}
    known: dict[str, Any] = {"architecture": native, "process_architecture": process, "memory_bytes": _memory_bytes()}
    known["release"] = f"{platform.system()} {platform.release()}"
    return Machine(**known | describe.get(platform.system(), dict)())


def architecture(name: str) -> str:
    return next((ours for theirs, ours in _ARCHITECTURES.items() if re.fullmatch(theirs, name.lower())), "Unknown")


def _model(*candidates: tuple[str, str]) -> str:
    """From the first maker and product, of the machine and then its mainboard, that is a real name."""
    for maker, product in candidates:
        if not _PLACEHOLDER.fullmatch(product):
            return product if _PLACEHOLDER.fullmatch(maker) or product.startswith(maker) else f"{maker} {product}"
    return ""


def _memory_bytes() -> int:
    if sys.platform == "win32":
        import ctypes

        kibibytes = ctypes.c_ulonglong()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kibibytes))
        return kibibytes.value << 10
    with contextlib.suppress(ValueError, OSError):
        return max(0, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return 0


def linux(root: Path = Path("/")) -> dict[str, Any]:
    def read(name: str) -> str:
        with contextlib.suppress(OSError):
            return (root / name).read_text(errors="replace").strip("\0 \n")
        return ""

    name = "Linux"
    with contextlib.suppress(OSError):
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    cpu = re.search(r"^(?:model name|Hardware|cpu model)[ \t]*: (.*)", read("proc/cpuinfo"), re.MULTILINE)
    firmware = "sys/class/dmi/id"
    return {
        "system": "Linux",
        "release": f"{name} (kernel {platform.release()})",
        "cpu": cpu[1].strip() if cpu else "",
        "model": _model(
            (read(f"{firmware}/sys_vendor"), read(f"{firmware}/product_name")),
            (read(f"{firmware}/board_vendor"), read(f"{firmware}/board_name")),
            ("", read("proc/device-tree/model")),
        ),
    }


def _macos() -> dict[str, Any]:
    def read(name: str) -> str:
        with contextlib.suppress(OSError):
            return subprocess.run(["/usr/sbin/sysctl", "-n", name], capture_output=True, text=True).stdout.strip()
        return ""

    return {
        "system": "macOS",
        "release": f"macOS {platform.mac_ver()[0]}",
        "cpu": read("machdep.cpu.brand_string"),
        "model": read("hw.model"),
    }


def _windows() -> dict[str, Any]:
    def read(key: str, name: str) -> str:
        if sys.platform == "win32":
            import winreg

            path = rf"HARDWARE\DESCRIPTION\System\{key}"
            with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as opened:
                return str(winreg.QueryValueEx(opened, name)[0]).strip()
        return ""

    # Python 3.11 calls Windows 11 "10"; its builds start at 22000.
    build = platform.version().rpartition(".")[2]
    release = "11" if platform.release() == "10" and build.isdecimal() and int(build) >= 22000 else platform.release()
    return {
        "system": "Windows",
        "release": f"Windows {release} (NT {platform.version()})",
        "process_architecture": architecture(sysconfig.get_platform().removeprefix("win-")),
        "cpu": read(r"CentralProcessor\0", "ProcessorNameString"),
        "model": _model(
            (read("BIOS", "SystemManufacturer"), read("BIOS", "SystemProductName")),
            (read("BIOS", "BaseBoardManufacturer"), read("BIOS", "BaseBoardProduct")),
        ),
    }
