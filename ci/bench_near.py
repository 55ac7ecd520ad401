"""Times `near` and `digest` on large arrays, beside numpy's `assert_allclose` and hashlib."""

import argparse
import hashlib
import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np

from pytest_mangekyo import digest, near

MIB = 1 << 20


def extra_mib(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / MIB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=128, help="the size of each float32 array")
    expected = np.random.default_rng(0).random(parser.parse_args().mib * MIB // 4, np.float32) + 1
    actual = np.nextafter(expected, 3)
    calls: dict[str, Callable[[], object]] = {
        "assert_allclose": lambda: np.testing.assert_allclose(actual, expected, rtol=1e-6),
        "near(ulp=2)": lambda: actual == near(expected, ulp=2),
        "near(rtol=1e-6)": lambda: actual == near(expected, rtol=1e-6),
        "near(ulp=0), all wrong": lambda: actual == near(expected, ulp=0),
        "hashlib.sha256": lambda: hashlib.sha256(actual.data),
        "digest": lambda: digest(actual),
    }
    for name, call in calls.items():
        seconds = min(timeit.repeat(call, number=1, repeat=3))
        print(f"{name:24} {seconds * 1e3:8,.0f} ms {extra_mib(call):8,.1f} MiB extra")


if __name__ == "__main__":
    main()
