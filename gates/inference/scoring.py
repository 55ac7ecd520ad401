"""What the family's tests share: their schedule, their seeded inputs, and the tags on their scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

#: There are over sixty scores, so each gets a short window of its own in place of the usual 15 s.
QUICK_SECONDS, FORMAL_SECONDS = 0.01, 0.5
ROUNDS = 5
Values = Mapping[str, Any]

GATE = [pytest.mark.inference, pytest.mark.cpu, pytest.mark.quick, pytest.mark.formal]
#: The first example may have to wait for the compiler.
SEEDED = settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def tiers(cases: Sequence[Values], quick: Values | None = None, formal: Values | None = None) -> dict[str, Any]:
    """The `workload` marker's arguments, for the same cases in both tiers."""
    return {
        "quick": [{**case, **(quick or {}), "seconds": QUICK_SECONDS} for case in cases],
        "formal": [{**case, **(formal or {}), "seconds": FORMAL_SECONDS} for case in cases],
    }


def notes(category: str, width: int, **figures: float) -> dict[str, Any]:
    """For `score`: the figures are shown, and stored with the tags that fill the time series' columns."""
    return {
        "info": {name: f"{value:.5g}" for name, value in figures.items()},
        "details": {"category": category, "feature_dim": width, **figures},
    }


def normal(seed: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)
