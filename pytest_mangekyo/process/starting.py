"""How each system starts a child, and what its exit status means there."""

import os
import re
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

#: Homebrew's on ARM, Homebrew's on Intel and the SDK's global one, MacPorts', and the rest of dyld's own default.
_MAC_LIBRARIES = ("/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib", "/usr/lib")
_FALLBACK = "DYLD_FALLBACK_LIBRARY_PATH"
#: How Windows ends a process that crashes, from ntstatus.h.
_NTSTATUS = {
    0x80000003: "BREAKPOINT",
    0xC0000005: "ACCESS_VIOLATION",
    0xC0000006: "IN_PAGE_ERROR",
    0xC0000017: "NO_MEMORY",
    0xC000001D: "ILLEGAL_INSTRUCTION",
    0xC0000094: "INTEGER_DIVIDE_BY_ZERO",
    0xC00000FD: "STACK_OVERFLOW",
    0xC0000135: "DLL_NOT_FOUND",
    0xC0000142: "DLL_INIT_FAILED",
    0xC0000374: "HEAP_CORRUPTION",
    0xC0000409: "STACK_BUFFER_OVERRUN",
}
_FIRST_NTSTATUS = 0x80000000


def interpreter(own: Mapping[str, str] = os.environ, system: str = sys.platform) -> tuple[str, dict[str, str]]:
    """The program to start, and its environment."""
    # Idle BLAS threads spin, and would take cores from a software device.
    program, environment = sys.executable, {**own, "OPENBLAS_NUM_THREADS": "1"}
    if system == "win32" and (real := getattr(sys, "_base_executable", program)) != program:
        # A virtual environment's python.exe only starts the real one, whose process id we need.
        program, environment["__PYVENV_LAUNCHER__"] = real, program
    if system == "darwin":
        # The binding and GLFW ask for the Vulkan loader by its bare name, and dyld reads this only at the start.
        environment[_FALLBACK] = ":".join(filter(None, [own.get(_FALLBACK), *_loader_folders(own)]))
    return program, environment


def _loader_folders(environment: Mapping[str, str]) -> list[str]:
    named = [f"{environment[name]}/lib" for name in ("VULKAN_SDK", "HOMEBREW_PREFIX") if environment.get(name)]
    kits = Path(environment.get("HOME", "/")).glob("VulkanSDK/*/macOS/lib")
    newest_first = sorted(kits, key=lambda kit: [*map(int, re.findall(r"\d+", kit.parts[-3]))], reverse=True)
    return [*named, *_MAC_LIBRARIES, *map(str, newest_first)]


def ending(status: int) -> str:
    """Completes "the process ..."."""
    if status >= _FIRST_NTSTATUS:
        name = f"STATUS_{_NTSTATUS[status]}" if status in _NTSTATUS else "an exception"
        return f"crashed with {name} (0x{status:X})"
    if status >= 0:
        return f"exited with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    if name == "SIGKILL":
        return "was killed by SIGKILL, which often means that the host ran out of memory"
    return f"crashed with {name}"
