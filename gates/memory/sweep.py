"""The bandwidth sweep's schedule: which data sets, in which order, and with which shapes of kernel."""

from collections import defaultdict
from collections.abc import Sequence

import pytest

from pytest_mangekyo import Gpu

from .pattern import MIB, ladder
from .traffic import KERNELS, WIDE, DataSet, Point, Traffic

#: Elements a thread.
SHAPES = (1, 2, 4, 8, 16, 32)
L1_BLOCKS = ladder(16 << 10, MIB)
_FULL_LOAD_GROUPS = 4096
#: Larger than any L1 cache, and within most L2 caches.
_CACHE_TUNING_BYTES = 2 * MIB
#: A group of the widest shape lives so long that groups of several laps run at once, and share what they fetch.
_WIDEST_IN_LAPS = 16
#: Multiples of a point's time. The first measurement must be long enough to show a clock that drifts.
_FIRST, _TAIL, _TRANSFER = 25, 6, 5
#: Samples by the wall clock last at least 50 ms in place of 4.
_WALL_CLOCK_FACTOR = 12.5
_MOST_HOST_BYTES, _MOST_TRANSFER_BYTES = 2048 * MIB, 512 * MIB
_SLOWEST_HOST_PASS = 0.5


def streaming_start(ceiling: int) -> int:
    """From this size on, a dispatch makes one pass and a barrier orders the passes."""
    return (256 if ceiling >= 512 * MIB else max(32, ceiling // MIB // 4)) * MIB


def largest_buffer(gpu: Gpu, most: int, *, host: bool = False) -> int:
    """In whole MiB. A quarter of what is free, since a copy needs two and the device may drive a display."""
    limits = gpu.info.limits
    return min(most, limits.storage_bytes, limits.allocation_bytes, gpu.free_bytes(host=host) // 4) // MIB * MIB


def ceiling_or_skip(gpu: Gpu, max_mib: int) -> int:
    if not (ceiling := largest_buffer(gpu, max_mib * MIB)):
        pytest.skip(f"{gpu.info.id} has under 4 MiB of memory free")
    return ceiling


class Sweep:
    def __init__(self, gpu: Gpu, ceiling: int, seconds: float, shapes: Sequence[int]) -> None:
        self._gpu = gpu
        self.traffic = Traffic(seconds)
        #: Why a ceiling was halved.
        self.lowered: list[str] = []
        self.curves: dict[str, list[Point]] = defaultdict(list)
        #: By direction: the fastest queue and its copy.
        self.transfers: dict[str, tuple[str, Point]] = {}
        self._data = self._sound_data_set(ceiling, host=False)
        self.ceiling = self._data.nbytes
        self._target = self._sound_data_set(self.ceiling, host=False)
        self.ceiling = self._target.nbytes
        self.streaming_start = streaming_start(self.ceiling)

        # This chooses the clock, wakes the device up, and gives the rate that sizes all later frames.
        bytes_a_second = 1e9 * self.traffic.read(self._data, self.ceiling, shapes[-1], longer=_FIRST).rate
        if self.traffic.clock == "wall":
            self.traffic.seconds *= _WALL_CLOCK_FACTOR
        self._frame_bytes = int(bytes_a_second * seconds / 20)
        self.streaming_shapes = self._fastest(min(self.ceiling, 4 * self.streaming_start), shapes)
        narrow = [each for each in shapes if each <= _WIDEST_IN_LAPS] or shapes
        self.cache_shapes = self._fastest(min(self.ceiling, _CACHE_TUNING_BYTES), narrow)

    def device_memory(self) -> None:
        sizes = ladder(MIB, self.ceiling)
        for size in sizes:
            shapes = self.streaming_shapes if size >= self.streaming_start else self.cache_shapes
            for kernel, point in self._points(size, shapes, _TAIL if size in sizes[-3:] else 1).items():
                self.curves[kernel].append(point)

    def first_level(self) -> None:
        self._data.writer(self._data.nbytes).run()
        # Enough that the first lap, which misses, is lost among the rest.
        bytes_a_group = min(4 * MIB, self._frame_bytes)
        groups = min(_FULL_LOAD_GROUPS, max(16, 4 * self._frame_bytes // bytes_a_group))
        alone = min(64 * MIB, max(bytes_a_group, self._frame_bytes // 16))
        for block in L1_BLOCKS:
            self.curves["l1"].append(self.traffic.reread(self._data, block, groups, bytes_a_group))
            self.curves["l1_single"].append(self.traffic.reread(self._data, block, 1, alone))

    def system_memory(self, most: int) -> None:
        if not (ceiling := largest_buffer(self._gpu, min(most, _MOST_HOST_BYTES), host=True)):
            return
        host = self._sound_data_set(ceiling, host=True)
        for size in (MIB << power for power in range((host.nbytes // MIB).bit_length())):
            written = self.traffic.write(host, size, self.streaming_shapes["write"])
            read = self.traffic.read(host, size, self.streaming_shapes["read"])
            self.curves["host_write"].append(written)
            self.curves["host_read"].append(read)
            if max(written.timed.seconds, read.timed.seconds) > _SLOWEST_HOST_PASS:
                break
        size = min(size, self.ceiling, _MOST_TRANSFER_BYTES)
        near, far = DataSet(self._gpu, size), DataSet(self._gpu, size, host=True)
        for direction, (source, target) in {"to_device": (far, near), "from_device": (near, far)}.items():
            copies = {queue: self.traffic.transfer(source, target, queue, _TRANSFER) for queue in self._gpu.info.queues}
            self.transfers[direction] = max(copies.items(), key=lambda copy: copy[1].rate)

    def _sound_data_set(self, nbytes: int, *, host: bool) -> DataSet:
        """A driver may offer a range that it cannot address, and read zeros there at any speed."""
        while True:
            data = DataSet(self._gpu, nbytes, host=host)
            data.writer(nbytes).run()
            if not (flaw := data.flaw(nbytes)):
                return data
            problem = f"a buffer of {nbytes // MIB} MiB{' in system memory' * host} failed the data check: {flaw}"
            nbytes = nbytes // MIB // 2 * MIB
            assert nbytes, problem
            self.lowered.append(problem)

    def _laps(self, size: int) -> int:
        # An odd count keeps all 32 bits of a checksum.
        return 1 if size >= self.streaming_start else min(self._frame_bytes // size | 1, 65535)

    def _points(self, size: int, shapes: dict[str, int], longer: float) -> dict[str, Point]:
        laps = self._laps(size)
        return {
            "write": self.traffic.write(self._data, size, shapes["write"], laps, longer),
            "read": self.traffic.read(self._data, size, shapes["read"], laps, longer),
            "copy": self.traffic.copy(self._data, self._target, size, shapes["copy"], laps, longer),
        }

    def _fastest(self, size: int, shapes: Sequence[int]) -> dict[str, int]:
        if len(shapes) == 1:
            return dict.fromkeys(KERNELS, shapes[0])
        tried = {each: self._points(size, dict.fromkeys(KERNELS, each), 0.5) for each in shapes}
        rates = {kernel: [(points[kernel].rate, each) for each, points in tried.items()] for kernel in KERNELS}
        if self._gpu.info.software and "shaderInt64" in self._gpu.info.features:
            rates["read"].append((self.traffic.read(self._data, size, WIDE, self._laps(size), 0.5).rate, WIDE))
        return {kernel: max(rates[kernel])[1] for kernel in KERNELS}
