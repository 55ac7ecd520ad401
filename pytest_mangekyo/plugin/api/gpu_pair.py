"""What the `gpu_pair` fixture gives a test."""

from collections.abc import Callable
from pathlib import Path

from ...device.pair import PairExecutor, SharedJob, shared_job
from ...errors import explains_itself
from ...job.job import Job
from ...job.viewing import SHARING_MODES
from ...shader.compiler import Compiler
from .gpu import Gpu

__tracebackhide__ = explains_itself


class GpuPair:
    """Two devices. `info` describes them as one, and `info.members` each."""

    def __init__(self, executor: PairExecutor, compiler: Compiler, test_folder: Callable[[], Path]) -> None:
        self.info = executor.info
        self._executor = executor
        self._gpus = [Gpu(member, compiler, test_folder) for member in executor.members]

    def share(self, mode: str, make: Callable[[Gpu], Job]) -> SharedJob:
        """A job for `score`, whose draws the two devices divide: by frames for "afr", and by halves for "sfr".

        `make(gpu)` builds the whole frame, once for each device. Both run every pass that is not a draw. The
        result's `image` is the last composed frame. For "afr", `previous` is the other device's last.
        """
        if mode not in SHARING_MODES:
            raise ValueError(f"share(): the mode is {' or '.join(SHARING_MODES)}, not {mode!r}")
        jobs = [make(gpu) for gpu in self._gpus]
        for job, gpu in zip(jobs, self._gpus, strict=True):
            if not isinstance(job, Job) or job._executor is not gpu._executor:
                raise TypeError(f"share(): the function must return a job of the gpu that it is given, not {job!r}")
        return shared_job(self._executor, mode, jobs)

    def __repr__(self) -> str:
        return f"<GpuPair {self.info.id}>"
