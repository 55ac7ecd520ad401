"""Where Mangekyo keeps results.json."""

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

#: Under the root; the first builds put it under the working directory.
RESULTS = Path("results", "results.json")
_BASES = {
    "win32": (("LOCALAPPDATA", ""), ("USERPROFILE", "AppData/Local")),
    "darwin": (("HOME", "Library/Application Support"),),
}
_OTHER_BASES = (("XDG_DATA_HOME", ""), ("HOME", ".local/share"))


def usual_path(environment: Mapping[str, str] = os.environ, system: str = sys.platform) -> Path:
    if root := environment.get("GPU_BENCH_DATA_DIR"):
        return Path(root, RESULTS)
    for variable, below in _BASES.get(system, _OTHER_BASES):
        if base := environment.get(variable):
            return Path(base, below, "GpuComputeBenchmark", RESULTS)
    return Path(tempfile.gettempdir(), "GpuComputeBenchmark", RESULTS)


def captures_folder() -> Path:
    return usual_path().parents[1] / "captures"
