import json
import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.results.samples import NEWER, NEWEST, OLDEST
from pytest_mangekyo import ResultsFile, host
from pytest_mangekyo.legacy.results import config, reader, writer
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.legacy.results.members import MEMBERS, PLACES
from pytest_mangekyo.legacy.results.store import usual_path
from pytest_mangekyo.legacy.results.tokens import respelled, well_spelled

from ..support import unix_only


def written(records):
    return b"".join(writer.chunks(records, "\n"))


_PIECES = [
    *'[]{}:,"\\ \n\r-.e01',
    '"id":',
    '"score":',
    '"vramMB":',
    '"vsync":',
    '"x":',
    "true",
    "\\u",
    "d83d",
    "\udce9",
]
_SOUP = st.lists(st.sampled_from(_PIECES), max_size=12).map("".join)
_BARE = st.lists(st.sampled_from([*"-+.e0019", "true", "999999999"]), min_size=1, max_size=6).map("".join)


@settings(max_examples=300)
@given(_SOUP, st.integers(0, len(NEWER)), st.integers(0, 9))
def test_any_edit_reads_and_then_rewrites_to_a_fixed_point(soup, at, removed):
    first = reader.parse((NEWER[:at] + soup + NEWER[at + removed :]).encode(errors="surrogateescape"))
    second = reader.parse(written(first.records))
    assert (second.damage, second.records) == (None, first.records)
    assert written(second.records) == written(first.records)


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text(max_size=5).filter(lambda name: name not in PLACES), _JSON, max_size=3), st.booleans())
def test_any_unknown_members_survive(unknown, only_ascii):
    text = json.dumps([unknown | {"id": "a"}], ensure_ascii=only_ascii, indent=1)
    (record,) = json.loads(written(reader.parse(text.encode()).records))
    assert list(record.items())[50:] == list(unknown.items())


@given(_BARE | st.sampled_from(['""', '"id"', '"a"', '"{"']))
def test_the_quick_test_passes_only_what_needs_no_respelling(token):
    for member in MEMBERS:
        assert not writer._WELL_SPELLED[PLACES[member.name]](token) or respelled(member, token) == token
    assert well_spelled(MEMBERS[0])('"plain"')


def test_a_file_cut_anywhere_gives_the_whole_records_before_the_cut():
    content = written([Entry._of(NEWEST), *reader.parse(NEWER.encode()).records])
    ends = [content.index(b"\n    }") + 6, content.rindex(b"}") + 1]
    for length in range(1, len(content) - 1):
        contents = reader.parse(content[:length])
        assert contents.damage.startswith("it is cut off"), length
        assert len(contents.records) == sum(length >= end for end in ends)


def test_bytes_that_are_not_utf8_stay_and_show_as_ansi():
    content = written([Entry._of(NEWEST)]).replace(b"Example CPU", b"Core\x99 \xae")
    contents = reader.parse(content)
    assert (contents.records[0]["cpuName"], written(contents.records)) == ("Core\u2122 \xae", content)


def test_utf16_that_is_broken_counts_as_damage():
    assert "UTF-16" in reader.parse('[{"id": "\ud800"}]'.encode("utf-16", "surrogatepass")).damage


def test_a_number_that_its_member_cannot_hold_keeps_its_digits():
    (record,) = json.loads(
        written(reader.parse(b'[{"vramMB": 5000000000, "resWidth": 1.5, "resHeight": 7.0}]').records)
    )
    assert [repr(record[name]) for name in ("vramMB", "resWidth", "resHeight")] == ["5000000000", "1.5", "7"]


def test_nesting_is_read_up_to_the_limit():
    assert reader.parse(b'[{"x": %s%s}]' % (b"[" * 64, b"]" * 64)).damage is None
    assert reader.parse(b'[{},\n{"x": %s' % (b"[" * 10**6)).damage == "nesting deeper than 64 at line 2"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows would write the whole terabyte")
def test_a_file_past_the_size_limit_is_refused_unread(file):
    with file.path.open("wb") as sparse:
        sparse.truncate(1 << 40)
    for action in (file.read, file.append):
        with pytest.raises(OSError, match="the limit on its size is 512 MiB"):
            action()
    assert file.path.stat().st_size == 1 << 40
    file.path.unlink()


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MOST_BYTES", 4000, "limit on its size"), ("MOST_RECORDS", 2, "over 2 records")],
)
def test_we_never_write_what_we_would_refuse_and_can_still_clear_it(file, monkeypatch, limit, value, message):
    file.append(NEWEST, NEWEST)
    before = file.path.read_bytes()
    monkeypatch.setattr(reader, limit, value)
    with pytest.raises(OSError, match=f"is unchanged: .*{message}"):
        file.append(NEWEST)
    assert file.path.read_bytes() == before
    file.path.write_bytes(too_much := written([Entry._of(NEWEST)] * 3))
    with pytest.raises(OSError, match=message):
        file.read()
    assert file.clear().read_bytes() == too_much


@pytest.mark.parametrize("value", ['"%s"' % ("x" * 2**20), "[%s]" % ("[]," * 2**19)], ids=["text", "brackets"])
def test_a_record_past_its_limit_is_refused(file, value):
    with pytest.raises(OSError, match="longer than 1 MiB"):
        reader.parse(f'[{{"x": {value}}}]'.encode())
    with pytest.raises(OSError, match="longer than 1 MiB"):
        file.append({"cpuName": value})


@pytest.mark.parametrize(
    ("record", "message"),
    [({"scor": 1}, "no member scor"), ({"score": "1"}, "score holds float"), ({"id": 1}, "id holds str")],
)
def test_a_wrong_member_is_named(file, record, message):
    with pytest.raises((TypeError, ValueError), match=message):
        file.append(record)
    assert not file.path.exists()


@unix_only
def test_a_pipe_or_a_folder_is_neither_read_nor_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path / "pipe", "not a regular file"), (tmp_path, "a folder")):
        for action in (ResultsFile(path).read, ResultsFile(path).append, ResultsFile(path).clear):
            with pytest.raises(OSError, match=cause):
                action()


@unix_only
def test_a_link_stays_a_link_and_a_private_file_stays_private(file, tmp_path):
    (real := tmp_path / "real.json").write_text(OLDEST + "damage")
    real.chmod(0o600)
    file.path.symlink_to(real)
    backup = file.append({}).backup
    assert file.path.is_symlink()
    assert len(json.loads(real.read_bytes())) == 2
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real, backup)] == [0o600] * 2


def test_the_first_builds_file_is_carried_over_once(file):
    (old := Path("results/results.json")).parent.mkdir()
    old.write_text(OLDEST)
    assert len(file.read().records) == 1
    assert not file.path.exists()
    file.append({})
    assert (len(file.read().records), old.read_text()) == (2, OLDEST)
    file.clear()
    assert not file.read().records
    assert not ResultsFile("other.json").read().records


@pytest.mark.parametrize(
    ("system", "environment", "root"),
    [
        ("win32", dict(GPU_BENCH_DATA_DIR="/d", LOCALAPPDATA="/l"), "/d"),
        ("win32", dict(GPU_BENCH_DATA_DIR="", LOCALAPPDATA="/l", USERPROFILE="/u"), "/l/GpuComputeBenchmark"),
        ("win32", dict(USERPROFILE="/u"), "/u/AppData/Local/GpuComputeBenchmark"),
        ("darwin", dict(HOME="/h", XDG_DATA_HOME="/x"), "/h/Library/Application Support/GpuComputeBenchmark"),
        ("linux", dict(HOME="/h", XDG_DATA_HOME="/x"), "/x/GpuComputeBenchmark"),
        ("freebsd14", dict(HOME="/h", XDG_DATA_HOME=""), "/h/.local/share/GpuComputeBenchmark"),
        ("linux", {}, f"{tempfile.gettempdir()}/GpuComputeBenchmark"),
    ],
)
def test_the_usual_place(system, environment, root):
    assert usual_path(environment, system) == Path(root, "results/results.json")


@pytest.mark.parametrize(
    ("firmware", "model"),
    [
        (dict(sys_vendor="Acme Inc.", product_name="Book 5", board_name="X1"), "Acme Inc. Book 5"),
        (dict(sys_vendor="Acme", product_name="Acme Book"), "Acme Book"),
        (dict(product_name="To Be Filled By O.E.M.", board_vendor="Boards", board_name="B650"), "Boards B650"),
        ({}, ""),
    ],
)
def test_a_linux_machine_is_named_by_its_firmware(tmp_path, firmware, model):
    files = {f"sys/class/dmi/id/{name}": text for name, text in firmware.items()}
    for name, text in (files | {"proc/cpuinfo": "model\t: 1\nmodel name\t: Example CPU "}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    described = host.linux(tmp_path)
    assert (described["model"], described["cpu"]) == (model, "Example CPU")


def test_architectures_have_mangekyos_names():
    names = ("AMD64", "x86_64", "i686", "aarch64", "armv7l", "riscv64")
    assert list(map(host.architecture, names)) == ["x64", "x64", "x86", "ARM64", "ARM32", "Unknown"]


@given(st.dictionaries(st.text("ab_", min_size=1), st.text("a=;, ")))
def test_settings_come_back_and_cannot_forge_others(given_settings):
    expected = {key: value.replace(";", ",") for key, value in given_settings.items()}
    assert config.parse(config.compose(given_settings)) == expected


def test_the_first_setting_wins_and_a_garbled_point_is_left_out():
    parsed = config.parse("a=1;stray;a=2;curve_x=4:1.5,oops,2:nan,1:2:3,3:9")
    assert (parsed["a"], config.curves(parsed)) == ("1", {"x": [(3, 9), (4, 1.5)]})
    assert config.compose({"curve_fit": [1, 2], "on": True}) == "curve_fit=[1, 2];on=true"
