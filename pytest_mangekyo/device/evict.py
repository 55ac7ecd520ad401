"""The job that empties a device's caches before a cold frame."""

from pathlib import Path

import numpy as np

from ..job.job import Job, JobRunner
from ..job.passes import make_pass
from ..job.resources import zeroed_buffer
from ..shader.cuda.twins import twin_of

_SHADER = Path(__file__).with_suffix(".spv")
#: Vulkan does not give cache sizes. This is twice the largest that a graphics card has.
BALLAST_BYTES = 256 << 20
_BYTES_A_THREAD, _BYTES_A_GROUP = 1 << 10, 1 << 18


def eviction(executor: JobRunner, *, is_smallest: bool = False) -> Job:
    groups = 1 if is_smallest else min(BALLAST_BYTES, executor.info.limits.storage_bytes) // _BYTES_A_GROUP
    nbytes = max(1, groups) * _BYTES_A_GROUP
    buffers = {"ballast": zeroed_buffer(nbytes // 4, np.uint32), "sink": zeroed_buffer(1, np.uint32)}
    spirv = _SHADER.read_bytes()
    code = (executor.info.api == "cuda" and twin_of(_SHADER, spirv)) or spirv
    step = make_pass("cache eviction", code, None, nbytes // _BYTES_A_THREAD, buffers, executor.info)
    return Job(executor, (step,))
