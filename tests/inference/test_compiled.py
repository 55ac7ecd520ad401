"""The compiled code is vectorised, allocates nothing and is cached soundly."""

import importlib
import re
import sys

import numba
import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

from gates.inference import jit, kernels, replay, simd
from gates.inference.codebooks import water_filled
from gates.inference.decoders import decoder
from gates.inference.model import flat_passes, model_of
from gates.inference.paged import PAGE, append, fork, pages_of, roll_back
from gates.inference.weights import CONTEXT, VOCABULARY, prompts, weights_of

from ..support import ROOT

FAMILY = ROOT / "gates/inference"


@pytest.mark.parametrize(
    ("kernel", "signature", "instruction"),
    [
        (kernels.dot, "f4[::1], f4[::1]", "fmul"),
        (kernels.matvec, "u2[:, ::1], f4[::1], f4[::1], b1", "fmul"),
        (kernels.ternary_matvec, "u1[:, ::1], f4[::1], f4[::1], f4[::1]", "ashr"),
        (kernels.sparse_matvec, "f4[:, ::1], f4[::1], u4[::1], f4[::1]", "fmul"),
        (kernels.softmax, "f4[::1], f4, f4[::1]", "fptosi"),
        (kernels.project_wide, "f4[:, ::1], f4[::1], f4[::1]", "fmul"),
        (simd.exp, "f4[::1], f4[::1]", "shl"),
        (simd.decay_write, "f4, f4, f4[::1], f4[::1]", "fmul"),
        (simd.add_outer, "f4[::1], f4[::1], f4[:, ::1]", "fmul"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_inner_loops_are_vectorised(kernel, signature, instruction):
    # Code from the cache cannot be inspected.
    fresh = numba.njit(f"({signature})", **jit.OPTIONS, no_cpython_wrapper=True)(kernel.py_func)
    assert re.search(rf"= {instruction} [a-z ]*<\d+ x ", fresh.inspect_llvm(fresh.signatures[0]))


@pytest.mark.parametrize("in_hardware", [True, False])
def test_every_finite_half_is_widened_exactly(in_hardware, monkeypatch):
    def widen(bits, singles):
        for i in range(len(bits)):
            singles[i] = jit.widened(bits[i])

    if not in_hardware:
        monkeypatch.setattr(jit, "_converts_halves", lambda context: False)
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    singles = np.zeros(len(halves), np.float32)
    numba.njit(**jit.OPTIONS)(widen)(halves.view(np.uint16), singles)
    assert np.array_equal(singles, halves)


def test_nothing_is_allocated():
    def count(function, **arguments):
        function(**arguments)
        before = rtsys.get_allocation_stats().alloc
        function(**arguments)
        return rtsys.get_allocation_stats().alloc - before

    def allocating():
        return np.empty(3)

    _nrt_python.memsys_enable_stats()
    assert count(numba.njit(allocating)) == 1
    tokens, logits = prompts(4, CONTEXT), np.zeros((4, CONTEXT, VOCABULARY), np.float32)
    assert count(flat_passes, model=model_of(weights_of("target")), tokens=tokens, logits=logits) == 0
    for function, arguments, _ in (decoder(name, "micro", 2) for name in ("conditioned", "ddtree")):
        assert count(function, **arguments) == 0
    with pytest.raises(numba.TypingError, match="empty"):
        numba.njit(**jit.OPTIONS)(allocating)()


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Imports afresh a function that calls another, which is in another file and returns `value`."""
    folder, header = tmp_path / "cached", "from gates.inference.jit import compiled\n"
    folder.mkdir()
    (folder / "outer.py").write_text(f"{header}from .inner import inner\n@compiled\ndef outer(): return inner()\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))

    def forget():
        jit._digest.cache_clear()
        for name in ("cached", "cached.inner", "cached.outer"):
            sys.modules.pop(name, None)

    def call(value):
        (folder / "inner.py").write_text(f"{header}@compiled\ndef inner(): return {value}\n")
        forget()
        outer = importlib.import_module("cached.outer").outer
        return outer(), "cached" if outer.stats.cache_hits else "compiled"

    yield call
    forget()


def test_the_cache_notices_a_change_to_a_callee(package):
    assert [package(1), package(1), package(22)] == [(1, "compiled"), (1, "cached"), (22, "compiled")]


def test_a_read_only_install_caches_at_home_or_not_at_all(package, tmp_path):
    # A file in a folder's place stops root too.
    for blocked in ("cached/__pycache__", "home"):
        (tmp_path / blocked).touch()
    assert [package(1), package(1)] == [(1, "compiled")] * 2
    (tmp_path / "home").unlink()
    assert [package(1), package(1)] == [(1, "compiled"), (1, "cached")]


def test_without_numba_a_module_skips_with_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(pytest.skip.Exception, match=re.escape('pip install "pytest-mangekyo[inference]"')):
        exec((FAMILY / "jit.py").read_text(), {})


def test_a_request_that_the_pages_cannot_meet_is_refused_and_changes_nothing():
    weights = weights_of("target", 2 * PAGE)
    pages, qkv = pages_of(weights, 2, count=1), model_of(weights).qkv
    append(pages, 0, qkv)
    fork(pages, 0, 1, 1)
    before = [array.tolist() for array in pages]
    for call, error, said in (
        (lambda: append(pages, 1, qkv), MemoryError, "no page is free"),
        (lambda: roll_back(pages, 0, 2), ValueError, "a length that it has"),
        (lambda: fork(pages, 0, 1, 2), ValueError, "a length that it has"),
        (lambda: fork(pages, 0, 0, 1), ValueError, "another sequence"),
    ):
        with pytest.raises(error, match=said):
            call()
    assert [array.tolist() for array in pages] == before


def test_a_budget_of_bits_that_cannot_be_spent_is_refused():
    for budget in (1, 13):
        with pytest.raises(ValueError, match="each of 2 coordinates from 1 to 6"):
            water_filled(np.ones(2), budget)


def test_the_chi_square_has_its_tabled_odds():
    # 3.841 is the 5% point for one degree of freedom.
    assert replay.chi_square_odds(np.array([5098, 4902]), np.full(2, 5000)) == pytest.approx(0.05, abs=1e-4)
