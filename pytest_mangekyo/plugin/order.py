"""Puts each device's workloads in a fixed order, the lightest first, so that none inherits another's heat."""

from collections import defaultdict
from typing import Any

import pytest

from .cases import TIERS
from .items import CASE, DEVICE, parameters

LOADS = ("light", "medium", "heavy")
USUAL_LOAD = "medium"


def _rank(item: Any) -> tuple[Any, ...]:
    load = item.get_closest_marker("workload").kwargs.get("load", USUAL_LOAD)
    where = (item.path, item.location[1] or 0, tuple(item.callspec.indices.values()))
    return TIERS.index(parameters(item)[CASE].tier), LOADS.index(load), *where


def _device(item: pytest.Item) -> str | None:
    return getattr(parameters(item).get(DEVICE), "id", None)


def in_order(items: list[pytest.Item]) -> list[pytest.Item]:
    """Other tests keep their order. A device's workloads run together, where the first of them stood."""
    workloads = defaultdict(list)
    for item in items:
        if CASE in parameters(item):
            workloads[_device(item)].append(item)
    ordered = []
    for item in items:
        if CASE not in parameters(item):
            ordered.append(item)
        else:
            ordered += sorted(workloads.pop(_device(item), ()), key=_rank)
    return ordered
