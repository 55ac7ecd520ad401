"""Times the harness on a blur of a 4K picture: `python -m pytest ci/bench_images.py -s --gpu 0`.

It reports, and fails only if the picture is wrong.
"""

import statistics
import time

import numpy as np

from pytest_mangekyo import Gpu

WIDTH, HEIGHT, REPEATS = 3840, 2160, 9
BLUR = """
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) writeonly uniform image2D target;
void main() {
    vec2 corner = vec2(gl_GlobalInvocationID.xy + 1) / imageSize(target);
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), texture(source, corner));
}
"""


def test_blur(gpu: Gpu) -> None:
    photo = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
    blur, blank, laps = gpu.shader(text=BLUR), np.zeros_like(photo), []
    for _ in range(1 + REPEATS):
        times = [time.perf_counter()]
        job = gpu.job(blur, threads=(WIDTH, HEIGHT), source=photo, target=blank)
        times.append(time.perf_counter())
        result = job.run()
        times.append(time.perf_counter())
        blurred = result.target
        laps.append(1e3 * np.diff([*times, time.perf_counter()]))
        del job, result
    first, *later = laps
    make, run, read = np.median(later, axis=0)
    print(f"\n{gpu.info.id}: {statistics.median(map(sum, later)):.0f} ms", end=" ")
    print(f"(make {make:.0f}, run {run:.0f}, read {read:.0f}); with compiling and opening the device {sum(first):.0f}")
    corners = photo[:-1:64, :-1], photo[1::64, :-1], photo[:-1:64, 1:], photo[1::64, 1:]
    assert np.abs(blurred[:-1:64, :-1] - np.mean(corners, axis=0)).max() <= 2
