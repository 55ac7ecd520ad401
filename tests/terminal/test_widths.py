"""Every table fits the terminal, with the ids and the notes of real cards, and loses nothing on the way."""

import re
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gates.results.samples import NEWEST
from pytest_mangekyo import cli
from pytest_mangekyo.history.comparison import Comparison
from pytest_mangekyo.history.verdicts import Verdict, change
from pytest_mangekyo.legacy.command import flags
from pytest_mangekyo.legacy.command.usage import PAGES
from pytest_mangekyo.legacy.results import views
from pytest_mangekyo.legacy.results.entry import Entry
from pytest_mangekyo.measure.counts import COUNTS, Counts
from pytest_mangekyo.measure.key import workload_key
from pytest_mangekyo.measure.record import LimitShare, Rate, ScoreRecord, Sensed
from pytest_mangekyo.measure.times import times_of
from pytest_mangekyo.measure.variants import Contender
from pytest_mangekyo.plugin import summary
from pytest_mangekyo.text import table

CARD, HOST = "nvidia-rtx-pro-6000-blackwell-server-edition", "gpu-node-17.cluster.example.org"
THROTTLED = "throttled by the power cap for 100% of the time, at 1,665 of 1,980 MHz"
WALL = "a job of copies is timed by the host"


@pytest.fixture(params=[80, 100])
def width(request, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(request.param))
    return request.param


def score(api="cuda", precision="fp16", value=892265.0, host="", **more):
    parameters = f"accumulator=fp32,most_groups=131072,precision={precision},scope=subgroup,shape=best,steps=1001"
    device = CARD + f"-{api}" * (api != "vulkan")
    key = workload_key("cinematic_liquid_v2_physical_scene_py1", "preview", parameters, "", (), device)
    fields = dict(
        key=replace(key, host=host),
        api=api,
        times=times_of([(1 + number % 3 / 1e3) / value for number in range(60)], "mean"),
        score=value,
        unit="MParticle-step/s",
        rates={"steps": Rate(1, value, "MParticle-step/s"), "bytes": Rate(1, 3205.2, "GB/s")},
        noise=0.0001,
        proof="compared",
        preview_reason="--gpu-time",
        info={"shape": "64x256x16", "cache": "8,200.5 GB/s to 32 MiB", "L1": "24,696.3 GB/s and holds 192 KiB"},
        telemetry=Sensed(core_mhz=1665, celsius=72, watts=698),
        limit=LimitShare(name="memory", share=0.96),
    )
    return ScoreRecord(**fields | more)


FLEET = [
    score(api, precision, host=host, review=[THROTTLED] * (api == "cuda"), clock_note=WALL * (precision == "bf16"))
    for api in ("vulkan", "opengl", "webgpu", "cuda")
    for precision in ("fp16", "bf16")
    for host in (HOST, "spare")
]


def lines_of(found):
    return [line for line, _ in found]


def verdicts():
    comparison = Comparison(0.03, unmatched=[score(precision="fp8")], missing=[score(precision="fp4")])
    for before in FLEET:
        after = replace(score(before.api, value=7e5), key=before.key, driver="NVIDIA", commit="1234567")
        comparison.add(after, Verdict(replace(before, commit=before.api), after, "slower", change(before, after)))
    return comparison.lines("  ")


def entries():
    config = f"case=flights=0,height=720,particles=16777216,width=1280;fleetHost={HOST};reviewReasons={THROTTLED}"
    name = "AMD Radeon R5 M445 Series (radeonsi, iceland, ACO, DRM 3.64, 7.0.0-44-generic)"
    common = NEWEST | {"id": "20261120-160019-812-cpu-single", "workloadConfig": config}
    return [Entry._of(common | {"deviceName": each, "scoreUnit": "MParticle-step/s"}) for each in (name, CARD)]


VARIANTS = [
    Contender({"rows_for_each_thread": 16, "columns_for_each_thread": 64, "unroll": True}, "wrong", reason=WALL)
]
PASSES = {f"pass_number_{number}.slang": 1e-3 for number in range(16)}
COUNTED = Counts(totals=dict.fromkeys(COUNTS, 123_456_789_012_345))
TABLES = {
    "one device": lambda: lines_of(summary.tables([score(), score(precision="bf16", passes=PASSES)])),
    "fleet": lambda: lines_of(summary.tables(FLEET)),
    "variants": lambda: lines_of(summary.tables([score(variants=VARIANTS)], is_verbose=True)),
    "counts": lambda: lines_of(summary.tables([replace(each, counts=COUNTED) for each in FLEET])),
    "APIs": lambda: lines_of(summary.api_ratios(FLEET)),
    "verdicts": verdicts,
    "--results": lambda: views.listing(entries()),
    "--compare": lambda: views.comparison(entries()),
    "--compare ID ID": lambda: views.pair(*entries()),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_fits(name, width):
    lines = "\n".join(TABLES[name]()).splitlines()
    assert len(lines) > 2
    assert [line for line in lines if len(line) > width] == []


def test_the_table_of_instructions_fits(width, capsys):
    assert cli.main(["ptx", "--no-timing", "--only=cvt"]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= width


CELLS = st.text("ab ,-/", max_size=130).map(str.strip)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(CELLS, CELLS, st.text("12", max_size=20), CELLS), min_size=1, max_size=3), st.integers(40, 100)
)
def test_any_table_fits_and_keeps_every_letter(rows, width):
    lines = list(table(("X", "Y", "Z", "N"), rows, {"Z"}, "  ", width))
    assert all(len(line) <= width for line in lines)
    kept, given_letters = (Counter(re.findall("[ab12]", str(each))) for each in (lines, rows))
    assert kept == given_letters


def test_what_all_rows_share_is_said_once_and_no_doubt_is_lost(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    doubted = score(precision="bf16", value=51.86, noise=0.025, proof="read", review=[THROTTLED], clock_note=WALL)
    text = "\n".join(lines_of(summary.tables([score(), doubted])))
    said_once = ("preview (--gpu-time)", "most groups 131,072", "shape", "1,665 MHz", WALL)
    assert [" ".join(text.split()).count(each) for each in said_once] == [1] * len(said_once)
    assert re.search(r"precision fp16 +892,300 MParticle-step/s +<0.1% +compared\b(?!,)", text)
    assert re.search(r"precision bf16 +51.9 MParticle-step/s +2.5% +read, REVIEW\s+3,210 GB/s, wall clock", text)


@pytest.mark.parametrize(("contract", "case"), [("blur_v1", "main score"), ("membw_v3_streaming_py1", "read")])
def test_a_score_without_a_name_has_a_case_beside_named_ones(contract, case):
    scores = [score(key=workload_key(contract, "formal", "", name, (), CARD)) for name in ("", "write")]
    both, alone = ("\n".join(lines_of(summary.tables(some))) for some in (scores, scores[:1]))
    assert re.search(rf"\n  {case} +892,300 .*\n  write +892,300", both)
    assert case not in alone


def test_a_version_is_shown_only_beside_another():
    contracts = ("blur_v1", "blur_v2", "sort_v3")
    scores = [score(key=workload_key(each, "formal", "", "", (), CARD)) for each in contracts]
    titles = ["Blur (blur_v1)", "Blur (blur_v2)", "Sort"]
    assert [line.partition(";")[0] for line, is_title in summary.tables(scores) if is_title] == titles
    ours = NEWEST | {"appVersion": "pytest-mangekyo 0.1.0", "workload": "", "particleCount": 0, "precision": ""}
    records = [Entry._of(ours | {"workloadVersion": each}) for each in contracts]
    records.append(Entry._of(ours | {"workloadVersion": "sort_v2", "appVersion": "0.2.6"}))
    for view in (views.listing, views.comparison):
        assert re.findall(r"(?:Blur|Sort)(?: \(\w+\))?", "\n".join(view(records))) == [*titles, "Sort"]


def test_results_name_the_host():
    plain = Entry._of(NEWEST | {"deviceModel": "Example PC"})
    racks = [Entry._of(NEWEST | {"workloadConfig": f"hostName=rack-{number}"}) for number in (1, 2)]
    listing = " ".join(" ".join(views.listing([*entries(), plain, *racks])).split())
    assert re.findall(r"at (rack-\d)", listing) == ["rack-1", "rack-2"]
    assert f"{CARD}, Vulkan at {HOST}" in listing
    assert "Example GPU 900, Vulkan at Example PC" in listing


@pytest.fixture
def helped(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit) as ended:
            sys.exit(cli.main(arguments))
        assert ended.value.code == status
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("page", ["", *PAGES[:-1], *cli._COMMANDS])
def test_each_page_of_help_is_one_screen(helped, page):
    lines = helped("--help", *page.split()).splitlines()
    assert max(map(len, lines)) <= 80
    assert 3 < len(lines) <= (28 if page in cli._COMMANDS else 24)
    assert page in helped("--help")


def test_help_leads_to_every_flag(helped):
    whole = helped("--help", "all")
    assert [name for name, flag in flags.FLAGS.items() if flag.help and name not in whole] == []
    assert helped("--cpu-time=3", "--help") == helped("--help", "cpu")
    assert helped("--results", "-h") == helped("--help", "results")
    assert helped("--help", "verdict") == helped("verdict", "--help")
    assert "The pages are check," in helped("--help", "cpus", status=2)
