"""The public API is kept for good, so nothing joins or changes it by accident, and all of it is in the manual."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest_mangekyo
from pytest_mangekyo import plugin

from ..support import ROOT

PINNED = Path(__file__).with_name("public_api.txt")


def call_of(function):
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    return str(inspect.Signature(bare))


def members(name, thing):
    if not inspect.isclass(thing) or name in ("near", "ResultsFile"):
        yield name + call_of(thing)
    else:
        yield name
    if inspect.isclass(thing) and not issubclass(thing, Exception):
        fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        assigned = re.findall(r"\bself\.([a-z]\w*)(?=.* = )", inspect.getsource(thing))
        for member in sorted({*vars(thing), *fields, *assigned}):
            if member == "__call__" or not member.startswith("_"):
                found = getattr(thing, member, None)
                yield f"{name}.{member}{call_of(found) if inspect.isfunction(found) else ''}"


def public_api(config):
    for name in pytest_mangekyo.__all__:
        yield from members(name, getattr(pytest_mangekyo, name))
    yield from (f"fixture {name}" for name in sorted(plugin.__all__) if not name.startswith("_"))
    source = "".join(path.read_text() for path in ROOT.glob("pytest_mangekyo/plugin/*.py"))
    markers = (re.match(r"\w+", line)[0] for line in config.getini("markers"))
    yield from sorted({f"marker {name}" for name in markers if re.search(rf'"{name}[:(]', source)})
    options = config._parser.getgroup("mangekyo").options
    yield from sorted({f"option {name}" for option in options for name in option.names()})


def test_the_public_api_is_as_pinned(pytestconfig):
    assert list(public_api(pytestconfig)) == PINNED.read_text().splitlines()


def test_the_manual_teaches_every_name_and_argument():
    manual = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    words = set(re.findall(r"[\w-]+", manual))
    # Arguments that are not given by name have neither a default nor a place after the star.
    names = re.findall(r"(?m)^(?:\w+[ .])?([\w-]+)|(\w+)=", PINNED.read_text())
    assert {"".join(name) for name in names} - words == {"__call__"}
