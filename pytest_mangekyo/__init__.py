"""Test and benchmark GPUs and shaders with pytest: no score without proof.

PYTEST_DONT_REWRITE: the `mangekyo` command imports this module before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cpu.cpu import Cpu
    from .device.gpu import Gpu
    from .device.pair import GpuPair
    from .errors import GpuError, ShaderError
    from .history.store import ResultsFile
    from .job.buffer import Buffer
    from .job.job import Job
    from .job.result import Result, Versus
    from .measure.digest import digest
    from .measure.near import near
    from .plugin.score import Score
    from .ptx.ptx import Ptx

__all__ = [
    "Buffer",
    "Cpu",
    "Gpu",
    "GpuError",
    "GpuPair",
    "Job",
    "Ptx",
    "Result",
    "ResultsFile",
    "Score",
    "ShaderError",
    "Versus",
    "digest",
    "near",
]

# The plugin loads into every pytest run, so numpy must wait until a name is asked for.
_HOMES = {
    "Buffer": ".job.buffer",
    "Cpu": ".cpu.cpu",
    "Gpu": ".device.gpu",
    "GpuError": ".errors",
    "GpuPair": ".device.pair",
    "Job": ".job.job",
    "Ptx": ".ptx.ptx",
    "Result": ".job.result",
    "ResultsFile": ".history.store",
    "Score": ".plugin.score",
    "ShaderError": ".errors",
    "Versus": ".job.result",
    "digest": ".measure.digest",
    "near": ".measure.near",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
