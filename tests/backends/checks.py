"""What `backend/protocol.py` promises, check by check. They run in a child, as a back end must.

Like a device's process, they do without numpy.
"""

import random
import statistics
from contextlib import ExitStack

from pytest_mangekyo import backend as backends
from pytest_mangekyo.backend.watchdog import Watchdog
from pytest_mangekyo.errors import GpuError, Unsupported
from pytest_mangekyo.job.plan import TRANSFER_BYTES, BufferSpec, Piece

CHECKS = {}
GROUPS, GROUP_SIZE = (3, 2, 2), 4


class Runner:
    def __init__(self, notify):
        pass

    def run(self, name, device, settings, plan):
        beats = []
        watchdog = Watchdog(settings.timeout, lambda: beats.append(None))
        backend = backends.load(device.api)(device, settings, watchdog)
        for resource in plan.resources.values():
            backend.memory.add(resource)
            backend.memory.clear(resource.id)
        with ExitStack() as owner:
            CHECKS[name][0](Rig(backend, owner, plan))
        assert beats, "it waited without the watchdog"
        backend.release()
        assert backend.census() == {"buffers": 0, "pipelines": 0}
        backend.close()
        backend.check()


class Plan:
    """A job as plain data, with its resources by name."""

    def __init__(self, job):
        self.steps = job._steps
        self.resources = {name: buffer._described(name) for buffer, name in job._labels.items()}


class Rig:
    def __init__(self, backend, owner, plan):
        self.backend, self.owner, self.plan = backend, owner, plan
        self.frame = backend.bind(owner, plan.steps)

    def whole(self, step, **more):
        return Piece(step, (0, 0, 0), self.plan.steps[step].groups, **more)

    def play(self, *pieces, timed=False):
        submission = self.frame.record(self.owner, pieces, timed=timed)
        submission.submit()
        return submission.wait()

    def read(self, name, code="I"):
        resource = self.plan.resources[name]
        return memoryview(bytes(self.backend.memory.read(resource.id, 0, resource.nbytes))).cast(code)


def check(job):
    """`job` names the function of `test_conformance.py` that makes the check's work."""
    return lambda function: CHECKS.setdefault(function.__name__, (function, job))


@check("counting")
def memory_keeps_what_is_written_until_it_is_cleared(rig):
    memory, data = rig.backend.memory, random.Random(0).randbytes(TRANSFER_BYTES)
    for on_host in (False, True):
        memory.add(BufferSpec(-1, "odd", TRANSFER_BYTES + 7, on_host))
        memory.clear(-1)
        memory.write(-1, 4, data)
        assert memory.read(-1, 4, len(data)) == data
        assert bytes(memory.read(-1, 0, 4)) + memory.read(-1, len(data) + 4, 3) == bytes(7)
        memory.clear(-1)
        assert not any(memory.read(-1, TRANSFER_BYTES - 8, 15))
        assert memory.free_bytes(on_host) > 0
        memory.free(-1)
    assert rig.backend.census() == {"buffers": len(rig.plan.resources), "pipelines": 2}


@check("counting")
def too_much_memory_is_an_error_that_says_so(rig):
    message = ""
    try:
        rig.backend.memory.add(BufferSpec(-1, "huge", 1 << 50))
    except GpuError as error:
        message = str(error)
    assert "out of memory" in message


@check("counting")
def a_piece_runs_its_box_of_groups_alone(rig):
    rig.play(Piece(0, (1, 0, 1), (2, 1, 1)))
    first = (GROUPS[0] * GROUPS[1] + 1) * GROUP_SIZE
    assert [place for place, count in enumerate(rig.read("counts")) if count] == [*range(first, first + 2 * GROUP_SIZE)]


@check("counting")
def each_piece_sees_what_those_before_it_wrote(rig):
    rig.play(*[rig.whole(0), rig.whole(1)] * 3)
    assert set(rig.read("counts")) == {(((0 + 1) * 3 + 1) * 3 + 1) * 3}


@check("counting")
def submissions_run_in_order_and_again(rig):
    submissions = [rig.frame.record(rig.owner, [rig.whole(step)], timed=False) for step in (0, 1)]
    for _ in range(2):
        for submission in submissions:
            submission.submit()
        assert [submission.wait().ticks for submission in submissions] == [None, None]
    assert set(rig.read("counts")) == {((0 + 1) * 3 + 1) * 3}


@check("counting")
def timestamps_mark_the_laps_in_real_seconds(rig):
    timer = rig.backend.timer
    if not timer.bits:
        raise Unsupported("the device has no timestamps")
    reading = rig.play(rig.whole(0), rig.whole(0), rig.whole(1, starts_lap=True), timed=True)
    start, lap, end = reading.ticks
    laps = [(later - earlier) % (1 << timer.bits) * timer.tick_seconds for earlier, later in ((start, lap), (lap, end))]
    assert min(laps) > 0
    assert sum(laps) <= reading.seen_done - reading.submitted


@check("spinning")
def timestamps_enclose_the_work(rig):
    """A driver may take a timestamp later than it was asked to, which would make a score many times too high."""
    timer = rig.backend.timer
    if not timer.bits:
        raise Unsupported("the device has no timestamps")
    # llvmpipe does so once it has drawn.
    rig.play(rig.whole(0), rig.whole(1))
    submissions, shares = [rig.frame.record(rig.owner, [rig.whole(1)], timed=True) for _ in range(2)], []
    for _ in range(7):
        for submission in submissions:
            submission.submit()
        readings = [submission.wait() for submission in submissions]
        ticks = sum((one.ticks[-1] - one.ticks[0]) % (1 << timer.bits) for one in readings)
        shares.append(ticks * timer.tick_seconds / (readings[-1].seen_done - readings[0].submitted))
    # A busy host may lower a few.
    assert statistics.median(shares) > 0.25, shares


@check("copying")
def a_copy_moves_its_range_of_blocks(rig):
    source = rig.plan.resources["source"]
    rig.backend.memory.write(source.id, 0, bytes([7]) * source.nbytes)
    rig.play(Piece(0, (1, 0, 0), (2, 1, 1)))
    assert rig.read("target", "B").tobytes() == bytes(1 << 20) + bytes([7]) * (source.nbytes - (1 << 20))


@check("drawing")
def a_draw_fills_its_band_of_rows_and_an_image_can_be_cleared(rig):
    rig.play(Piece(0, (1, 0, 0), (2, 1, 1)))
    rows = [[[x, y, 9, 255] if y in (1, 2) else [0] * 4 for x in range(5)] for y in range(4)]
    assert rig.read("image", "B").cast("B", (4, 5, 4)).tolist() == rows
    rig.backend.memory.clear(rig.plan.resources["image"].id)
    assert not any(rig.read("image", "B"))


@check("sampling")
def an_image_keeps_its_levels_and_layers_and_a_shader_samples_them(rig):
    source = rig.plan.resources["source"]
    # Two layers of 2 x 2 bytes, and then two of one.
    rig.backend.memory.write(source.id, 0, bytes([0, 40, 80, 120, 1, 2, 3, 4, 200, 250]))
    rig.play(rig.whole(0))
    assert rig.read("source", "B").tolist() == [0, 40, 80, 120, 1, 2, 3, 4, 200, 250]
    assert rig.read("target").tolist() == [60, 250]


@check("addressing")
def a_shader_reaches_a_buffer_by_its_address(rig):
    rig.play(rig.whole(0))
    assert rig.read("cells").tolist() == [0, 0, 0, 0, 7, 0, 0, 0]
