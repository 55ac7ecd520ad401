import functools
import importlib
import re
import sys
import types

import numpy as np
import pytest
from hypothesis import Phase, settings

pytest.importorskip("numba", reason='pip install "pytest-mangekyo[inference]"')

from gates.inference import scoring

from ..support import ROOT

FAMILY = ROOT / "gates/inference"
PLANTED = "gates.inference_planted"


@functools.cache
def dependents(module):
    """It, and all that import from it, however indirectly."""
    found = {module}
    for path in FAMILY.glob("*.py"):
        if re.search(rf"^from \.({module} import| import .*\b{module}\b)", path.read_text(), re.MULTILINE):
            found |= dependents(path.stem)
    return found


def block_of(lanes):
    def block(columns, x, first, y):
        y[first : first + lanes] = x @ columns[: len(x), first : first + lanes]

    return block


@pytest.fixture
def family(tmp_path, monkeypatch):
    """Imports a test module from a copy of the family, after one edit to one file.

    That file and its dependents run as plain Python, which spares the compiler; `exp` and the rest stay compiled.
    """

    def load(tests, file, edit):
        changed = dependents(file)
        for path in FAMILY.glob("*.py"):
            source = path.read_text()
            if path.stem == file:
                assert edit[0] in source, "the code has changed; plant this fault again"
                source = source.replace(*edit, 1)
            (tmp_path / path.name).write_text(source)
            if path.stem not in changed and not path.stem.startswith(("test_", "__")):
                sys.modules[f"{PLANTED}.{path.stem}"] = importlib.import_module(f"gates.inference.{path.stem}")
        sys.modules[PLANTED] = package = types.ModuleType(PLANTED)
        package.__path__ = [str(tmp_path)]
        sys.modules[f"{PLANTED}.jit"] = types.SimpleNamespace(
            compiled=lambda function: function,
            block_of=block_of,
            widened=lambda weight: np.float32(weight.view(np.float16) if weight.dtype == np.uint16 else weight),
        )
        return importlib.import_module(f"{PLANTED}.{tests}")

    # A failure is all that is wanted, and not its smallest example.
    monkeypatch.setattr(
        scoring, "SEEDED", settings(scoring.SEEDED, phases=[Phase.explicit, Phase.generate], report_multiple_bugs=False)
    )
    with np.errstate(all="ignore"):
        yield load
    for name in [name for name in sys.modules if name.startswith(PLANTED)]:
        del sys.modules[name]


@pytest.fixture
def once(cpu):
    """Stands in for `cpu` and `score`. A job runs one frame, since its timing has no bearing on the checks."""

    class Once:
        def job(self, function, **arguments):
            return types.SimpleNamespace(time=lambda *_, **__: cpu.job(function, **arguments).run())

        def __call__(self, timed, **work):
            pass

        def versus(self, first, second, **work):
            return types.SimpleNamespace(first=first.time(), second=second.time())

    return Once()
