"""Where scores and captures are kept by default. The folder is shared with the original program."""

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

_BASES = {
    "win32": (("LOCALAPPDATA", ""), ("USERPROFILE", "AppData/Local")),
    "darwin": (("HOME", "Library/Application Support"),),
}
_OTHER_BASES = (("XDG_DATA_HOME", ""), ("HOME", ".local/share"))


def data_folder(environment: Mapping[str, str] = os.environ, system: str = sys.platform) -> Path:
    if root := environment.get("GPU_BENCH_DATA_DIR"):
        return Path(root)
    for variable, below in _BASES.get(system, _OTHER_BASES):
        if base := environment.get(variable):
            return Path(base, below, "GpuComputeBenchmark")
    return Path(tempfile.gettempdir(), "GpuComputeBenchmark")


def captures_folder() -> Path:
    return data_folder() / "captures"
