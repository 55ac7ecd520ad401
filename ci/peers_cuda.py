"""The CUDA side of peers.py, through CuPy. Rates are in G a second."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cupy
import numpy as np

from pytest_mangekyo.info import DeviceInfo
from pytest_mangekyo.telemetry.recorder import Recorder, sensors_of

HERE = Path(__file__).parent
SIDE = 8192


def use(pci: str | None) -> None:
    """Raises RuntimeError if CUDA has no such card."""
    cupy.cuda.Device.from_pci_bus_id(pci or "none").use()


def seconds(launch: Callable[[], object], batches: int = 40) -> float:
    """For one launch: the median of batches of about 12 ms, as our own rounds are, by CUDA events."""

    def timed(launches: int) -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        for _ in range(launches):
            launch()
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end) / 1e3 / launches

    # The first launch compiles.
    launches = max(2, round(0.012 / min(timed(1) for _ in range(3))))
    return statistics.median(timed(launches) for _ in range(batches))


def copy(nbytes: int) -> float:
    """Bytes read plus written, by cudaMemcpyAsync between two buffers on the card."""
    source = cupy.random.random(nbytes // 4, dtype=cupy.float32)
    target = cupy.empty_like(source)
    return 2 * nbytes / seconds(partial(target.data.copy_from_device_async, source.data, nbytes)) / 1e9


def read(nbytes: int) -> float:
    """Bytes read by read.cu, at the best of a few shapes."""
    source, never = cupy.random.random(nbytes // 4, dtype=cupy.float32), cupy.zeros(1, cupy.uint32)
    names = {each: f"read_all<{each}>" for each in (2, 4, 8)}
    module = cupy.RawModule(code=(HERE / "read.cu").read_text(), name_expressions=list(names.values()))
    launches = (
        partial(module.get_function(name), (nbytes // 16 // each // block,), (block,), (source, never))
        for each, name in names.items()
        for block in (256, 512)
    )
    return nbytes / min(map(seconds, launches)) / 1e9


def transfer(nbytes: int, *, to_device: bool) -> float:
    """Bytes between the card and pinned system memory."""
    card, pinned = cupy.random.random(nbytes // 4, dtype=cupy.float32), cupy.cuda.alloc_pinned_memory(nbytes)
    move = card.data.copy_from_host_async if to_device else card.data.copy_to_host_async
    return nbytes / seconds(partial(move, pinned.ptr, nbytes)) / 1e9


def _half_product() -> Callable[[], object]:
    left, right = cupy.random.standard_normal((2, SIDE, SIDE), dtype=cupy.float32).astype(cupy.float16)
    return partial(cupy.dot, left, right, cupy.empty_like(left))


def half_matmul() -> float:
    """Operations of cuBLAS on random fp16 matrices, which it sums in fp32, sustained for 4 s."""
    return 2 * SIDE**3 / seconds(_half_product(), batches=350) / 1e9


def matmul_watts(device: DeviceInfo) -> float | None:
    """The card's mean power in the last 5 of 8 seconds of cuBLAS."""
    product = _half_product()
    until = time.perf_counter() + 8
    with Recorder(sensors_of(device)) as recorder:
        while time.perf_counter() < until:
            seconds(product)
    seen = recorder.last(5)
    return seen.watts if seen else None


def texture(format: str, turns: int, tiles: int) -> float:
    """Bilinear samples of texture.cu, with the best of a few block shapes."""
    cuda, runtime, is_bytes = cupy.cuda.texture, cupy.cuda.runtime, format == "rgba8"
    kind = runtime.cudaChannelFormatKindUnsigned if is_bytes else runtime.cudaChannelFormatKindFloat
    array = cuda.CUDAarray(cuda.ChannelFormatDescriptor(*[8 if is_bytes else 16] * 4, kind), 64, 64)
    values = np.random.default_rng(0).random((64, 64 * 4))
    array.copy_from((values * 255).astype(np.uint8) if is_bytes else values.astype(np.float16))
    reading = runtime.cudaReadModeNormalizedFloat if is_bytes else runtime.cudaReadModeElementType
    wraps = (runtime.cudaAddressModeWrap,) * 2
    texels = cuda.TextureObject(
        cuda.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array),
        cuda.TextureDescriptor(wraps, runtime.cudaFilterModeLinear, reading, normalizedCoords=1),
    )
    kernel = cupy.RawKernel((HERE / "texture.cu").read_text(), "sample")
    # CuPy passes a complex number as the float2 that it is.
    start, step = np.complex64(0.75 + 1j), np.complex64(1 + 3j)
    arguments = (texels, cupy.zeros((tiles, 64, 64, 4), cupy.uint32), start, step, np.float32(32), np.uint32(turns))
    launches = (partial(kernel, (64 // x, 64 // y, tiles), (x, y), arguments) for x, y in ((2, 32), (8, 8), (16, 8)))
    return tiles * 64 * 64 * turns * 16 / min(seconds(launch, batches=5) for launch in launches) / 1e9


def deep_zoom(side: int, iterations: int) -> float:
    """Iterations of deep_zoom.cu on the workload's own view, with the best of a few block shapes."""
    sys.path.append(str(HERE.parent))
    from gates.zoom.orbit import reference
    from gates.zoom.test_deep_zoom import view_of

    view = view_of(side, iterations)
    orbit = reference(view)
    kernel = cupy.RawKernel((HERE / "deep_zoom.cu").read_text(), "deep_zoom")
    counts, rebased = cupy.zeros((2, side, side), cupy.uint32)
    sizes = [np.uint32(number) for number in (side, orbit.length, iterations)]
    arguments = (cupy.asarray(orbit.points), counts, rebased, np.float64(view.pixel), *sizes)
    fastest = min(
        seconds(partial(kernel, (-(-side // x), -(-side // y)), (x, y), arguments))
        for x, y in ((8, 4), (8, 8), (16, 8), (16, 16))
    )
    return int(counts.sum(dtype=cupy.int64)) / fastest / 1e9
