"""Hands scores to pytest-benchmark. Every use of its private parts is in this module."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from ..history.benchmark_rows import commit_text, from_row, has_own_group, is_ours, named_within_group, to_row
from ..history.merging import without_file
from ..measure.record import UNDATED, ScoreRecord
from .items import SCORES, is_worker, uses
from .options import Options

_ALL_COLUMNS, _FEW_COLUMNS = 10, ["mean", "median"]


def is_disabled(config: pytest.Config) -> bool:
    """By the user. Under xdist pytest-benchmark also disables itself, which does not concern us."""
    return bool(config.getoption("benchmark_disable", False) and not config.getoption("benchmark_enable"))


def settings(item: pytest.Item) -> dict[str, Any]:
    """min_rounds, max_time and the like, from the command line and the `benchmark` marker."""
    marker = item.get_closest_marker("benchmark")
    given = _session(item.config).options | (dict(marker.kwargs) if marker else {})
    floats = {name: float(given[name]) for name in ("max_time", "min_time")}
    return floats | {name: given.get(name) for name in ("min_rounds", "precision")}


def has_own_row(benchmark: Any) -> bool:
    """Whether the test also called `benchmark` itself."""
    return bool(benchmark._mode)


@contextmanager
def rows_forgotten(config: pytest.Config) -> Iterator[None]:
    """Those that plain benchmarks add meanwhile."""
    rows = _session(config).benchmarks
    length = len(rows)
    yield
    del rows[length:]


def mark_used(benchmark: Any) -> None:
    benchmark._mode = benchmark._mode or "score(...)"


def _metadata(record: ScoreRecord) -> Any:
    from pytest_benchmark.stats import Metadata

    fields = to_row(record)
    row = Metadata(SimpleNamespace(**fields, cprofile_stats=None, has_error=False), 1, fields["options"])
    for seconds in record.setup.rounds:
        row.update(seconds)
    return row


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

    def add(self, record: ScoreRecord) -> None:
        session, key = _session(self.config), record.key
        session.benchmarks.append(_metadata(record))
        if record.setup.tier == "formal":
            self._autosave()
        # Its own comparison goes by name, which changes with the folder that pytest starts in.
        for rows in session.compared_mapping.values():
            if row := self._by_path.get((id(rows), key.path, without_file(key), key.host)):
                rows.setdefault(str(key), row)

    @cached_property
    def _by_path(self) -> dict[tuple[object, ...], Any]:
        """The rows of tests in the runs that it compares with."""
        runs = _session(self.config).compared_mapping.values()
        saved = ((id(rows), row, from_row(row, UNDATED, "")) for rows in runs for row in rows.values())
        keys = ((run, row, score.key) for run, row, score in saved if score and score.key.path)
        return {(run, key.path, without_file(key), key.host): row for run, row, key in keys}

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

    @cached_property
    def _commit_info(self) -> dict[str, Any]:
        """As it is saved with the run, so a project's own hooks count."""
        # A test may have left us in another folder.
        with contextlib.chdir(self.config.invocation_params.dir):
            info = self.config.hook.pytest_benchmark_generate_commit_info(config=self.config)
            self.config.hook.pytest_benchmark_update_commit_info(config=self.config, commit_info=info)
        return info

    @property
    def commit(self) -> str:
        return commit_text(self._commit_info)

    @property
    def has_rows(self) -> bool:
        return any(not row.has_error for row in getattr(_session(self.config), "benchmarks", ()))

    def rows_since(self, count: int) -> list[str | None]:
        """As JSON. None stands for a row that will not be saved."""
        from pytest_benchmark.utils import safe_dumps

        session = _session(self.config)
        with_data = session.save_data or not (session.save or session.autosave)
        rows = session.benchmarks[count:]
        return [safe_dumps(row.as_dict(with_data)) if row and not row.has_error else None for row in rows]

    def top_of_run(self, autosave: bool) -> dict[str, Any] | None:
        """What a saved run has besides its rows, and where it goes. None if it is not to be saved."""
        from pytest_benchmark import __version__

        if (session := _session(self.config)) is None or is_disabled(self.config):
            return None
        if autosave:
            self._autosave()
        if not ((tag := session.save or session.autosave) or session.json):
            return None
        place = {"tag": tag or "", "machine_id": session.machine_id}
        return {
            "machine_info": self._whole_machine_info,
            "commit_info": self._commit_info,
            "version": __version__,
        } | place

    @cached_property
    def _whole_machine_info(self) -> dict[str, Any]:
        return _session(self.config).get_machine_info()

    def save_through(
        self, save_run: Callable[[str, str, bytes], Path | None], on_json_failure: Callable[[str, bytes, OSError], None]
    ) -> None:
        """Its own saving ends in a traceback at the first file that fails, and can leave half of one."""
        from pytest_benchmark.utils import safe_dumps

        if (session := _session(self.config)) is None:
            return
        own_save_json, own_info = session.save_json, session.logger.info

        def encoded(run: dict[str, Any]) -> bytes:
            return safe_dumps(run, ensure_ascii=True, indent=4).encode()

        def info(*arguments: Any, **options: Any) -> None:
            # After a hang-up there is no terminal to tell.
            with contextlib.suppress(OSError):
                own_info(*arguments, **options)

        def save_json(run: dict[str, Any]) -> None:
            try:
                own_save_json(run)
            except OSError as problem:
                # Version 5.2 holds an open file.
                name = session.json.name if hasattr(session.json, "write") else session.json
                on_json_failure(str(name), encoded(run), problem)

        def save(run: dict[str, Any], tag: str) -> None:
            if path := save_run(session.machine_id, tag, encoded(run)):
                info(f"Saved benchmark data in: {path}")

        session.save_json, session.logger.info = save_json, info
        if self.folder:
            session.storage.save = save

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

    def compared(self, records: list[ScoreRecord]) -> int | None:
        """How many have a saved score with their key; None without --benchmark-compare."""
        session = _session(self.config)
        if not session.compare:
            return None
        return sum(any(str(record.key) in saved for saved in session.compared_mapping.values()) for record in records)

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
        """The summary shows our scores in their own units, so its table has them only if that was asked for."""
        groups, session = (yield), _session(self.config)
        has_columns = len(session.columns) < _ALL_COLUMNS
        is_asked_for = has_columns or session.group_by != "group" or session.histogram or session.compare_fail
        shown = []
        for name, rows in groups:
            if kept := [row for row in rows if is_asked_for or not is_ours(row) or has_own_group(row)]:
                is_by_key = session.group_by == "group" and not session.histogram
                shown.append((name, [named_within_group(row) for row in kept] if is_by_key else kept))
        if not has_columns and all(is_ours(row) for _, rows in shown for row in rows):
            session.columns = _FEW_COLUMNS
        return shown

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
        if "mangekyo" not in compared_benchmark and not any(map(is_ours, compared_benchmark["benchmarks"])):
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
