"""Each proof passes on its sound kernel, and fails on one that does less than it is credited with."""

import contextlib

import pytest

from gates.cpu import test_compute
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.cpu import drive, paging, source, storage
from pytest_mangekyo.instruments.cpu.mixed import Mixed
from pytest_mangekyo.instruments.cpu.native import NativeProgram
from pytest_mangekyo.instruments.cpu.sweep import Sweeper
from pytest_mangekyo.instruments.cpu.threads import PinnedThreads
from pytest_mangekyo.instruments.cpu.timed import Timed

from ..planting import Fault, faults, judge

KIB, MIB = 1 << 10, 1 << 20
SUM, NOT_STORED = "the sum over", "was not stored"
#: Reads meet only some blocks, by how many fit in their time; the file is then checked in full.
READS, FILE = "reads did not return", "does not hold what was written"
#: The timing loop counts two steps for one.
COUNTED_TWICE = Fault("drive", "%steps = add i64 %done, 1", "%steps = add i64 %done, 2", by="count other steps")
HALF_THE_PASSES = ("%left.next = sub i64 %left, 1", "%left.next = sub i64 %left, 2")
ONE_CHUNK = (
    "%cursor.next = call i64 @wrapped(i64 %cursor, i64 %chunk",
    "%cursor.next = call i64 @wrapped(i64 0, i64 0",
)


def quietly(progress):
    pass


def bench(program, topology, size):
    return Sweeper(PinnedThreads(program, topology.processors[:1], False), size, 1e-4)


@faults(
    by="timed.checksums ==",
    skipped_rotation=("mixed", "%a.odd = xor i64 %a.new, %b.turned", "%a.odd = xor i64 %a.new, 0"),
    skipped_float_step=("mixed", "%x.even = fsub float %x.even.decayed, %u", "%x.even = fsub float %x, %u"),
    skipped_double_step=("mixed", "%y.odd = fadd double %y.odd.decayed, %v", "%y.odd = fadd double %y, %v"),
    wrong_index=("mixed", "%abi = add i64 %ab, %i", "%abi = add i64 %ab, %units"),
    half_the_units=("mixed", "%i.next = add i64 %i, 1", "%i.next = add i64 %i, 2"),
    predictable_branch=("mixed", "trunc i64 %both to i1", "trunc i64 %i to i1"),
    counted_twice=COUNTED_TWICE,
)
def test_mixed(edit, planted, topology):
    class InThisProcess:
        def mixed(self, cores, seconds, warmup, lap):
            outcome = Mixed(planted(edit, "mixed"), topology, seconds, warmup, lap, quietly).on_all()
            return Timed("mixed", None, outcome, 1, seconds)

    judge(edit, lambda: test_compute.test_mixed(InThisProcess(), lambda *_, **__: None, "all", 0.003, 0, 4096))


@faults(
    by=SUM,
    skipped_loads=("read", "add $vector %sum{n}, %words{n}", "add $vector %sum{n}, %words0"),
    wrong_index=("read", "ptr %from, i64 {n}", "ptr %first, i64 {n}"),
    one_chunk=Fault("read", *ONE_CHUNK, by="read on 6 MiB: the sum"),
    half_the_passes=("read", *HALF_THE_PASSES),
    counted_twice=COUNTED_TWICE,
)
def test_read(edit, planted, topology):
    run = bench(planted(edit, "memory"), topology, 6 * MIB)
    judge(edit, lambda: [run.bandwidth("read", size) for size in (24 * KIB, 6 * MIB)])


@pytest.mark.parametrize("kernel", ["write", "copy", "write_nt", "copy_nt", "zero"])
@faults(
    by=NOT_STORED,
    wrong_index=("store", "(ptr %from, ptr %to, $vector", "(ptr %from, ptr %to.first, $vector"),
    one_chunk=("store", *ONE_CHUNK),
    half_the_passes=Fault("store", *HALF_THE_PASSES, by=SUM),
    stores_in_the_last_pass_only=Fault(
        "store",
        "  br label %group\n\ngroup:",
        "  %is.last = icmp eq i64 %left, 1\n  br i1 %is.last, label %group, label %passed\ngroup:",
        by=SUM,
    ),
    beyond_the_end=Fault(
        "store", "icmp ult ptr %to.next, %end", "icmp ule ptr %to.next, %end", by="stored beyond the end"
    ),
)
def test_stores(edit, kernel, planted, topology, host):
    if kernel not in ("write", "copy", *source.streaming_kernels(host)):
        pytest.skip("this CPU lacks CLZERO")
    run = bench(planted(edit, "memory"), topology, 6 * MIB)
    judge(edit, lambda: [run.bandwidth(kernel, size) for size in (24 * KIB, 6 * MIB)])


@faults(by=NOT_STORED, wrong_source=("copy", "ptr %from, i64 {n}", "ptr %from, i64 0"))
def test_copy(edit, planted, topology):
    judge(edit, lambda: bench(planted(edit, "memory"), topology, 4 * KIB).bandwidth("copy", 4 * KIB))


@pytest.mark.parametrize("bits", [128, 256, 512])
def test_every_kernel_is_sound_at_every_width(host, topology, bits):
    try:
        narrower = host.at(bits)
    except Unsupported as lack:
        pytest.skip(str(lack))
    run = bench(NativeProgram(narrower, "memory"), topology, 5 * MIB)
    for kernel in ("read", "write", "copy", *source.streaming_kernels(host)):
        for size in (4 * KIB, 1280 * KIB, 5 * MIB):
            assert min(run.bandwidth(kernel, size)[0]) > 0


@faults(
    by="did not end where they should",
    skipped_load=("chase", "[ %loads, %entry ]", "[ 4098, %entry ]"),
    starts_over=("chase", "add i64 %base, %place", "add i64 %base, 0"),
    half_the_loads=("chase", "[ %loads, %entry ]", "[ 2049, %entry ]"),
    counted_twice=COUNTED_TWICE,
)
def test_latency(edit, planted, topology):
    judge(edit, lambda: bench(planted(edit, "chase"), topology, 3 * MIB).latency(3 * MIB))


@faults(
    by="was not touched",
    every_other_page=("touch", "add i64 %number, 1", "add i64 %number, 2"),
    wrong_index=("touch", "mul i64 %number, %page.bytes", "mul i64 %number, 64"),
)
def test_page_mapping(edit, planted):
    judge(edit, lambda: paging.measure(PinnedThreads(planted(edit, "touch"), [0], False), MIB))


@faults(
    by=READS,
    skipped_write=(
        "requests",
        "call i64 @pwrite(i32 %descriptor, ptr %buffer, i64 %bytes, i64 %offset)",
        "or i64 %bytes, 0",
    ),
    skipped_read=(
        "requests",
        "call i64 @pread(i32 %descriptor, ptr %buffer, i64 %bytes, i64 %offset)",
        "or i64 %bytes, 0",
    ),
    reads_one_place=("requests", "i64 %bytes, i64 %offset)\n  %sum.first", "i64 %bytes, i64 0)\n  %sum.first"),
    wrong_contents=Fault("requests", "and i64 %first, 255", "and i64 %first, 254", by=(FILE, READS)),
    half_of_each_write=Fault(
        "requests",
        "%bytes = shl i64 %blocks, 12",
        "%half = lshr i64 %blocks, 1\n%rest = sub i64 %blocks, %half\n%bytes = shl i64 %rest, 12",
        by=(FILE, READS),
    ),
    counted_twice=COUNTED_TWICE,
)
def test_storage(edit, planted, topology, tmp_path, monkeypatch):
    @contextlib.contextmanager
    def whole_file(folder, nbytes):
        """So that a fault shows as wrong data and not as a short read."""
        with (folder / "file").open("w+b") as file:
            file.truncate(nbytes)
            yield file.fileno()

    monkeypatch.setattr(drive, "direct_file", whole_file)
    program = planted(edit, "requests")
    judge(edit, lambda: storage.measure(program, topology, tmp_path, 2 * MIB, 0.002, quietly))
