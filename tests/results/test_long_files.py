"""Appending to a results.json that is too long to rewrite for every record."""

import json
import os
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import pytest

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.legacy.results import reader, writer
from pytest_mangekyo.legacy.results.tail import LONG_BYTES

COUNT = 300


@pytest.fixture
def file(tmp_path):
    made = ResultsFile(tmp_path / "results.json")
    made.append(*({"score": number} for number in range(COUNT - 1)))
    made.append({"score": COUNT - 1})
    assert made.path.stat().st_size > LONG_BYTES
    return made


def scores(file):
    return [record["score"] for record in json.loads(file.path.read_bytes())]


def test_an_append_parses_only_what_is_new_and_writes_what_a_rewrite_would(file, monkeypatch):
    parsed, parse = [], reader.parse
    monkeypatch.setattr(reader, "parse", lambda data: parsed.append(len(data)) or parse(data))
    for number in range(3):
        file.append({"score": COUNT + number})
    assert sum(parsed) < 100
    assert scores(file) == list(range(COUNT + 3))
    assert file.path.read_bytes() == b"".join(writer.chunks(file.read().records, os.linesep))


def test_an_append_asks_for_little_memory(file):
    """Windows backs all that is asked for. Under Wine, 512 MiB held the lock for most of a second."""
    tracemalloc.start()
    try:
        file.append({"score": COUNT})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 << 20


def _append_some(path, first):
    for number in range(first, first + 10):
        ResultsFile(path).append({"score": number})


def test_processes_that_append_at_once_lose_nothing(file):
    with ProcessPoolExecutor(3) as pool:
        list(pool.map(_append_some, [file.path] * 3, range(COUNT, COUNT + 30, 10)))
    assert sorted(scores(file)) == list(range(COUNT + 30))
    assert len({record["id"] for record in file.read().records}) == COUNT + 30


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_another_program_rewrote_is_read_again(file, encoding):
    file.path.write_text(json.dumps(json.loads(file.path.read_bytes())[1:], indent=3), encoding, newline="\r\n")
    file.append({"score": COUNT})
    assert scores(file) == list(range(1, COUNT + 1))


def test_a_file_that_was_cut_off_is_backed_up_and_keeps_its_whole_records(file):
    cut = file.path.read_bytes()[:-200]
    file.path.write_bytes(cut)
    assert file.append({"score": COUNT}).backup.read_bytes() == cut
    assert scores(file) == [*range(COUNT - 1), COUNT]


def test_a_full_disk_leaves_the_file_as_it_was(file, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    before = file.path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="is unchanged: No space left"):
        file.append({"score": COUNT})
    assert file.path.read_bytes() == before
