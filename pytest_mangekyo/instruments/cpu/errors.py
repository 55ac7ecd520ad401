"""What can go wrong in native code."""

from ...errors import MangekyoError


class CpuError(MangekyoError):
    """A measurement could not be made as asked: a crash, a hang, a failed pin or request, or a bad parameter."""


class WrongOutput(MangekyoError, AssertionError):
    """A kernel's output differs from its reference, so its time means nothing."""
