"""What keeps a job's round trip short: things that are used again, and copies on several threads."""

import random
from contextlib import ExitStack

import numpy as np
import pytest

from pytest_mangekyo.backend.watchdog import Watchdog
from pytest_mangekyo.job.resources import copy_of
from pytest_mangekyo.process import copying


@pytest.mark.parametrize("nbytes", [0, 5, (2 << 20) - 1, 2 << 20, (9 << 20) + 3])
@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_a_copy_moves_each_byte_and_no_more(monkeypatch, nbytes, kind):
    monkeypatch.setattr(copying, "_THREADS", 7)
    source, target = kind(random.Random(0).randbytes(nbytes)), bytearray(b"\xff" * (nbytes + 9))
    copying.copy_bytes(memoryview(target), source)
    assert target == source + b"\xff" * 9


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a.T, lambda a: a[::2], lambda a: a.view("u2,u2"), lambda a: a.view(">u4")]
)
def test_a_large_array_is_copied_whatever_its_layout(view):
    array = view(np.arange(1 << 21, dtype=np.uint32).reshape(-1, 512))
    copy = copy_of(array)
    assert (copy.dtype, copy.shape, copy.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert copy.flags.c_contiguous
    assert not np.shares_memory(copy, array)


def test_a_shelf_lends_each_thing_to_one_at_a_time_and_keeps_few():
    from pytest_mangekyo.backend.shelf import Shelf

    shelf, made, destroyed = Shelf(2), [], []

    def make(owner):
        made.append(number := len(made))
        owner.callback(destroyed.append, number)
        return number

    with ExitStack() as first:
        assert [shelf.lend(first, key, make) for key in "aab"] == [0, 1, 2]
    assert destroyed == [2]
    with ExitStack() as second:
        assert [shelf.lend(second, key, make) for key in "aaa"] == [0, 1, 3]
    shelf.clear()
    assert sorted(destroyed) == made


@pytest.mark.parametrize(("polling_seconds", "sleeps"), [(0, [False, True, True]), (60, [False] * 3)])
def test_a_wait_polls_before_it_sleeps(polling_seconds, sleeps):
    asked = []

    def is_done(patience):
        asked.append(patience > 0)
        return len(asked) == 3

    Watchdog(60, lambda: None, polling_seconds).wait("work", is_done)
    assert asked == sleeps
