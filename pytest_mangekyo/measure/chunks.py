"""Large arrays a piece at a time, so that what is computed from them stays in the processor's cache."""

from collections.abc import Iterator, Sequence

import numpy as np

LENGTH = 1 << 15


def chunks(*arrays: np.ndarray) -> Iterator[tuple[int, Sequence[np.ndarray]]]:
    """Flat pieces of the arrays, broadcast and row by row, after the index of their first value.

    A piece is only valid until the next is taken.
    """
    start = 0
    for pieces in np.nditer(arrays, ["buffered", "external_loop", "refs_ok"], order="C", buffersize=LENGTH):
        flat = pieces if isinstance(pieces, tuple) else (pieces,)
        yield start, flat
        start += len(flat[0])
