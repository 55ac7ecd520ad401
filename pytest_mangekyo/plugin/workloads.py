"""The `workload` marker and the two tiers."""

from collections.abc import Iterator
from typing import Any

import pytest

from .cases import TIERS, Case, cases
from .items import CASE, DEVICE, SCORES, is_worker, parameters, uses
from .options import Options
from .order import LOADS, USUAL_LOAD, in_order


def _tiers(item: pytest.Item) -> set[str]:
    return {tier for tier in TIERS if item.get_closest_marker(tier)}


class Workloads:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self._options = options
        self._held_back = 0
        self._workers_problem: str | None = None

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        marker = metafunc.definition.get_closest_marker("workload")
        if marker is None or not uses(metafunc, DEVICE, SCORES):
            return
        given = dict(marker.kwargs)
        try:
            if (load := given.pop("load", USUAL_LOAD)) not in LOADS:
                raise TypeError(f"load= is one of {', '.join(LOADS)}, not {load!r}")
            found = cases(self._options.overrides, *marker.args, **given)
        except TypeError as error:
            pytest.fail(f"{metafunc.definition.nodeid}: workload marker: {error}", pytrace=False)
        names = list(found[0].values)
        metafunc.fixturenames.append(CASE)
        metafunc.parametrize(
            [CASE, *names],
            [
                pytest.param(
                    case,
                    *(case.values[name] for name in names),
                    id=case.id,
                    marks=getattr(pytest.mark, case.tier),
                )
                for case in found
            ],
        )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if uses(item, DEVICE, SCORES) and not _tiers(item):
            item.add_marker("quick")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Any:
        # After -k and -m have had their turn.
        yield
        if not self._options.formal:
            held = {item: None for item in items if uses(item, DEVICE, SCORES) and _tiers(item) == {"formal"}}
            if held:
                items[:] = [item for item in items if item not in held]
                self._config.hook.pytest_deselected(items=list(held))
                self._held_back = len(held)
        items[:] = in_order(items)
        if problem := next(self._problems(items), None):
            if not is_worker(self._config):
                raise pytest.UsageError(problem)
            # Raised in a worker, it would come out as an internal error.
            self._config.workeroutput["mangekyo_problem"] = problem  # type: ignore[attr-defined]
            items.clear()

    def _problems(self, items: list[pytest.Item]) -> Iterator[str]:
        selected: list[tuple[pytest.Item, Case]] = [
            (item, parameters(item)[CASE]) for item in items if CASE in parameters(item)
        ]
        known = sorted({key for _, case in selected for key in case.values})
        for key in self._options.overrides:
            if key not in known:
                yield f"--gpu-set {key}: the selected workloads have {', '.join(known) or 'no parameters'}"
        owners: dict[tuple[str, str, str], str] = {}
        for item, case in selected:
            if case.problem:
                yield case.problem
            test = item.nodeid.partition("[")[0]
            if (owner := owners.setdefault((case.contract, case.tier, case.values_text), test)) != test:
                yield f"{owner} and {test} are both the workload {case.contract}, so their histories would mix"

    def pytest_report_collectionfinish(self, items: list[pytest.Item]) -> list[str]:
        return ["formal cases run only with -m formal"] if self._held_back and not items else []

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._workers_problem = getattr(node, "workeroutput", {}).get("mangekyo_problem", self._workers_problem)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Any:
        result = yield
        if self._workers_problem:
            raise pytest.UsageError(self._workers_problem)
        return result
