"""Test and benchmark GPUs and shaders with pytest: no score without proof.

PYTEST_DONT_REWRITE: the `mangekyo` command imports this module before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import GpuError, ShaderError
    from .instruments.ptx.ptx import Ptx
    from .job.job import Job
    from .job.resources import Buffer
    from .job.result import Result, Versus
    from .legacy.results.store import ResultsFile
    from .measure.digest import digest
    from .measure.near import near
    from .plugin.api.cpu import Cpu
    from .plugin.api.gpu import Gpu
    from .plugin.api.gpu_pair import GpuPair
    from .plugin.score import Score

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
    "Buffer": ".job.resources",
    "Cpu": ".plugin.api.cpu",
    "Gpu": ".plugin.api.gpu",
    "GpuError": ".errors",
    "GpuPair": ".plugin.api.gpu_pair",
    "Job": ".job.job",
    "Ptx": ".instruments.ptx.ptx",
    "Result": ".job.result",
    "ResultsFile": ".legacy.results.store",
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
