"""Which of the shipped cases each level runs."""

from dataclasses import dataclass

_FILES = ("test_parity.py", "test_perturbation.py", "speeds.py")
#: Their mirrors take the host many seconds, and another gate runs their shader.
_SLOW_GATES = ("test_vulkanpturbprobe", "test_vulkanpturbdc")
#: All that runs through CUDA on a card that Vulkan also has.
SPEEDS = ("test_peak", "test_matrix", "test_bandwidth", "test_link")


@dataclass(frozen=True)
class CheckLevel:
    name: str
    tier: str
    #: Unless --gpu-time gives another length.
    burn_seconds: float | None
    left_out: tuple[str, ...]

    @property
    def files(self) -> tuple[str, ...]:
        return (*_FILES, "burn.py") if self.burn_seconds else _FILES


LEVELS = {
    level.name: level
    for level in (
        CheckLevel("quick", "quick", None, _SLOW_GATES),
        CheckLevel("standard", "formal", 120, ()),
        CheckLevel("burn", "quick", 600, _SLOW_GATES),
    )
}
