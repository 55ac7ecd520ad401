"""Finds the host of scores and runs whose file does not name it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..history.runs import Run
from ..measure.record import ScoreRecord


def _named_host(score: ScoreRecord) -> str:
    """Outside a fleet, a results.json has only the machine's model, which many hosts share."""
    return score.key.host or ("" if score.from_results_json else score.host)


def _own_host(run: Run) -> str:
    return run.host or next((score.host for score in run.scores if not score.from_results_json), "")


class HostNames:
    """A file that names no host is taken to be of one, so two such files are two hosts unless they share a score."""

    def __init__(self, runs: Sequence[Run], scores: Sequence[ScoreRecord]) -> None:
        """`scores` are those of the runs, each once, with their devices' ids."""
        every = [score for run in runs for score in run.scores if not score.is_original]
        owners: dict[object, str] = {score.id: host for score in every if score.id and (host := _named_host(score))}
        #: By file and model: a host's name, or the first file that shares a score with it.
        found: dict[tuple[str, str], object] = {}
        firsts: dict[object, tuple[str, str]] = {}
        for score in (each for each in every if not _named_host(each)):
            origin, mark = (score.source, score.host), score.id or (score.key.text, score.moment, score.score)
            first = firsts.setdefault(mark, origin)
            if mark in owners or found.get(origin, origin) == origin:
                found[origin] = owners.get(mark) or found.get(first, first)
        self._names = _named(found, scores)

    def of_score(self, score: ScoreRecord) -> str:
        return _named_host(score) or self._names.get((score.source, score.host), "")

    def of_run(self, run: Run) -> str:
        return _own_host(run) or self._names.get((run.source, ""), run.source * bool(run.check))


def _named(found: dict[tuple[str, str], object], scores: Sequence[ScoreRecord]) -> dict[tuple[str, str], str]:
    unknown = {each for each in found.values() if isinstance(each, tuple)}
    hosts_with, devices_in = defaultdict(set), defaultdict(set)
    for score in scores if unknown else ():
        if host := _named_host(score):
            hosts_with[score.key.device].add(host)
        else:
            devices_in[found.get((score.source, score.host))].add(score.key.device)
    models = Counter(model for _, model in unknown)

    def name(origin: object) -> str:
        if not isinstance(origin, tuple):
            return str(origin)
        source, model = origin
        alike = {host for device in devices_in[origin] for host in hosts_with[device]}
        if len(unknown) == len(alike) == 1:
            return alike.pop()
        return model if models[model] == 1 else f"{model} ({source})" if model else source

    return {origin: name(each) for origin, each in found.items()}
