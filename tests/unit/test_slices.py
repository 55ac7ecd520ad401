import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.play.slices import Slice, batched, boxes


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
    replayed = [(part.dispatch, n) for batch in batches for part in batch for n in range(part.start, part.stop)]
    assert replayed == [(part.dispatch, part.start) for part, _ in timed]
    assert all(sum(sum(costs[p.dispatch][p.start : p.stop]) for p in batch) <= limit for batch in batches)
    assert len(batches) == 1 or sum(map(sum, costs)) > limit
