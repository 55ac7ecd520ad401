"""The kernels have the shape that their scores assume, on each target, and no contract changes without a decision."""

import re

import pytest

from gates.cpu import test_compute, test_memory
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.cpu import bandwidth, latency, mixed, native, paging, source, storage, sweep
from pytest_mangekyo.instruments.cpu.target import Target

from ..pins import pin, workloads

X86 = Target("x86_64-unknown-linux-gnu", "generic", frozenset({"sse2", "avx", "avx2", "fma", "avx512f", "clzero"}))
ARM = Target("aarch64-unknown-linux-gnu", "generic", frozenset({"neon"}))
APPLE = Target("arm64-apple-darwin", "apple-m1", frozenset())
WINDOWS = Target("x86_64-pc-windows-msvc", "generic", frozenset({"sse2"}))

#: If a change can move the score, give the contract a new version; then update the hash.
CONTRACTS = {"cpu_mixed_v1_py1": "90f67858253b", "cpu_membw_v1_py1": "e14c44baeea5", "cpu_storage_v1": "9c9609e8505f"}


def functions(target, *parts):
    """Each function's labels and instructions."""
    found = {}
    for line in native.assembly(target, *parts).splitlines():
        if named := re.match(r"_?([a-z_]+):", line):
            lines = found[named[1]] = []
        elif found and re.match(r"\t[a-z]|\.?LBB", line):
            lines.append(" ".join(line.split()))
    return {name: "\n".join(lines) for name, lines in found.items()}


def count(pattern, code):
    return len(re.findall(pattern, code, re.MULTILINE))


@pytest.mark.parametrize("target", [X86.at(512), X86.at(128), WINDOWS, ARM, APPLE], ids=lambda target: target.triple)
def test_the_mixed_kernels_branch_is_a_branch(target):
    code = functions(target, "mixed")["mixed"]
    loop = code[code.index("LBB") :]
    assert count(r"^(test[bl] \$1,.*\nj(e|ne) |tbn?z \w+, #0,)", loop) == 1
    assert not re.search(r"cmov|csel|blend|%k\d|fn?m(add|sub)", loop)
    # The additions are in one arm and the subtractions in the other.
    arms = [set(re.findall(r"(add|sub)(?:s[sd] | [sd]\d)", block)) for block in re.split(r"LBB", loop)]
    assert [arm for arm in arms if arm] in ([{"add"}, {"sub"}], [{"sub"}, {"add"}])


@pytest.mark.parametrize(("bits", "register"), [(128, "xmm"), (256, "ymm"), (512, "zmm")])
def test_x86_kernels_move_whole_vectors_of_the_width_asked_for(bits, register):
    code = functions(X86.at(bits), "memory")
    load, store = (
        rf"^v(?:mov[ad][pq]|padd)\w+ -?\d*\(%\w+\), .*%{register}\d+$",
        rf"^vmov\w+ %{register}\d+, -?\d*\(%\w+\)$",
    )
    moves = {name: (count(load, text), count(store, text), count("movnt", text)) for name, text in code.items()}
    assert [moves[name] for name in ("read", "write", "copy")] == [(8, 0, 0), (0, 8, 0), (8, 8, 0)]
    assert [moves[name] for name in ("write_nt", "copy_nt")] == [(0, 8, 8), (8, 8, 8)]
    assert (moves["read_far"], count("^prefetch", code["read_far"])) == ((8, 0, 0), bits // 64)
    assert (moves["write_far"], count("^prefetch", code["write_far"])) == ((0, 8, 0), bits // 64)
    assert count("^clzero", code["zero"]) == 8


@pytest.mark.parametrize("target", [ARM, APPLE], ids=lambda target: target.triple)
def test_arm64_kernels_compile_and_move_pairs_of_vectors(target):
    code = functions(target, "memory", "chase", "touch", "requests")
    assert code.keys() >= {"drive", "chase", "touch", "put", "get"}
    moves = {name: [count(rf"^{op} q", text) for op in ("ldp", "stp", "stnp")] for name, text in code.items()}
    assert [moves[name] for name in ("read", "write", "copy")] == [[8, 0, 0], [0, 8, 0], [8, 8, 0]]
    assert [moves[name] for name in ("write_nt", "copy_nt")] == [[0, 0, 8], [8, 0, 8]]


def test_what_the_cpu_lacks_is_named():
    assert [target.at(None).vector_name for target in (X86, WINDOWS, ARM)] == ["AVX-512", "SSE2", "NEON"]
    with pytest.raises(Unsupported, match="lacks 256-bit vectors"):
        ARM.at(256)
    with pytest.raises(Unsupported, match="not riscv64"):
        Target("riscv64-unknown-linux-gnu", "generic", frozenset()).at(None)


def test_every_contract_is_pinned_to_its_kernels_and_schedule():
    walks = [bandwidth.Walk("copy", 1 << shift) for shift in range(12, 31)]
    sampling = [sweep.WARMUP_SAMPLES, sweep.SAMPLES, latency.LOADS, paging.REGION_BYTES]
    made_of = {
        test_compute.test_mixed: (["mixed"], [mixed.ROUNDS, mixed.SEEDS]),
        test_memory.test_membw: (["memory", "chase", "touch"], [sampling, [(w.chunk, w.passes) for w in walks]]),
        test_memory.test_storage: (["requests"], [storage.BLOCK_BYTES, storage.SEQUENTIAL_BLOCKS]),
    }
    found = {}
    for test, mark in (*workloads(test_compute), *workloads(test_memory)):
        parts, constants = made_of[test]
        # Comments, layout and the system's number for its clock are not part of a contract.
        code = [re.sub(r";.*|@clock_gettime.*|\s+", "", source.program(t, *parts)) for t in (X86.at(None), ARM)]
        found[mark.args[0]] = pin(mark, code, constants)
    assert found == CONTRACTS
