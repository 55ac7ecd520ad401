"""The files that hold what a card should reach: a baseline, and the reference scores."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from .. import atomic, folders
from ..errors import MangekyoError
from ..history import values
from ..history.saved import Unusable, files_in, json_object, run_of, runs_named
from .condition import COMPANY
from .findings import FAIL
from .measures import MEASURES, measure_of, model_key, on_api
from .speed import Speeds

SHIPPED = Path(__file__).with_name("references.json")
#: A model, a measure and its value.
_Figure = tuple[str, str, float]


def own_references() -> Path:
    return folders.data_folder() / "references.json"


def baseline(given: Path, storage: Path) -> Speeds:
    """The median of each model's cards, in the JSON of a check or in a saved run.

    A card that failed, or that another program slowed, would let any card pass.
    """
    figures = []
    for file in files_in(given) if given.is_dir() else runs_named(given, storage):
        content = _read(file)
        if isinstance(content.get("benchmarks"), list):
            saved = run_of(content, str(file))[0].scores
            scores = ((each, measure_of(each)) for each in saved if not (each.telemetry and each.telemetry.rivals))
            figures += [
                (each.device_name, name, each.score) for each, name in scores if MEASURES.get(name) == each.unit
            ]
        for card in map(values.mapping, values.items(content.get("cards"))):
            found = (values.text(values.mapping(each).get("check")) for each in values.items(card.get("findings")))
            if values.text(card.get("verdict")).lower() != FAIL and COMPANY not in found and card.get("scores"):
                figures += _figures(values.mapping(card.get("inventory")).get("model"), card["scores"], file)
    if not figures:
        raise MangekyoError(
            f"{given} has no score to compare with. "
            "Give the --json file of a check that did not fail, or a saved formal run with the peaks or membw in it, "
            "taken while no other program used the card"
        )
    return _by_model(figures)


def references() -> Speeds:
    """The user's own take the place of the shipped ones, model by model."""
    found: dict[str, Mapping[str, float]] = {}
    for file in (SHIPPED, own_references()):
        entries = _entries(file)
        found |= _by_model(
            each for entry in entries for each in _figures(entry.get("model"), entry.get("scores"), file)
        )
    return found


def add_references(added: list[dict[str, Any]]) -> None:
    file, models = own_references(), {model_key(entry["model"]) for entry in added}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            kept = [entry for entry in _entries(file) if model_key(values.text(entry.get("model"))) not in models]
            atomic.write(file, [json.dumps({"references": kept + added}, indent=2).encode(), b"\n"])
    except OSError as problem:
        raise MangekyoError(f"cannot write {file}: {problem.strerror or problem}") from None


def _read(file: Path) -> Mapping[str, Any]:
    try:
        return json_object(file)
    except (OSError, Unusable) as problem:
        raise MangekyoError(f"cannot use {file}: {getattr(problem, 'strerror', None) or problem}") from None


def _entries(file: Path) -> list[Mapping[str, Any]]:
    if not file.exists():
        return []
    if not isinstance(entries := _read(file).get("references"), list):
        raise MangekyoError(f'cannot use {file}: it has no list named "references"')
    return list(map(values.mapping, entries))


def _figures(model: object, scores: object, file: Path) -> Iterator[_Figure]:
    if not (name := values.text(model)) or not values.mapping(scores):
        raise MangekyoError(f'cannot use {file}: each card needs a "model" and "scores"')
    for given, score in values.mapping(scores).items():
        measure, value = model_key(given), values.positive(values.mapping(score).get("value"))
        if measure not in MEASURES:
            raise MangekyoError(f"cannot use {file}: {name} has a score {given!r}, not one of {', '.join(MEASURES)}")
        if not value or values.text(score.get("unit")).casefold() != MEASURES[measure].casefold():
            wanted = f'a "value" above 0 and the "unit" {MEASURES[measure]}'
            raise MangekyoError(f"cannot use {file}: {measure} of {name} needs {wanted}")
        yield name, on_api(measure, values.text(score.get("api")).lower()), value


def _by_model(figures: Iterable[_Figure]) -> Speeds:
    gathered: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for model, measure, value in figures:
        gathered[model_key(model)][measure].append(value)
    return {model: {name: statistics.median(all_of) for name, all_of in own.items()} for model, own in gathered.items()}
