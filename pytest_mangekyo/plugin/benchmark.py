"""Hands scores to pytest-benchmark. Every use of its private parts is in this module."""

import contextlib
import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from ..measure.record import Record
from .items import SCORES, is_worker, uses
from .options import Options


def is_disabled(config: pytest.Config) -> bool:
    """By the user. Under xdist pytest-benchmark also disables itself, which does not concern us."""
    return bool(config.option.benchmark_disable and not config.option.benchmark_enable)


def settings(item: pytest.Item) -> dict[str, Any]:
    """min_rounds, max_time and the like, from the command line and the `benchmark` marker."""
    marker = item.get_closest_marker("benchmark")
    given = _session(item.config).options | (dict(marker.kwargs) if marker else {})
    floats = {name: float(given[name]) for name in ("max_time", "min_time")}
    return floats | {name: given.get(name) for name in ("min_rounds", "precision")}


def has_own_row(benchmark: Any) -> bool:
    """Whether the test also called `benchmark` itself."""
    return bool(benchmark._mode)


def mark_used(benchmark: Any) -> None:
    benchmark._mode = benchmark._mode or "score(...)"


def _metadata(record: Record) -> Any:
    from pytest_benchmark.stats import Metadata

    fixture = SimpleNamespace(
        name=record["name"],
        fullname=record["key"],
        group=record["group"],
        param=record["param"],
        params=record["params"],
        extra_info=record["extra_info"],
        cprofile_stats=None,
        has_error=False,
    )
    row = Metadata(fixture, iterations=1, options=record["options"])
    for seconds in record["rounds"]:
        row.update(seconds)
    return row


def as_saved(record: Record) -> dict[str, Any]:
    """The row that pytest-benchmark will write for it."""
    return _metadata(record).as_dict(include_data=False)


def _session(config: pytest.Config) -> Any:
    return getattr(config, "_benchmarksession", None)


class BenchmarkBridge:
    """Made before pytest-benchmark configures itself."""

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self.config = config
        self._options = options
        self._machine_info: dict[str, Any] | None = None
        #: Options that are changed while it configures itself, with their real values.
        self._masked: dict[str, bool] = {}
        is_distributed = is_worker(config) or config.getoption("dist", "no") != "no"
        if is_distributed and hasattr(config.option, "benchmark_only") and not is_disabled(config):
            # Under xdist it refuses --benchmark-only.
            self._mask(benchmark_only=False)
            if options.devices or options.formal:
                # Version 5.2 warns that benchmarks are off before it has seen a test, which is not true of scores.
                self._mask(benchmark_disable=True, benchmark_enable=False)

    def _mask(self, **values: bool) -> None:
        self._masked |= {name: getattr(self.config.option, name) for name in values}
        vars(self.config.option).update(values)

    def add(self, record: Record) -> None:
        _session(self.config).benchmarks.append(_metadata(record))
        if record["autosave"]:
            self._autosave()

    def _autosave(self) -> None:
        from pytest_benchmark.utils import get_tag

        session = _session(self.config)
        session.autosave = session.autosave or get_tag()

    def save_even_without_scores(self, *, autosave: bool) -> None:
        """pytest-benchmark saves nothing without a row, and leaves out one that has an error."""
        if (session := _session(self.config)) is None or is_disabled(self.config):
            return
        from pytest_benchmark.stats import Metadata

        blank = dict.fromkeys(("name", "fullname", "group", "param", "params", "extra_info", "cprofile_stats"))
        session.benchmarks.append(Metadata(SimpleNamespace(**blank, has_error=True), iterations=1, options={}))
        if autosave:
            self._autosave()

    def commit_info(self) -> dict[str, Any]:
        """As it is saved with the run, so a project's own hooks count."""
        # A test may have left us in another folder.
        with contextlib.chdir(self.config.invocation_params.dir):
            info = self.config.hook.pytest_benchmark_generate_commit_info(config=self.config)
            self.config.hook.pytest_benchmark_update_commit_info(config=self.config, commit_info=info)
        return info

    @property
    def compares(self) -> bool:
        return bool(self.config.getoption("benchmark_compare", None))

    @property
    def folder(self) -> Path | None:
        """Where runs are saved; None for a database."""
        return getattr(_session(self.config).storage, "path", None) if _session(self.config) else None

    def chosen_files(self) -> list[Path] | None:
        """The runs that --benchmark-compare names; None if it names none."""
        session = _session(self.config)
        if not session or not isinstance(session.compare, str) or not session.compare:
            return None
        with contextlib.chdir(self.config.invocation_params.dir):
            return [path.absolute() for path in session.storage.query(session.compare)]

    def compared(self, records: list[Record]) -> int | None:
        """How many have a saved score with their key; None without --benchmark-compare."""
        session = _session(self.config)
        if not session.compare:
            return None
        return sum(any(record["key"] in saved for saved in session.compared_mapping.values()) for record in records)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        session = _session(self.config)
        if session is None:
            return
        vars(self.config.option).update(self._masked)
        if self._masked.get("benchmark_only"):
            session.only, session.skip = True, False
        if self._masked:
            session.xdist_warning = not session.skip
        will_save = self._options.formal or session.save or session.autosave or session.json
        if will_save and not is_worker(self.config):
            # Describing the CPU can take over a second, which Ctrl-C should not have to wait for.
            self._machine_info = self.config.hook.pytest_benchmark_generate_machine_info(config=self.config)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_benchmark_generate_machine_info(self) -> dict[str, Any] | None:
        return copy.deepcopy(self._machine_info)

    @pytest.hookimpl(optionalhook=True, wrapper=True)
    def pytest_benchmark_group_stats(self) -> Any:
        """A workload's table of one row lines nothing up, and dozens of them would bury the summary."""
        groups, session = (yield), _session(self.config)
        if session.histogram or session.compare or session.compare_fail:
            return groups
        return [(name, rows) for name, rows in groups if len(rows) > 1 or not rows[0]["extra_info"].get("contract")]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        plain = [item for item in session.items if uses(item, "benchmark") and not uses(item, SCORES)]
        if not plain and _session(self.config):
            _session(self.config).xdist_benchmark_found = False

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_benchmark_compare_machine_info(
        self, benchmarksession: Any, machine_info: dict[str, Any], compared_benchmark: dict[str, Any]
    ) -> None:
        # A foreign or damaged file in the storage would end the run in an internal error.
        if not isinstance(compared_benchmark.get("machine_info"), dict):
            compared_benchmark["machine_info"] = machine_info
        compared_benchmark["benchmarks"] = [row for row in compared_benchmark["benchmarks"] if "fullname" in row]
        is_ours = "mangekyo" in compared_benchmark
        if not is_ours and not any(
            "mangekyo" in (row.get("extra_info") or {}) for row in compared_benchmark["benchmarks"]
        ):
            return
        # The CPU's clock of the moment does not make it another machine.
        saved_cpu = compared_benchmark["machine_info"].get("cpu", {})
        saved_cpu.update({key: value for key, value in machine_info.get("cpu", {}).items() if key.startswith("hz_")})
        # Its warning about another machine crashes on a storage folder outside the current one.
        storage = benchmarksession.storage
        try:
            storage.location  # noqa: B018
        except ValueError:
            storage.__class__ = type("Storage", (type(storage),), {"location": str(storage)})
