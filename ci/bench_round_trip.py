"""Times making a job, running it and reading its output, beside wgpu-py and CuPy where they are installed.

    python -m pytest ci/bench_round_trip.py -s --gpu 0

It reports, and fails only if a result is wrong. All three start from arrays on the host and a compiled shader.
"""

import gc
import importlib.util
import statistics
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pytest_mangekyo import Gpu

#: The bytes of each array, and how many jobs a program does in each of its turns.
SIZES = {"4 KiB": (4 << 10, 200), "128 MiB": (128 << 20, 3), "1280 MiB": (1280 << 20, 1)}
TURNS = 3
GROUP, ROW = 256, 32768
GLSL = """
#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Scalars { float a; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) y[i] += a * x[i];
}
"""
WGSL = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * 32768u * 256u + id.x;
    if (i < arrayLength(&y)) { y[i] += 2.0 * x[i]; }
}
"""
CUDA = """
__global__ void saxpy(const float* x, float* y, float a) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}
"""
Saxpy = Callable[[np.ndarray, np.ndarray], np.ndarray]


def with_wgpu(gpu: Gpu) -> Saxpy:
    import wgpu

    adapters = [one for one in wgpu.gpu.enumerate_adapters_sync() if one.info["backend_type"] == "Vulkan"]
    adapter = next(one for one in adapters if one.info["device"] == gpu.info.name)
    limits = {name: adapter.limits[name] for name in ("max-buffer-size", "max-storage-buffer-binding-size")}
    device = adapter.request_device_sync(required_limits=limits)
    module = device.create_shader_module(code=WGSL)
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": "main"})
    layout, usage = pipeline.get_bind_group_layout(0), wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC

    def saxpy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        buffers = [device.create_buffer_with_data(data=array, usage=usage) for array in (x, y)]
        entries = [{"binding": number, "resource": {"buffer": one}} for number, one in enumerate(buffers)]
        encoder, groups = device.create_command_encoder(), x.size // GROUP
        work = encoder.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
        work.dispatch_workgroups(min(groups, ROW), -(-groups // ROW))
        work.end()
        device.queue.submit([encoder.finish()])
        return np.frombuffer(device.queue.read_buffer(buffers[1]), np.float32)

    return saxpy


def with_cupy() -> Saxpy:
    import cupy

    kernel = cupy.ElementwiseKernel("float32 x", "float32 y", "y += 2 * x")
    return lambda x, y: kernel(cupy.asarray(x), cupy.asarray(y)).get()


@pytest.mark.parametrize("size", SIZES)
def test_round_trip(gpu: Gpu, size: str, tmp_path: Path) -> None:
    name, source = ("saxpy.cu", CUDA) if gpu.info.api == "cuda" else ("saxpy.comp", GLSL)
    (shader := tmp_path / name).write_text(source)
    nbytes, jobs = SIZES[size]
    programs: dict[str, Saxpy] = {"ours": lambda x, y: gpu.job(shader, threads=x.size, x=x, y=y, a=2.0).run().y}
    if importlib.util.find_spec("wgpu") and nbytes <= gpu.info.limits.storage_bytes:
        programs["wgpu-py"] = with_wgpu(gpu)
    if importlib.util.find_spec("cupy") and not gpu.info.software:
        programs["CuPy"] = with_cupy()
    x, y = np.random.default_rng(0).random((2, nbytes // 4), np.float32)
    laps: dict[str, list[float]] = {name: [] for name in programs}
    for name, saxpy in programs.items():
        assert np.array_equal(saxpy(x, y), 2 * x + y), name
    for _ in range(TURNS):
        for name, saxpy in programs.items():
            laps[name] += timeit.repeat(partial(saxpy, x, y), gc.enable, number=1, repeat=jobs)
    medians = (f"{name} {1e3 * statistics.median(own):,.2f} ms" for name, own in laps.items())
    tracemalloc.start()
    programs["ours"](x, y)
    peak = tracemalloc.get_traced_memory()[1] / nbytes
    tracemalloc.stop()
    print(f"\n{gpu.info.id}, arrays of {size}: {', '.join(medians)}; ours holds {peak:.1f} arrays' worth of memory")
