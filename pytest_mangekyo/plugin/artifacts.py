"""Explains a failed `near`, and leaves pictures of it where it compared images."""

import hashlib
import re
import sys
from pathlib import Path
from typing import Any

import pytest

from ..terminal import expanded

_LONGEST_NAME = 150


def place(config: pytest.Config) -> Path:
    """Where `folder` is, whether or not it has been made."""
    if given := config.option.mangekyo_artifacts:
        return config.invocation_params.dir / expanded(given)
    if hasattr(config, "cache"):
        return config.rootpath / expanded(config.getini("cache_dir")) / "d/gpu-artifacts"
    return config.invocation_params.dir / "gpu-artifacts"


def folder(config: pytest.Config) -> Path:
    if hasattr(config, "cache") and not config.option.mangekyo_artifacts:
        return config.cache.mkdir("gpu-artifacts")
    (path := place(config)).mkdir(parents=True, exist_ok=True)
    return path


class Artifacts:
    def __init__(self) -> None:
        #: The `near` and the value of the last comparison that pytest asked about.
        self._compared: tuple[Any, object] | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if given := session.config.option.mangekyo_artifacts:
            try:
                folder(session.config)
            except OSError as error:
                raise pytest.UsageError(f"--gpu-artifacts {given}: cannot make the folder: {error.strerror}") from None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str] | None:
        if op == "==" and (module := sys.modules.get("pytest_mangekyo.measure.near")):
            for expected, actual in ((right, left), (left, right)):
                if isinstance(expected, module.near):
                    self._compared = (expected, actual)
                    return list(expected._explanation(actual))
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Any:
        try:
            return (yield)
        except AssertionError as failure:
            # The test may have caught that comparison's failure, and met another since.
            if self._compared and repr(self._compared[0]) in str(failure):
                for note in _pictures(item, *self._compared):
                    failure.add_note(note)
            raise
        finally:
            self._compared = None


def _pictures(item: pytest.Item, expected: Any, actual: object) -> list[str]:
    from ..measure.pictures import is_image, save_comparison, wrong_layers

    values = expected._wrong_values(actual)
    if values is None or not is_image(values[0]) or not (layers := wrong_layers(values[2])):
        return []
    whole_name = f"{item.path.stem}-{item.nodeid.partition('::')[2]}"
    name = re.sub(r"[^\w.]+", "-", whole_name).strip("-")
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{hashlib.sha256(whole_name.encode()).hexdigest()[:8]}"
    try:
        notes = [f"the pictures show the layers {', '.join(map(str, map(list, layers)))}"] * any(layers)
        return notes + [f"picture: {path}" for path in save_comparison(folder(item.config) / name, *values)]
    except OSError as error:
        return [f"the pictures could not be saved: {error}"]
