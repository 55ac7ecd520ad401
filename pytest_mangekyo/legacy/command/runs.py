"""A pytest run of some shipped tests, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

_FOR_A_WINDOW = ("--gpu-vsync", "--gpu-capture=F12")


@dataclass(frozen=True)
class PytestRun:
    #: Node ids under gates/. They select exactly, where -k would match parts of other names.
    tests: tuple[str, ...]
    #: For --gpu-set. A value that is a formal case's own picks that case.
    values: Mapping[str, Any] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    #: Opens a window where the device can, and draws offscreen where it cannot.
    tries_window: bool = False

    @property
    def is_of_cpu(self) -> bool:
        return all(test.startswith("cpu/") for test in self.tests)

    def offscreen(self) -> "PytestRun":
        options = tuple(option for option in self.options if option not in _FOR_A_WINDOW)
        return replace(self, options=options, tries_window=False)

    def unwatched(self) -> "PytestRun":
        """For an API that has neither windows nor captures."""
        options = tuple(option for option in self.offscreen().options if not option.startswith("--gpu-capture="))
        return replace(self, options=options, tries_window=False)

    def arguments(self, users: Sequence[str] = ()) -> list[str]:
        """The user's own --gpu-set wins over `values`, but a --gpu yields to the one device that this run is for."""
        settings = [f"--gpu-set={parameter}={value}" for parameter, value in self.values.items()]
        # With a --gpu the plugin would look for that device, and the CPU's cases need no Vulkan.
        users = [argument for argument in users if not (self.is_of_cpu and argument.startswith("--gpu="))]
        if any(option.startswith("--gpu=") for option in self.options) or self.is_of_cpu:
            # A device's id says its API.
            users = [argument for argument in users if not argument.startswith("--gpu-api=")]
        return [*settings, *users, *self.options, *["--gpu-window"] * self.tries_window]


@dataclass
class Plan:
    runs: list[PytestRun] = field(default_factory=list)
    #: Where it departs from what was asked for.
    notes: list[str] = field(default_factory=list)
    #: Further command lines of `mangekyo`, for when the runs are over.
    afterwards: list[list[str]] = field(default_factory=list)
    is_gate: bool = False
