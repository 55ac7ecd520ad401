"""What can go wrong, sorted by whose fault it is."""

from typing import Any


class MangekyoError(Exception):
    """An error whose message says everything, so the harness's frames are left out of its traceback."""


class GpuError(MangekyoError):
    """The device or its driver failed: a crash, a hang, a loss, no memory, or a validation error."""


class ShaderError(MangekyoError):
    """A shader cannot be read or compiled, or the arguments do not fit what it declares."""


class ResultsError(MangekyoError, OSError):
    """A results.json cannot be read or changed as asked. It is left as it was."""


class Unsupported(MangekyoError):
    """The device or the installation lacks something. The case skips with this message."""


def explains_itself(excinfo: Any) -> bool:
    """For `__tracebackhide__`: hides the harness's frames unless the harness itself has a bug."""
    if excinfo is None:
        return True
    return isinstance(excinfo.value, MangekyoError) or not isinstance(excinfo.value, Exception)
