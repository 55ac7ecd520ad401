"""The shipped suite. It uses only the public API, so it doubles as a set of examples."""

from pathlib import Path

import pytest

#: The two folders are neighbours in a checkout and in a wheel alike.
SHADERS = Path(__file__).parents[1] / "shaders"

_CHECKS: tuple[str, ...] = (
    "fractal.checks",
    "render.checks",
    "zoom.checks",
    "liquid.balance",
    "liquid.passes",
    "liquid.picture",
)
# `mangekyo check` only imports these.
_CHECKS += ("compute.test_synthpeak", "matrix.test_matrix", "memory.test_memtest")
pytest.register_assert_rewrite(*(f"{__name__}.{module}" for module in _CHECKS))
