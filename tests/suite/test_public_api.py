"""The public API is kept for good, so nothing joins or changes it by accident, and all of it is in the manual."""

import inspect
import re
from pathlib import Path

import pytest_mangekyo
from pytest_mangekyo import plugin
from pytest_mangekyo.device.pair import SharedJob
from pytest_mangekyo.device.selection import PairInfo
from pytest_mangekyo.info import DeviceInfo, Limits, MatrixShape
from pytest_mangekyo.instruments.cpu.call import Called
from pytest_mangekyo.instruments.cpu.timed import Timed
from pytest_mangekyo.instruments.ptx.rows import Row
from pytest_mangekyo.instruments.ptx.table import Part, Table
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.reader import Contents
from pytest_mangekyo.legacy.results.store import Change

from ..support import ROOT

PINNED = Path(__file__).with_name("public_api.txt")
#: What public calls return. Their members are public, though their own names are not.
RETURNED = (
    DeviceInfo,
    Limits,
    MatrixShape,
    PairInfo,
    SharedJob,
    Called,
    Timed,
    Table,
    Row,
    Part,
    Contents,
    Entry,
    Change,
)


def call_of(function):
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    return str(inspect.Signature(bare))


def members(owner):
    assigned = re.findall(r"\bself\.([a-z]\w*)(?=.* = )", inspect.getsource(owner))
    for member in sorted({*vars(owner), *inspect.get_annotations(owner), *assigned}):
        if member == "__call__" or not member.startswith("_"):
            found = getattr(owner, member, None)
            yield f"{owner.__name__}.{member}{call_of(found) if inspect.isfunction(found) else ''}"


def exported(name):
    thing = getattr(pytest_mangekyo, name)
    if not inspect.isclass(thing) or name in ("near", "ResultsFile"):
        yield name + call_of(thing)
    else:
        yield name
    if inspect.isclass(thing) and not issubclass(thing, Exception):
        yield from members(thing)


def public_api(config):
    for name in pytest_mangekyo.__all__:
        yield from exported(name)
    for owner in RETURNED:
        yield from members(owner)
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
    code = re.findall(r"(?s)```.*?```|`[^`]+`", manual)
    words = set(re.findall(r"[\w-]+", " ".join(code)))
    # Arguments that are not given by name have neither a default nor a place after the star.
    names = re.findall(r"(?m)^(?:\w+[ .])?([\w-]+)|(\w+)=", PINNED.read_text())
    assert {"".join(name) for name in names} - words == {"__call__"}
