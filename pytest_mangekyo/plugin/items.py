"""Tells our cases from those of a project that has its own `gpu` or `score` fixture, or `formal` marker."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pytest

from ..history.typed import rebuilt
from ..info import DeviceInfo
from ..measure.record import ScoreRecord

DEVICE = "_mangekyo_device"
PAIR = "_mangekyo_pair"
SCORES = "_mangekyo_scores"
CPU = "_mangekyo_cpu"
CUDA = "_mangekyo_cuda"
CASE = "_mangekyo_case"
#: The `mangekyo` command registers a plugin of this name.
COMMAND = "mangekyo-command"
#: In the input of a worker of `mangekyo check`: the tests that its level leaves out.
LEFT_OUT = "mangekyo_check_left_out"


def uses(node: pytest.Item | pytest.Metafunc, *fixtures: str) -> bool:
    return any(name in getattr(node, "fixturenames", ()) for name in fixtures)


def parameters(item: pytest.Item) -> Mapping[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def device_of(item: pytest.Item) -> DeviceInfo | None:
    """That of `gpu`, or else that of `ptx`."""
    given = parameters(item)
    found = given.get(DEVICE) or getattr(given.get(CUDA), "info", None)
    return found if isinstance(found, DeviceInfo) else None


def id_without(item: pytest.Item, *parts: str) -> str:
    """The bracketed part of the item's name, less the given parametrizations' ids."""
    remaining = f"-{item.callspec.id}-" if hasattr(item, "callspec") else "--"
    for part in parts:
        remaining = "-".join(remaining.rsplit(f"-{part}-", 1))
    return remaining[1:-1]


def exemption(item: pytest.Item, marker: str) -> str | None:
    """The reason that the marker gives, if the test has it."""
    if not (found := item.get_closest_marker(marker)):
        return None
    reason = next(iter(found.args), found.kwargs.get("reason"))
    if not (isinstance(reason, str) and reason.strip()):
        pytest.fail(f'{marker} needs a reason, as in @pytest.mark.{marker}("why")', pytrace=False)
    return reason


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def put_scores(report: Any, scores: Iterable[ScoreRecord]) -> None:
    """As plain data, which is all that xdist and pytest-forked can carry."""
    report.mangekyo_scores = [asdict(score) | {"moment": None} for score in scores]


def scores_on(report: object) -> list[ScoreRecord]:
    return [rebuilt(ScoreRecord, score) for score in getattr(report, "mangekyo_scores", ())]
