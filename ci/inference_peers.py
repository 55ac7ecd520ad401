"""Runs the inference kernels in turns with plain numpy, with BLAS and with a device's plain read, and prints ratios.

The SIMD kernels' peer is SciPy's BLAS, where SciPy is installed. Both sides' output is checked. It reports; it is not a
test. A missed target is printed as missed, and the exit status is 0 all the same.
"""

import argparse
import contextlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numba
import numpy as np
from numba.core.runtime import _nrt_python, rtsys
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from gates.inference import exact, problems, reference, simd_problems, test_simd
from gates.inference.model import flat_passes, model_of
from gates.inference.test_device import SHAPES as MATVEC_SHAPES
from gates.inference.test_device import WEIGHTS, Matrix
from gates.inference.weights import CONTEXT, VOCABULARY, Weights, prompts, weights_of
from gates.memory.sweep import SHAPES
from gates.memory.traffic import DataSet, Traffic
from pytest_mangekyo import Cpu, Gpu, Job, Result
from pytest_mangekyo.backend.settings import Settings
from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.device.executor import Executor
from pytest_mangekyo.device.selection import select
from pytest_mangekyo.errors import MangekyoError
from pytest_mangekyo.measure.schedule import Schedule
from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.units import number_text, size_text

Row = tuple[str, str, str, str, str]
CPU = Cpu(lambda device: contextlib.nullcontext(), lambda progress: None, 60, None)
SIMD_TURNS = 5


def row(name: str, ours: float, theirs: float, target: float) -> Row:
    verdict = "met" if ours >= target * theirs else "missed"
    return name, number_text(ours), number_text(theirs), f"{ours / theirs:.3f}x", f"{target:g}x: {verdict}"


def in_turns(ours: Job, theirs: Job, seconds: float) -> list[Result]:
    return ours._measure_against(theirs, Schedule(seconds, warmup_seconds=seconds / 8, least_rounds=12))


def numpy_passes(weights: Weights, tokens: np.ndarray, logits: np.ndarray) -> None:
    """Token by token with a cache, as ours, in float32 and with all heads at once."""
    heads, width = weights.heads, weights.out.shape[0]
    keys, values = np.zeros((2, heads, CONTEXT, width // heads), np.float32)
    scale = (width // heads) ** -0.5
    for sequence, out in zip(tokens.tolist(), logits, strict=True):
        for position, token in enumerate(sequence):
            x = weights.embedding[token] + weights.position[position]
            x /= np.sqrt(x @ x / width + 1e-5)
            query, keys[:, position], values[:, position] = (weights.qkv @ x).reshape(3, heads, -1)
            scores = query[:, None] @ keys[:, : position + 1].mT * scale
            powers = np.exp(scores - scores.max(axis=2, keepdims=True))
            x += weights.out @ (powers @ values[:, : position + 1] / powers.sum(axis=2, keepdims=True)).ravel()
            x += weights.down @ np.maximum(weights.up @ (x / np.sqrt(x @ x / width + 1e-5)), 0)
            out[position] = weights.unembedding @ x


def allocations(call: Callable[[], object]) -> int:
    """By numba's runtime, through which all of compiled code's memory comes."""
    call()
    _nrt_python.memsys_enable_stats()
    before = rtsys.get_allocation_stats().alloc
    call()
    return rtsys.get_allocation_stats().alloc - before


def forward(given: argparse.Namespace) -> Iterator[Row]:
    weights, tokens = weights_of("target"), prompts(64, CONTEXT)
    model, logits = model_of(weights), problems.unwritten(*tokens.shape, VOCABULARY)
    results = in_turns(
        CPU.job(flat_passes, model=model, tokens=tokens, logits=logits),
        CPU.job(numpy_passes, weights=weights, tokens=tokens, logits=logits),
        given.seconds,
    )
    assert all(result.logits == reference.near_logits(reference.logits(weights, tokens)) for result in results)
    ours, theirs = (tokens.size / result.seconds for result in results)
    yield row("micro forward pass against numpy, tokens/s", ours, theirs, 20)

    count = allocations(lambda: flat_passes(model, tokens, logits))
    control = allocations(numba.njit(lambda: np.ones(VOCABULARY)))
    verdict = "not measured: the counter is stuck" if not control else f"0: {'missed' if count else 'met'}"
    yield f"allocations in {tokens.size:,} passes, and in one np.ones", str(count), str(control), "", verdict


def blas(weights: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    np.matmul(weights, x[0], out=y[0])


def matvec(given: argparse.Namespace) -> Iterator[Row]:
    function, arguments, expected, _ = problems.matvec(1, 4096, 4096)
    peer = CPU.job(blas, **{name: arguments[name] for name in ("weights", "x", "y")})
    with threadpool_limits(1):
        results = in_turns(CPU.job(function, **arguments), peer, given.seconds)
    assert all(result.y == expected for result in results)
    ours, theirs = (arguments["weights"].nbytes / result.seconds / 1e9 for result in results)
    yield row("matvec of 4096 x 4096 against BLAS on one thread, GB/s", ours, theirs, 0.9)


def simd(given: argparse.Namespace) -> Iterator[Row]:
    if not importlib.util.find_spec("scipy"):
        yield "the SIMD kernels against BLAS", "", "", "", "not measured: SciPy is not installed"
        return
    from simd_peers import PEERS

    for kernel, (name, peer) in PEERS.items():
        for rows, columns in test_simd.SIZES[kernel]:
            batch = test_simd.batch_of(kernel, rows, columns)
            function, arguments, expected, _ = simd_problems.PROBLEMS[kernel](batch, rows, columns)
            named = {key: arguments[key] for key in inspect.signature(peer).parameters}
            # Each turn has new arrays, since where they happen to lie in memory moves either side's speed.
            turns = []
            for _ in range(SIMD_TURNS):
                with threadpool_limits(1):
                    jobs = CPU.job(function, **arguments), CPU.job(peer, **named)
                    results = in_turns(*jobs, given.seconds / SIMD_TURNS)
                assert all(result.y == expected for result in results)
                turns.append([test_simd.calls_of(kernel, batch, rows) / result.seconds for result in results])
            ours, theirs = sorted(turns, key=lambda pair: pair[0] / pair[1])[SIMD_TURNS // 2]
            size = f"{rows} x {columns}" if rows > 1 else f"{columns:,}"
            yield row(f"{kernel} of {size} against {name}, calls/s", ours, theirs, 1)


def device(given: argparse.Namespace) -> Iterator[Row]:
    info = select(discover(), given.gpu, allow_translated=True)[0]
    executor = Executor(info, Settings(), lambda progress: None)
    gpu, traffic = Gpu(executor, Compiler(), Path), Traffic(0.05)
    with contextlib.closing(executor.connection):
        for precision in WEIGHTS:
            matrix = Matrix(gpu, precision, 8192, 1 << 30)
            size = matrix.weights.nbytes
            data = DataSet(gpu, size)
            data.writer(size).run()
            shape = max(SHAPES, key=lambda each: traffic.read(data, size, each).rate)
            fastest = min(map(matrix.job, MATVEC_SHAPES), key=lambda job: job.time().seconds)
            timed = fastest.time(given.seconds / 2)
            plateau = traffic.read(data, size, shape, longer=given.seconds / 2 / traffic.seconds).rate
            assert timed.y == exact.near_matvec(matrix.weights, matrix.x)
            name = f"{precision} matvec of {size_text(size)} against membw's read on {info.id}, GB/s"
            found = row(name, size / timed.seconds / 1e9, plateau, 0.85)
            yield (*found[:4], "none for a software device") if info.software else found


def main() -> None:
    parts = {part.__name__: part for part in (forward, matvec, simd, device)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run just this part; repeatable")
    parser.add_argument("--seconds", type=int, choices=range(1, 600), default=4, metavar="N", help="for each pair")
    parser.add_argument("--gpu", help="the device, as for pytest; default: the best")
    given = parser.parse_args()
    print(f"{CPU._device.name}, numba {numba.__version__}, numpy {np.__version__}; medians\n")
    print("| figure | ours | peer | ratio | target |\n|---|--:|--:|--:|---|")
    try:
        for name in given.only or parts:
            for found in parts[name](given):
                print(f"| {' | '.join(found)} |", flush=True)
    except MangekyoError as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
