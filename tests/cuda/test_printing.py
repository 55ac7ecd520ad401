"""What a kernel says, with printf or a failed assert."""

import numpy as np
import pytest

from pytest_mangekyo import GpuError

from .support import kernel

pytestmark = pytest.mark.of_api("cuda")


@pytest.fixture(autouse=True)
def real_card(cuda):
    if "Stand-in" in cuda.info.name:
        pytest.skip("the stand-in for CUDA runs no calls, and so no printf or assert")


def test_a_run_shows_its_own_lines_and_timed_frames_show_none(cuda, capsys):
    source = kernel("int* count", 'printf("count %d\\n", ++*count);')
    job = cuda.job(cuda.shader(text=source), threads=1, count=np.zeros(1, np.int32))
    job.time(0)
    job.run(frames=2)
    note = "[printf: the timed frames of text pay for its printf, and only job.run() shows it]"
    assert capsys.readouterr().out.splitlines() == [note, "count 1", "count 2"]


def test_a_failed_assert_is_named(cuda, expendable):
    job = cuda.job(cuda.shader(text=kernel("int limit", "assert(limit > 3);")), threads=1, limit=2)
    with pytest.raises(GpuError, match=r"(?s)CUDA_ERROR_ASSERT.*limit > 3"):
        job.run()
