"""Files that Mangekyo itself wrote. They are not ours to ship, so these tests skip without them."""

import json

import pytest

from pytest_mangekyo.legacy.results.reader import parse

from ..support import ROOT

FOLDER = ROOT.parent / "shared/outside/results"
NEVER_STABLE = ["no stable stretch of 5 s"]
#: Each file's count of records, and the review reasons by a record's place.
FILES = {
    "windows-first-format": (8, dict.fromkeys(range(8), NEVER_STABLE)),
    "windows-no-schema-version": (5, dict.fromkeys(range(3), NEVER_STABLE)),
    "ios-a16": (6, {3: ["slowed down by 16.69% during the run"]}),
    "windows-rtx2080-reserialised": (6, {0: NEVER_STABLE, 5: NEVER_STABLE}),
    "linux-gpu-and-cpu": (8, {}),
}
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="Mangekyo's own results files are not beside the checkout")
each_file = pytest.mark.parametrize("name", FILES)


def content(name):
    return (FOLDER / f"{name}.json").read_bytes()


@each_file
def test_they_load_with_their_review_reasons(name):
    contents = parse(content(name))
    reasons = {at: entry.review for at, entry in enumerate(contents.records) if entry.review}
    assert (contents.damage, len(contents.records), reasons) == (None, *FILES[name])


@each_file
def test_reading_and_rewriting_agree_with_a_json_parser(name, file):
    file.path.write_bytes(content(name))
    read = file.read().records
    file.append()
    for original, ours, again in zip(json.loads(content(name)), read, json.loads(file.path.read_bytes()), strict=True):
        assert dict(ours) | original == dict(ours) == again


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", ["ios-a16", "linux-gpu-and-cpu"])
def test_the_newest_layout_comes_back_byte_for_byte(name, newline, file):
    file.path.write_bytes(original := content(name).replace(b"\n", newline))
    file.append()
    assert file.path.read_bytes() == original


@each_file
def test_other_ways_of_saving_give_the_same_records(name):
    text = content(name).decode().replace("\r\n", "\n")
    texts = [text.replace("\n", end) for end in ("\n", "\r\n", "\r", "\n\xa0")]
    texts += [json.dumps(json.loads(text), indent=indent, sort_keys=not indent) for indent in (None, 0, 1, "\t")]
    for variant in texts:
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            contents = parse(variant.encode(encoding))
            assert (contents.damage, contents.records) == (None, parse(content(name)).records)


def test_a_sweeps_score_follows_from_its_curve():
    (sweep,) = (entry for entry in parse(content("linux-gpu-and-cpu")).records if entry["workload"] == "membw")
    assert sorted(y for _, y in sweep.curves["read"][-3:])[1] == round(sweep["score"], 1)
    assert sweep.curves["host_read"] == []
    metal = parse(content("ios-a16")).records[-1]
    assert metal.curves["device_local_read_modify_write"][0] == (65536, 153.143)
