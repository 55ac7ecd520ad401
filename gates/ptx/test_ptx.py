"""ptx: the latency of every instruction of a spec, from dependent chains whose results are checked."""

from pathlib import Path

import pytest

from pytest_mangekyo import Ptx, Score


@pytest.mark.workload(
    "ptx_v1",
    quick=dict(spec="built-in", only="fma.rn.f32+mad.lo.s32+popc.b32", rows="variant"),
    formal=dict(spec="built-in", only="all", rows="class"),
    allowed=dict(rows=("class", "variant")),
    load="light",
)
def test_ptx(ptx: Ptx, score: Score, gpu_artifacts: Path, spec: str, only: str, rows: str) -> None:
    table = ptx.time(None if spec == "built-in" else Path(spec).absolute(), only="" if only == "all" else only)
    if only == "all":
        # Before any failure, which the table helps to understand.
        table.save(gpu_artifacts / f"ptx-{ptx.info.id}.csv")
    assert not table.failures, "\n".join(table.failures)
    scores = table.scores(by=rows)
    assert scores, "no variant was both checked and timed:\n" + "\n".join(map(str, table.rows[:10]))
    for name, part in scores.items():
        score(part, name=name, ns_per_instruction=1, info=part.info, details=part.details)
