"""results_compat: one results.json serves Mangekyo builds of every age, and no record is lost on the way."""

import csv
import json
import math
import re
from pathlib import Path
from typing import Any

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from syrupy.assertion import SnapshotAssertion

from pytest_mangekyo import ResultsFile

from . import old_reader
from .samples import JUNK, NEWER, NEWEST, OLDEST, UNKNOWN

pytestmark = [pytest.mark.quick, pytest.mark.formal]

# Each example starts by overwriting the one file, so they can share it.
SEEDED = settings(
    derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
TEXTS = st.lists(st.sampled_from([*'"\\{}[]:,/ u0\n\r\t\b\0\x7f\xe9\u2028\U0001f52d', "true", "id", "score"])).map(
    "".join
)
_VALUES: dict[type, st.SearchStrategy[Any]] = {
    str: TEXTS.filter(bool),
    bool: st.booleans(),
    int: st.integers(1, (1 << 32) - 1),
    float: st.integers(-(10**12), 10**12).map(lambda tenths: tenths / 10),
}
#: A few members at a time, so that a failure is short.
CHANGES = st.lists(
    st.one_of([st.tuples(st.just(name), _VALUES[type(value)]) for name, value in NEWEST.items()]), max_size=8
)
RECORDS = st.lists(CHANGES.map(lambda changes: NEWEST | dict(changes)), max_size=3)


@pytest.fixture
def file(tmp_path: Path) -> ResultsFile:
    return ResultsFile(tmp_path / "results.json")


def holding(file: ResultsFile, content: str | bytes) -> ResultsFile:
    file.path.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def saved(file: ResultsFile, *records: dict[str, Any]) -> str:
    """The text of a file with just these records, with LF on every system."""
    holding(file, "[\n]\n").append(*records)
    return file.path.read_bytes().decode()


def rewritten(file: ResultsFile) -> bytes:
    file.append()
    return file.path.read_bytes()


def three(file: ResultsFile) -> str:
    return saved(file, *(NEWEST | {"id": name} for name in "abc"))


def ids(file: ResultsFile) -> list[str]:
    return [record["id"] for record in file.read().records]


def backups(file: ResultsFile) -> list[bytes]:
    return [path.read_bytes() for path in file.path.parent.glob("results.json.bak-unreadable-*")]


class TestOldestFiles:
    def test_defaults_stand_in_for_what_is_missing(self, file: ResultsFile) -> None:
        blank = {name: type(value)() for name, value in NEWEST.items()}
        legacy, unknown = "Unknown (legacy)", "Unknown"
        defaults = dict(resultSchemaVersion=1, appVersion=legacy, workload="stream", platform=legacy, framesInFlight=2)
        expected = blank | defaults | dict(osArchitecture=unknown, processArchitecture=unknown) | json.loads(OLDEST)[0]
        assert holding(file, OLDEST).read().records == [expected]
        assert json.loads(rewritten(file)) == [expected]

    @pytest.mark.parametrize("number", ["0.00048828125", "18446744073709.49", "1.5e-7", "0.1234567890123456789012"])
    def test_a_rewrite_rounds_nothing(self, file: ResultsFile, number: str) -> None:
        assert f'"score": {number}'.encode() in rewritten(holding(file, f'[{{"score": {number}}}]'))


class TestOwnFiles:
    def test_the_layout(self, file: ResultsFile, snapshot: SnapshotAssertion) -> None:
        assert saved(file) == "[\n]\n"
        assert saved(file, NEWEST) == snapshot

    @SEEDED
    @given(records=RECORDS, newline=st.sampled_from(["\n", "\r\n"]))
    def test_values_and_bytes_come_back(self, file: ResultsFile, records: list[dict[str, Any]], newline: str) -> None:
        content = saved(file, *records).replace("\n", newline).encode()
        assert json.loads(content) == holding(file, content).read().records == records
        assert rewritten(file) == content

    def test_curves_come_back(self, file: ResultsFile) -> None:
        curves = {"read": [(1.0, 120.5), (1.5, 99.0)], "l1": [(16, 800.0)], "host_read": []}
        saved(file, {"workloadConfig": {"note": "a=b, c", **{f"curve_{name}": each for name, each in curves.items()}}})
        (record,) = file.read().records
        assert (
            record["workloadConfig"] == "note=a=b, c;curve_read=1.0:120.5,1.5:99.0;curve_l1=16:800.0;curve_host_read="
        )
        assert (record.config["note"], record.curves) == ("a=b, c", curves)


class TestNewerFiles:
    def test_the_version_and_unknown_members_survive_in_order(self, file: ResultsFile) -> None:
        content = rewritten(holding(file, NEWER))
        (record,) = file.read().records
        assert (record["id"], record["resultSchemaVersion"], record["score"]) == ("from-the-future", 9, 7.5)
        assert record.unknown == UNKNOWN
        assert list(json.loads(content)[0]) == [*NEWEST, *dict(UNKNOWN)]
        assert rewritten(file) == content


class TestEscapes:
    @pytest.mark.parametrize(
        ("written", "meant"),
        [
            (r"caf\u00e9 \u00C9", "caf\xe9 \xc9"),
            (r"\ud83d\udd2d", "\U0001f52d"),
            (r"\ud83d and \udd2d", "\ufffd and \ufffd"),
            (r"a\/b\tc\b\f", "a/b\tc\b\f"),
            (r"C:\Games\u12", r"C:\Games\u12"),
            ("raw\ttab\n", "raw\ttab\n"),
        ],
        ids=ascii,
    )
    def test_are_read(self, file: ResultsFile, written: str, meant: str) -> None:
        assert holding(file, f'[{{"cpuName": "{written}"}}]').read().records[0]["cpuName"] == meant
        assert json.loads(rewritten(file))[0]["cpuName"] == meant

    @pytest.mark.parametrize(
        ("meant", "written"),
        [
            ("{a}", r"\u007ba\u007d"),
            ("C:\\dir\\", r"C:\\dir\u005c"),
            ("score", r"\u0073core"),
            ('"\n\r\t\b\x1b\x7f', r"\"\n\r\t\u0008\u001b\u007f"),
            ("\xe9/\u4e07", "\xe9/\u4e07"),
        ],
        ids=ascii,
    )
    def test_are_written(self, file: ResultsFile, meant: str, written: str) -> None:
        assert f'"cpuName": "{written}",\n' in saved(file, {"cpuName": meant})


class TestTheOldReader:
    @staticmethod
    def check(text: str, records: list[dict[str, Any]]) -> None:
        """It shows a \\u escape as it is written, but must find every record and every member."""
        found = old_reader.read(text, NEWEST)
        for record in found:
            for name, value in record.items():
                if isinstance(value, str):
                    record[name] = re.sub(r"\\u00([0-7][0-9a-f])", lambda code: chr(int(code[1], 16)), value)
        assert found == records

    @pytest.mark.parametrize("name", ["}", "{{", "C:\\", "score", 'a "score', "true\n\x01", "\u4e07\u83ef"], ids=ascii)
    def test_is_not_misled_by_text(self, file: ResultsFile, name: str) -> None:
        records = [NEWEST | {"deviceName": name}, NEWEST]
        self.check(saved(file, *records), records)

    @SEEDED
    @given(name=TEXTS.filter(lambda text: "\\u" not in text))
    def test_is_not_misled_by_any_text(self, file: ResultsFile, name: str) -> None:
        records = [NEWEST | {"id": name}, NEWEST]
        self.check(saved(file, *records), records)

    def test_meets_only_numbers_in_number_members(self, file: ResultsFile) -> None:
        text = saved(file, NEWEST | {"score": math.nan, "avgFps": -math.inf, "framesInFlight": 0})
        self.check(text, [NEWEST | {"score": 0, "avgFps": 0, "framesInFlight": 0}])
        holding(file, text.replace("419.430", "null").replace("8192", "null").replace("0.000", "-nan(ind)"))
        self.check(rewritten(file).decode(), [NEWEST | {"score": 0, "avgFps": 0, "framesInFlight": 0, "vramMB": 0}])

    @pytest.mark.parametrize("name", ["}", "C:\\", "score"])
    def test_is_misled_by_plain_json(self, name: str) -> None:
        records = [NEWEST | {"deviceName": name}]
        with pytest.raises((AssertionError, ValueError)):
            self.check(json.dumps(records, indent=2), records)


class TestOddValues:
    @pytest.mark.parametrize(
        ("name", "written", "meant"),
        [
            *(("score", word, 0) for word in ("nan", "inf", "-nan(ind)", "null", "1e999", '"fast"', "[1]")),
            ("score", '"12.5 GB/s"', 12.5),
            ("score", "true", 1),
            ("score", '1, "score": 2', 1),
            ("framesInFlight", '1, "id": "", "framesInFlight": 5', 1),
            ("framesInFlight", "0", 0),
            ("vramMB", "-5", 0),
            ("vramMB", "3.9", 3),
            ("vramMB", "1e30", 4294967295),
            ("driverVersion", "31.0", "31.0"),
            ("driverVersion", "null", ""),
            ("driverVersion", '{"a": "b"}', ""),
            ("vsync", '"true"', True),
            ("vsync", "0.5", True),
            ("vsync", '"yes"', False),
            pytest.param("workload", '""', "stream", id="workload-empty"),
            ("resultSchemaVersion", "0", 1),
        ],
    )
    def test_mean_the_same_before_and_after_a_rewrite(
        self, file: ResultsFile, name: str, written: str, meant: object
    ) -> None:
        before = holding(file, f'[{{"{name}": {written}}}]').read()
        assert (before.damage, before.records[0][name]) == (None, meant)
        assert isinstance(json.loads(rewritten(file))[0][name], str) == isinstance(meant, str)
        assert file.read().records == before.records


class TestDamage:
    @pytest.mark.parametrize(
        ("edit", "readable"),
        [
            pytest.param(lambda text: text[:-400], "ab", id="cut"),
            pytest.param(lambda text: f'{{"results": {text}}}', "", id="wrapper"),
            pytest.param(lambda text: text.replace("},", '}, 7, "x", [{}],'), "abc", id="other-entries"),
            pytest.param(lambda text: text + "more", "abc", id="trailing-text"),
            pytest.param(lambda text: text.replace('"id": "b"', '"id" "b"'), "a", id="malformed"),
            pytest.param(lambda text: text.replace('"b"', "[" * 65 + "]" * 65), "a", id="too-deep"),
        ],
    )
    def test_gives_what_can_be_read(self, file: ResultsFile, edit: Any, readable: str) -> None:
        assert holding(file, edit(three(file))).read().damage
        assert ids(file) == list(readable)

    @pytest.mark.parametrize("junk", JUNK, ids=lambda junk: ascii(junk[:16]))
    def test_junk_gives_nothing(self, file: ResultsFile, junk: str) -> None:
        contents = holding(file, junk).read()
        assert contents.damage
        assert not contents.records

    @pytest.mark.parametrize(("text", "count"), [("", 0), (" \r\n", 0), ("[,,,]", 0), ("[{}{},]", 2)], ids=ascii)
    def test_emptiness_and_stray_commas_are_none(self, file: ResultsFile, text: str, count: int) -> None:
        contents = holding(file, text).read()
        assert (contents.damage, len(contents.records)) == (None, count)

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
    def test_another_encoding_is_none(self, file: ResultsFile, encoding: str) -> None:
        text = saved(file, NEWEST | {"cpuName": "\u4e07\U0001f52d"}).replace("\n", "\r\n")
        assert holding(file, text.encode(encoding)).read().damage is None
        assert rewritten(file) == text.encode()


class TestOnDisk:
    def test_a_first_append_makes_the_file_and_names_the_machine(self, tmp_path: Path) -> None:
        file = ResultsFile(tmp_path / "new/results.json")
        file.append({"score": 1}, {"score": 2})
        first, second = file.read().records
        assert first["systemMemoryMB"] > 0
        assert (first["resultSchemaVersion"], first["stableVariancePct"]) == (4, -1)
        assert re.fullmatch(r"\d{8}-\d{6}-\d{3}", first["id"])
        assert first["id"][:15] == re.sub("[-:]", "", first["timestamp"]).replace(" ", "-")
        assert first["id"] != second["id"]
        assert {path.name for path in file.path.parent.iterdir()} <= {"results.json", "results.json.lock"}

    def test_appending_and_deleting_keep_unknown_members(self, file: ResultsFile) -> None:
        holding(file, NEWER).append(NEWEST, NEWEST)
        assert len(file.delete(NEWEST["id"]).records) == 2
        assert [record.unknown for record in file.read().records] == [UNKNOWN]
        assert not backups(file)

    def test_an_unknown_id_fails_and_changes_nothing(self, file: ResultsFile) -> None:
        with pytest.raises(OSError, match="no record has the id 123"):
            holding(file, OLDEST).delete("123")
        assert file.path.read_bytes() == OLDEST.encode()

    @pytest.mark.parametrize("is_cut", [True, False], ids=["cut", "foreign"])
    def test_a_damaged_file_gets_one_exact_backup(self, file: ResultsFile, is_cut: bool) -> None:
        content = three(file)[:-400].encode() if is_cut else b"\x89PNG\r\n\xff"
        holding(file, content).read()
        assert not backups(file)
        for name in "yz":
            file.append({"id": name})
        assert backups(file) == [content]
        assert ids(file) == list("abyz" if is_cut else "yz")

    def test_clearing_leaves_a_valid_file_and_a_backup(self, file: ResultsFile) -> None:
        backup = holding(file, OLDEST).clear()
        assert json.loads(file.path.read_bytes()) == []
        assert backup
        assert backup.read_bytes() == OLDEST.encode()


class TestCsv:
    @staticmethod
    def exported(file: ResultsFile, record: dict[str, Any]) -> str:
        saved(file, record)
        file.export(file.path.with_suffix(".csv"))
        return file.path.with_suffix(".csv").read_bytes().decode()

    def test_the_columns(self, file: ResultsFile, snapshot: SnapshotAssertion) -> None:
        lines = self.exported(file, NEWEST | {"deviceName": 'The "900", twin'}).splitlines()
        assert '"The ""900"", twin"' in lines[1]
        assert [len(row) for row in csv.reader(lines)] == [49, 49]
        assert lines == snapshot

    @pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", " =1", "\t=1", "a;=1+1"], ids=ascii)
    def test_text_is_never_a_formula(self, file: ResultsFile, name: str) -> None:
        lines = self.exported(file, NEWEST | {"deviceName": name}).splitlines()
        assert next(csv.DictReader(lines))["deviceName"].replace("'", "") == name
        # A spreadsheet splits at the separator of its locale.
        cells = [cell.strip() for separator in ",;\t" for cell in next(csv.reader(lines[1:], delimiter=separator))]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-0.00"]

    def test_no_results_make_no_file(self, file: ResultsFile, tmp_path: Path) -> None:
        file.export(tmp_path / "results.csv")
        assert not list(tmp_path.iterdir())
