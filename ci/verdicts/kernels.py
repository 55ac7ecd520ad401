"""The jobs whose counts bench_counts.py compares between devices, and whose counting it times."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pytest

from pytest_mangekyo import Gpu, Job, Score
from pytest_mangekyo.measure.schedule import Schedule

TRIES = 15
GLSL = {
    "saxpy": "if (i < w.length()) w[i] += 3u * i;",
    "hash loop": "uint x = i; for (uint k = 0u; k < 100u; k++) { x = x * 1664525u + 1u; x ^= x >> 15; } w[i] = x;",
    "collatz": "uint n = 0u; for (uint x = i % 9999u + 1u; x > 1u; n++) if (x % 2u > 0u) x = 3u * x + 1u; else x /= 2u;"
    " w[i] = n;",
    "reduction": "uint t = i % 256u; s[t] = w[i]; barrier(); for (uint d = 128u; d > 0u; d >>= 1) {"
    " if (t < d) s[t] += s[t + d]; barrier(); } if (t == 0u) w[i] = s[0];",
    "filter": "if (w[i] % 2u == 1u) w[i] = 0u;",
}
HEAD = "#version 450\nlayout(local_size_x = 256) in; layout(binding = 0) buffer W { uint w[]; }; shared uint s[256];"
DRAW = """
[shader("vertex")] float4 corner(uint i : SV_VulkanVertexID) : SV_Position {
    return float4(float2(i & 1, i >> 1) * 4 - 1, 0, 1);
}
[shader("fragment")] float4 shade(float4 at : SV_Position) : SV_Target {
    uint x = uint(at.x) ^ uint(at.y);
    if (x % 7 == 0) discard;
    for (uint k = uint(at.x) % 16; k > 0; k--) x = x * 1664525 + 1;
    return (x >> 24) / 255.0;
}
"""


def job_of(gpu: Gpu, kernel: str, config: pytest.Config) -> Job:
    if kernel == "draw":
        (path := config.rootpath / "draw.slang").write_text(DRAW)
        return gpu.draw(path, size=(1024, 1024))
    (path := config.rootpath / f"{kernel}.comp").write_text(
        f"{HEAD}\nvoid main() {{\nuint i = gl_GlobalInvocationID.x;\n{GLSL[kernel]}\n}}"
    )
    return gpu.job(path, threads=1 << 20, w=np.arange(1 << 20, dtype=np.uint32))


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


@pytest.mark.parametrize("kernel", [*GLSL, "draw"])
def test_kernel(gpu: Gpu, score: Score, pytestconfig: pytest.Config, kernel: str) -> None:
    job, output = job_of(gpu, kernel, pytestconfig), "image" if kernel == "draw" else "w"
    count = partial(job._measure, Schedule(is_scored=True))
    plain, counted = np.min([(seconds(job.run), seconds(count)) for _ in range(TRIES)], axis=0)
    assert np.array_equal(score(job, details=dict(plain=plain, counted=counted))[output], job.run()[output])
