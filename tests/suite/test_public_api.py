"""The public API is kept for good, so nothing joins or changes it by accident, and all of it is in the manual."""

import inspect
import re
from pathlib import Path

import pytest

import pytest_mangekyo
from pytest_mangekyo import plugin
from pytest_mangekyo.device.pair import SharedJob
from pytest_mangekyo.device.selection import PairInfo
from pytest_mangekyo.info import DeviceInfo, Limits, MatrixShape
from pytest_mangekyo.instruments.cpu.call import Called
from pytest_mangekyo.instruments.cpu.timed import Timed
from pytest_mangekyo.instruments.ptx.rows import Row
from pytest_mangekyo.instruments.ptx.table import Part, Table
from pytest_mangekyo.job.resources import DataBuffer
from pytest_mangekyo.job.textures import Texture
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.reader import Contents
from pytest_mangekyo.legacy.results.store import Change
from pytest_mangekyo.plugin.tuning import Tuned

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
    DataBuffer,
    Texture,
    Tuned,
)
#: A page is about an owner if its code has the class's name, that name in snake case, or the words given here.
REACHED_BY = {
    "Called": "cpu.job",
    "Change": "ResultsFile",
    "Contents": "ResultsFile",
    "DataBuffer": "gpu.buffer",
    "DeviceInfo": "gpu.info",
    "Entry": "ResultsFile",
    "MatrixShape": "matrices",
    "PairInfo": "gpu_pair.info",
    "SharedJob": "gpu_pair.share",
    "Tuned": "score.tune",
}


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


class Page:
    """What one page of the manual teaches. Only code counts, in blocks or in spans."""

    def __init__(self, text):
        self.code = code_in(text)
        self.tables = [table.splitlines() for table in re.findall(r"(?m)(?:^\|.*\n?)+", text)]

    def shows(self, pattern):
        return bool(re.search(pattern, self.code))

    def lists(self, name, heading):
        """Whether `name` is in the first column of a table that has `heading` above that column."""
        columns = ([row.split("|")[1] for row in table] for table in self.tables)
        return any(re.search(heading, top) and f"`{name}`" in "".join(cells) for top, *cells in columns)

    def teaches(self, entry):
        match entry.split():
            case ["option", name]:
                return self.shows(rf"(?<![\w-]){name}(?![\w-])")
            case ["marker", name]:
                return self.shows(rf'(\bmark\.|-m |-m "[\w ]*\b){name}\b')
            case ["fixture", name]:
                return self.shows(rf"def \w+\([^)]*\b{name}\b|(?<![\w./-]){name}\.\w")
        owner, _, member = entry.partition(".")
        if not member:
            return self.shows(rf"\b{owner}\b")
        if member == "__call__":
            return self.shows(call(entry))
        # Not `gpu.info` in `gpu.info.limits`, which heads another owner's table.
        heading = rf"`[^`]*{spellings(owner)}(?!\.)"
        return (self.shows(spellings(owner)) and self.shows(rf"\.{member}\b")) or self.lists(member, heading)

    def teaches_keyword(self, entry, keyword):
        return self.shows(call(entry)) and (self.shows(rf"\b{keyword}=") or self.lists(keyword, r"^ argument $"))


def code_in(text):
    return "\n".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))


def snake_case(name):
    return re.sub(r"\B([A-Z])", r"_\1", name).lower()


def spellings(owner):
    return rf"(?<![\w-])({owner}|{snake_case(owner)}|{re.escape(REACHED_BY.get(owner, owner))})(?![\w-])"


def call(entry):
    owner, _, member = entry.partition(".")
    if member == "__call__":
        return rf"\b{snake_case(owner)}\("
    return rf"\.{member}\(" if member else rf"\b{owner}\("


def keywords(parameters):
    """Those after the slash that have a default, and those after the star. The others need no name."""
    by_place, *by_name = re.split(r"(?:^|, )\*\w*", parameters.split(", /")[-1], maxsplit=1)
    return re.findall(r"(\w+)=", by_place) + re.findall(r", ([a-z]\w*)", "".join(by_name))


def untaught(pinned, texts):
    pages = [Page(text) for text in texts]
    for line in pinned:
        entry, _, parameters = line.partition("(")
        about = [page for page in pages if page.teaches(entry)]
        if not about:
            yield entry
            continue
        for keyword in keywords(parameters):
            if not any(page.teaches_keyword(entry, keyword) for page in about):
                yield f"{entry}({keyword}=)"


def test_the_manual_teaches_every_name_and_argument():
    texts = [path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    missing = list(untaught(PINNED.read_text().splitlines(), texts))
    assert not missing, f"the manual does not teach {', '.join(missing)}"


@pytest.mark.parametrize(
    ("line", "teaching", "mentions"),
    [
        ("Job", "`Job`", ["Job `job`"]),
        ("Job.stop()", "`job.stop()`", ["`job` `stop` `job.stopped`", "`gpu.stop()`"]),
        ("DeviceInfo.api", "| in `gpu.info` |\n|---|\n| `id`, `api` |", ["| `gpu.info.limits` |\n|---|\n| `api` |"]),
        ("Job.run(frames=1)", "`job.run(frames=2)`", ["`job.run()` `frames`", "`job.time(frames=2)`"]),
        ("Job.run(*, frames)", "`job.run()`\n| argument |\n|---|\n| `frames` |", ["`job.run()`\n| a |\n| `frames` |"]),
        ("Score.__call__(job, /, *, by=None)", "`score(job, by=)`", ["`score(job)`", "`score.versus(by=)`"]),
        ("option --gpu-capture", "`--gpu-capture N`", ["`--gpu-capture-failed`"]),
        ("marker quick", "`-m quick`", ['`quick=dict(n=1)` `-m "formal" -k "quick"`']),
        ("fixture ptx", "`def test_it(ptx, score)`", ["`mangekyo ptx` `docs/ptx.md`"]),
    ],
)
def test_a_name_that_is_only_mentioned_is_not_taught(line, teaching, mentions):
    assert not list(untaught([line], [teaching]))
    assert list(untaught([line], mentions))
