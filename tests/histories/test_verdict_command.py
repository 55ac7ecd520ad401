"""`mangekyo verdict`."""

import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.history import markdown
from pytest_mangekyo.text import printable

from .support import record, save, score, steady, stock

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(("seconds", "status", "word"), [(2e-3, 1, "slower"), (1e-3, 0, "same"), (5e-4, 0, "faster")])
def test_the_exit_status_follows_the_verdict(mangekyo, tmp_path, seconds, status, word):
    done = mangekyo("verdict", save(tmp_path, 1, score()), save(tmp_path, 2, score(seconds)))
    assert (done.status, done.err) == (status, "")
    assert f"compared 1 of 1 scores with a saved run: 1 {word}" in done.out


def test_what_else_changed_and_what_did_not_compare_are_named(mangekyo, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    before = [score(contract=name, shaders={"main": "aaaa"}, commit="c1") for name in ("a_v1", "b_v1", "gone_v1")]
    now = {"driver_version": "2.0", "features": "x+y", "commit": "c2"}
    after = [score(contract=name, shaders={"main": name[0] * 4}, **now) for name in ("a_v1", "b_v1", "new_v1")]
    done = mangekyo("verdict", save(tmp_path, 1, *before), save(tmp_path, 2, *after))
    pytest.LineMatcher(done.out.splitlines()).fnmatch_lines(
        [
            "on card",
            "  same * A * +0.0% * to +*%",
            "  same * B *",
            "      also changed: shader aaaa -> bbbb",
            "  no baseline * New *",
            "  no score * Gone *",
            "also changed: driver Example 1.0 -> Example 2.0; commit c1 -> c2; features (none) -> x+y",
            "compared 2 of 3 *",
        ]
    )


@pytest.mark.parametrize(
    ("then", "now", "status"),
    [
        ("passed", "failed", 1),
        ("passed", "not run", 1),
        ("skipped", "failed", 1),
        ("failed", "failed", 0),
        ("failed", "passed", 0),
        ("passed", "unfinished", 1),
    ],
)
def test_a_case_that_has_begun_to_fail_fails_the_verdict(mangekyo, tmp_path, then, now, status):
    cases = ([{"test": "t.py::test_sum", "device": "card", "outcome": each, "reason": "why"}] for each in (then, now))
    done = mangekyo("verdict", *(save(tmp_path, day, score(), cases=each) for day, each in enumerate(cases)))
    assert (done.status, f"{now}: t.py::test_sum on card - why" in done.out) == (status, bool(status))


def test_comparing_nothing_fails(mangekyo, tmp_path):
    done = mangekyo("verdict", save(tmp_path, 1, score()), save(tmp_path, 2, score(device="other")))
    assert (done.status, "compared 0 of 1" in done.out) == (1, True)


@pytest.mark.parametrize("sides", [("1", "2"), ("0001", "day2"), (".benchmarks", "2")], ids=str)
def test_runs_by_number_name_and_folder(mangekyo, tmp_path, sides):
    for day in (1, 2):
        save(tmp_path, day, stock("test_it.py::test_sum", steady(day * 1e-3)))
    assert mangekyo("verdict", *sides).status == 1
    assert mangekyo("verdict", "--gpu-regression=150%", *sides).status == 0


def test_the_storages_other_runs_show_the_spread(mangekyo, tmp_path):
    paths = [save(tmp_path, day, score(1e-3 * (1.1 - 0.1 * (day % 2)))) for day in range(1, 7)]
    assert "1 undecided" in mangekyo("verdict", 5, 6).out
    assert "1 slower" in mangekyo("verdict", *paths[4:], "--benchmark-storage=elsewhere").out


@pytest.mark.parametrize(("unit", "worse"), [("GB/s", 80), ("ns/load", 125)])
def test_two_results_files(mangekyo, tmp_path, unit, worse):
    for name, value in (("old.json", 100), ("new.json", worse)):
        record = {"deviceName": "Card", "score": value, "scoreUnit": unit, "stableVariancePct": 0.2}
        ResultsFile(tmp_path / name).append(record | {"timingSamples": 900, "avgComputeMs": 0.001})
    done = mangekyo("verdict", "old.json", "new.json")
    assert (done.status, "+25.0%" in done.out) == (1, True)


def test_a_saved_run_and_a_results_file_compare_either_way(mangekyo, tmp_path):
    sides = save(tmp_path, 1, score()), ResultsFile(tmp_path / "new.json").path
    ResultsFile(sides[1]).append(record("2026-03-09 12:00:00", 800))
    there, back = mangekyo("verdict", *sides), mangekyo("verdict", *reversed(sides))
    assert (there.status, "+25.0%" in there.out, "host" in there.out) == (1, True, False)
    assert (back.status, "1 faster" in back.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("1", "9"), "9 is neither a file nor the number or name of a run in .benchmarks"),
        (("1", "1"), "nothing to compare"),
        (("empty", "1"), "`mangekyo -m formal` saves a run"),
        (("1", "bad.json"), "bad.json is left out: it is cut off"),
        (("1",), "required: B"),
        (("1", "2", "--gpu-regression=3"), "a percentage such as 3%"),
        (("1", "2", "--md", "bad.json"), "could overwrite results"),
    ],
    ids=str,
)
def test_bad_input_has_a_status_of_its_own(mangekyo, tmp_path, arguments, cause):
    for day in (1, 2):
        save(tmp_path, day, score())
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad.json").write_text("{")
    done = mangekyo("verdict", *arguments)
    assert (done.status, done.out, (tmp_path / "bad.json").read_text()) == (2, "", "{")
    assert cause in done.err


def test_markdown_for_a_pull_request(mangekyo, tmp_path):
    for day in (1, 2):
        save(tmp_path, day, score(day * 1e-3, device="<b>|*x*", features=f"@team #{day}"))
    printed = mangekyo("verdict", 1, 2, "--md")
    assert mangekyo("verdict", 1, 2, "--md", "out/pr.md").status == printed.status == 1
    assert (tmp_path / "out/pr.md").read_text() == printed.out
    page = GITHUB.render(printed.out)
    assert page.startswith("<h3>Failed: compared 1 of 1")
    assert "<td>&lt;b&gt;|*x*</td>\n<td>slower</td>\n<td>Copy</td>" in page
    assert not re.search(r"[@#]\w", page)


@given(st.text("ab1 \n\\`*_[]()<>|~!#&;-+=.:/@$", min_size=1, max_size=12))
@example("1. a")
@example("---")
@example("__a__")
@example("a\\|b")
def test_text_stays_text_in_markdown(text):
    if not (shown := printable(text).strip()):
        return
    for source, tag in (
        ("\n".join(markdown.table(["head"], [[text]])), "td"),
        (f"- {markdown.escaped(text)}", "li"),
        (f"### {markdown.escaped(text)}", "h3"),
        (markdown.escaped(text), "p"),
    ):
        (inner,) = re.findall(f"<{tag}>([^<]*)</{tag}>", GITHUB.render(source))
        assert html.unescape(inner).replace("\u2060", "") == shown
