"""Where the suite and the locks are, and the folder for scores and captures, which the original program shares."""

import os
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

_PACKAGE = Path(__file__).parent
#: In a wheel the gates are inside the package; in a checkout they are beside it.
GATES = next(folder for folder in (_PACKAGE / "gates", _PACKAGE.parent / "gates") if folder.is_dir())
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


def shared_temporary_folder(environment: Mapping[str, str] = os.environ, system: str = sys.platform) -> Path:
    """One for all users, though Windows and macOS give each their own. A TMPDIR that the user chose is kept."""
    chosen = environment.get("TMPDIR", "")
    if system == "win32" and not chosen and (public := environment.get("PUBLIC")):
        return Path(public)
    if system == "darwin" and re.fullmatch(r"(/private)?/var/folders/[^/]+/[^/]+/T/?", chosen):
        return Path("/tmp")
    return Path(tempfile.gettempdir())


def captures_folder() -> Path:
    return data_folder() / "captures"
