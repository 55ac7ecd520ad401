import itertools
import math
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.play.slices import Slice, batched, boxes, laps_of, pieces_of


@given(st.tuples(*[st.integers(1, 6)] * 3), st.data())
def test_boxes_cover_exactly_the_range(groups, data):
    start = data.draw(st.integers(0, math.prod(groups) - 1))
    stop = data.draw(st.integers(start + 1, math.prod(groups)))
    visits = np.zeros(groups[::-1], int)
    found = list(boxes(start, stop, groups))
    for (x, y, z), (width, height, depth) in found:
        visits[z : z + depth, y : y + height, x : x + width] += 1
    assert visits.ravel().tolist() == [start <= n < stop for n in range(visits.size)]
    assert sum(math.prod(extent) for _, extent in found) == stop - start
    assert len(found) <= 5


@given(st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=6), min_size=1, max_size=4), st.integers(9, 30))
def test_batches_keep_the_order_and_the_limit(costs, limit):
    timed = [(Slice(d, n, n + 1), cost) for d, own in enumerate(costs) for n, cost in enumerate(own)]
    batches = batched(timed, limit)
    replayed = [(part.step, n) for batch in batches for part in batch for n in range(part.start, part.stop)]
    assert replayed == [(part.step, part.start) for part, _ in timed]
    assert all(sum(sum(costs[p.step][p.start : p.stop]) for p in batch) <= limit for batch in batches)
    assert len(batches) == 1 or sum(map(sum, costs)) > limit


@given(st.lists(st.sampled_from(["compute", "render"]), min_size=1, max_size=4), st.integers(1, 3))
def test_a_lap_starts_wherever_the_kind_of_work_changes(parts, frames):
    steps = [SimpleNamespace(part=part, groups=(3, 2, 1)) for part in parts]
    pieces = pieces_of(steps, [Slice(number, 1, 6) for number in range(len(steps))], frames)
    assert [piece.step for piece in pieces] == [number for number in range(len(steps)) for _ in "ab"] * frames
    expected = [part for part, _ in itertools.groupby(parts * frames)]
    assert 1 + sum(piece.starts_lap for piece in pieces) == len(expected)
    assert laps_of(steps, pieces) == (expected if "render" in parts else [])
