"""cpu_mixed: one chain of dependent integer and floating-point steps, with a branch on a pseudo-random bit.

Every lap starts from the same seeds, so one run of the reference proves all the timed work of all threads.
"""

import pytest

from pytest_mangekyo import Cpu, Score

from .chain import WORD, checksum

#: All first, before the long turn of single cores can leave heat behind.
CORES = ("all", "each")


# A lap must be too long for a branch predictor to learn: at 16K units a Zen 5 core runs 2.3 times as fast.
@pytest.mark.workload(
    "cpu_mixed_v1_py1",
    quick=[dict(cores=cores, seconds=0.03, warmup=0.0, lap=1 << 18) for cores in CORES],
    formal=[dict(cores=cores, seconds=15.0, warmup=0.2, lap=1 << 20) for cores in CORES],
    allowed=dict(cores=CORES, lap=range(1, (1 << 24) + 1)),
)
def test_mixed(cpu: Cpu, score: Score, cores: str, seconds: float, warmup: float, lap: int) -> None:
    timed = cpu.mixed(cores=cores, seconds=seconds, warmup=warmup, lap=lap)
    assert timed.checksums == [(laps, laps * checksum(lap) % WORD) for laps, _ in timed.checksums]
    score(timed, MWork=timed.work, info=timed.info, details=timed.details, preview=timed.preview)
