"""What the controller adds to each score: the run's features and commit, its trace, and a fleet's host."""

from functools import cached_property

from ..measure.record import Record
from .benchmark import BenchmarkBridge
from .options import Options


class Stamps:
    def __init__(self, bridge: BenchmarkBridge, options: Options) -> None:
        self._bridge = bridge
        self._features = options.features

    @cached_property
    def _commit(self) -> str:
        from ..history.from_benchmark import commit_text

        return commit_text(self._bridge.commit_info())

    def apply(self, record: Record, fleet_host: str | None) -> None:
        from ..history.change import trace_of
        from ..legacy.results import config
        from ..legacy.results.decoding import STAMPS

        extra = record["extra_info"]
        stamps = {"features": self._features, "commit": self._commit} | ({"host": fleet_host} if fleet_host else {})
        extra |= stamps | {"trace": trace_of(record["rounds"], extra["statistic"])}
        if fleet_host:
            # Hosts with one model of card would otherwise share a row's name, of which pytest-benchmark keeps one.
            record["key"] += f"@{fleet_host}"
            record["name"] += f"@{fleet_host}"
        stored = config.compose({STAMPS[name]: value for name, value in stamps.items() if value})
        if stored and (entry := record["results_entry"]):
            entry["workloadConfig"] += f";{stored}"
