"""The ratio of two jobs that took turns, with its interval."""

import itertools
import math
import statistics
from collections.abc import Sequence

#: Six blocks of two turns are the fewest that give a 95% interval.
LEAST_ROUNDS = 12
_MOST_BLOCKS = 20
_ONE_TAIL = 0.025


def speed_ratio(first: Sequence[float], second: Sequence[float]) -> tuple[float, float, float]:
    """From seconds a frame in rounds of which each pair ran side by side. The interval may be from 0 to infinity.

    Rounds in a row are correlated, so they are pooled into blocks. The interval is the sign test's, for the blocks'
    median, and assumes nothing of their distribution.
    """
    logs = [math.log(one / other) for one, other in zip(first, second, strict=True)]
    # Whole pairs of turns, in which each job came first once.
    pairs = max(1, len(logs) // 2)
    count = min(_MOST_BLOCKS, pairs)
    edges = [2 * (number * pairs // count) for number in range(count + 1)]
    blocks = sorted(statistics.median(logs[start:end]) for start, end in itertools.pairwise(edges))
    tails = itertools.accumulate(math.comb(count, below) / 2**count for below in range(count))
    rank = sum(tail <= _ONE_TAIL for tail in tails)
    low, high = (blocks[rank - 1], blocks[-rank]) if rank else (-math.inf, math.inf)
    return math.exp(statistics.median(blocks)), math.exp(low), math.exp(high)
