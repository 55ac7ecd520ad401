"""The parent's side of timing many variants: replaces a process that one of them takes down."""

from collections.abc import Callable, Sequence

from ...errors import GpuError, MangekyoError, explains_itself
from ...measure.schedule import Progress
from ...process.child import Child, ChildLost
from .cards import SERVICE, START_SECONDS, CudaDevice
from .finding import Finding, Status
from .variant import Variant

__tracebackhide__ = explains_itself

#: So many failures in a row are the device's fault, and not the variants'.
_MOST_LOSSES = 3


def sweep(
    device: CudaDevice, variants: Sequence[Variant], timeout: float, show: Callable[[Progress], None]
) -> list[Finding]:
    """The caller holds the device's lock."""
    distinct = list(dict.fromkeys(variants))
    found: list[Finding] = []
    losses = 0

    def keep(finding: Finding) -> None:
        nonlocal losses
        found.append(finding)
        losses = 0
        show(Progress("timing", len(found) / len(distinct)))

    # With variants built ahead, a crash of the compiler may be that of any of them. So the rest are built one by one.
    first_problem, first_at = _run(device, distinct, True, timeout, keep), len(found)
    while len(found) < len(distinct) and losses < _MOST_LOSSES:
        if problem := _run(device, distinct[len(found) :], False, timeout, keep):
            found.append(Finding(Status.FAILED, problem))
            losses, first_problem = losses + 1, None
    if first_problem:
        found[min(first_at, len(found) - 1)] = Finding(Status.FAILED, f"{first_problem}, but not when tried again")
    untried = Finding(Status.FAILED, f"not tried, after {losses} variants in a row had failed")
    by_variant = dict(zip(distinct, found, strict=False))
    return [by_variant.get(variant, untried) for variant in variants]


def _run(
    device: CudaDevice, variants: list[Variant], ahead: bool, timeout: float, keep: Callable[[Finding], None]
) -> str | None:
    """Why the process stopped short, if it did. An error in a kernel leaves its context useless."""
    child = Child(SERVICE)
    try:
        try:
            child.call("open", device.card, patience=START_SECONDS)
        except (ChildLost, MangekyoError) as problem:
            raise GpuError(f"{device.id} cannot be opened: {_told(problem)}") from None
        try:
            child.call("time", variants, ahead, patience=timeout, on_note=keep)
        except (ChildLost, MangekyoError) as problem:
            return _told(problem).partition(". Its last output")[0]
        except RuntimeError as bug:
            # A spec can hold what no reference foresaw, and that must not cost the other variants their figures.
            return f"an error in pytest-mangekyo: {str(bug).splitlines()[-1]}"
        return None
    finally:
        child.kill()


def _told(problem: Exception) -> str:
    return f"the driver's process {problem}" if isinstance(problem, ChildLost) else str(problem)
