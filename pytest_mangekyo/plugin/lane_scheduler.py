"""The order in which xdist starts the workers of `lanes.py`."""

from typing import Any

from xdist.scheduler import EachScheduling

from .lanes import LAST


class LaneScheduler(EachScheduling):  # type: ignore[misc]
    """Each worker runs all that it collected. A host's last lane starts when its other lanes have ended."""

    def _must_wait(self, node: Any) -> bool:
        own = node.gateway.spec
        others = (other.gateway.spec for other in (*self.node2pending, *self._removed2pending))
        return own.lane == LAST and any(spec.via == own.via and spec.lane != LAST for spec in others)

    @property
    def tests_finished(self) -> bool:
        return super().tests_finished and all(node in self._started for node in self.node2pending)

    def schedule(self) -> None:
        for node, pending in self.node2pending.items():
            # One that replaces a crashed worker is handed what was left, once it has collected.
            has_work = pending or node in self.node2collection
            if has_work and node not in self._started and not self._must_wait(node):
                pending[:] = pending or range(len(self.node2collection[node]))
                self._started.append(node)
                node.send_runtest_some(pending)
                node.shutdown()

    def add_node_collection(self, node: Any, collection: list[str], *more: Any) -> None:
        super().add_node_collection(node, collection, *more)
        if node not in self.node2collection:
            self.node2collection[node] = list(collection)
            if not self.node2pending[node]:
                # The worker that it replaces had nothing left to run.
                self.node2collection[node] = [] if self._has_run(node) else list(collection)

    def _has_run(self, node: Any) -> bool:
        return any(other.gateway.spec == node.gateway.spec for other in self._started)

    def remove_node(self, node: Any) -> str | None:
        crashed_in = super().remove_node(node)
        if self.collection_is_completed:
            self.schedule()
        return crashed_in
