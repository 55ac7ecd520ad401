"""The whole way from a spec to its scores, on a stand-in for the driver whose costs and faults are known."""

import json
from xml.etree import ElementTree

import pytest

from pytest_mangekyo.cli import main
from pytest_mangekyo.instruments.ptx import sweep
from pytest_mangekyo.instruments.ptx.finding import Finding, Status

from ..support import ROOT

SPEC = """\
[class=sound]
fma.rn.f32 _df32, _sf32, _sf32, _sf32;
popc.b32 _du32, _sb32;
add.s32 _ds32, _ss32, _ss32;
xor.b32 _db32, _sb32, _sb32;
not.b32 _db32, _sb32;
setp.lt.f32 _dPred, _sf32, _sf32;
cvt.rn.f32.f64 _df32, _sf64;
sqrt.approx.f32 _df32, _sf32;
fns.b32 _db32, _sb32, _sb32, _ss32;
[class=planted]
mov.b16 _db16, _sb16;
mad.lo.u32 _du32, _su32, _su32, _su32;
mul.rn.f32 _df32, _sf32, _sf32;
mad.lo.s32 _ds32, _ss32, _ss32, _ss32;
mad.lo.s64 _ds64, _ss64, _ss64, _ss64;
ex2.f32 _df32, _sf32;
activemask.b32 _db32;
"""
FAULTS = dict(
    # A wrong opcode, a chain that has lost its first link, and a thread that has lost one of its four chains.
    edits=[
        [r"mul\.rn\.f32", "add.rn.f32"],
        [r'(TRIP: .pragma "nounroll";\n)mad\.lo\.s32.*\n', r"\1"],
        [r"mad\.lo\.s64 s0_3.*", ""],
        # A short loop of four chains that loses two cycles, which must not lift the rate above the card's limit.
        [r"(?s)(entry brief.*?)(fma\.rn\.f32 s0_3)(.*)", r"\1not.b32 flag, thread;\nnot.b32 flag, thread;\n\2\3"],
    ],
    # Links that do not wait for each other.
    costs={"mad.lo.u32": (1, 1)},
)


@pytest.fixture(scope="module")
def timed(stand_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("timed")
    (folder / "spec.txt").write_text(SPEC)
    with stand_in(**FAULTS):
        assert main(["ptx", f"{folder}/spec.txt", f"--json={folder}/out.json", f"--xml={folder}/out.xml"]) == 1
    return folder


@pytest.fixture(scope="module")
def found(timed):
    return {row["name"]: row for row in json.loads((timed / "out.json").read_text())["variants"]}


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("fma.rn.f32", dict(latency=4, throughput=128, form="direct", check="chain", closer=None)),
        ("popc.b32", dict(latency=17, throughput=16, machine_instructions=1)),
        ("add.s32", dict(latency=4, form="paired", check="chain")),
        ("xor.b32", dict(latency=4, form="guarded", check="chain")),
        # Its throughput is that with the other closer, which issues faster.
        ("not.b32", dict(latency=4, throughput=64, closer="prmt.b32", closer_cycles=5, check="chain")),
        ("setp.lt.f32", dict(latency=6, closer="selp.b32", closer_cycles=4, check="chain")),
        ("cvt.rn.f32.f64", dict(latency=4, closer="prmt.b32", check="chain")),
        ("sqrt.approx.f32", dict(status="timed", check="bound")),
        ("fns.b32", dict(status="timed", check="no reference")),
    ],
)
def test_the_slopes_give_the_stand_ins_costs(found, name, figures):
    assert {key: found[name][key] for key in figures} == figures


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("mov.b16", "folded", "the compiler left 0 machine instructions"),
        ("mad.lo.u32", "folded", "too fast to have waited"),
        ("mul.rn.f32", "wrong", "0x3fe00000, 0x3fa00000 gave 0x40400000, not 0x400c0000"),
        ("mad.lo.s32", "wrong", "a chain of 48 ended on"),
        ("mad.lo.s64", "wrong", "a chain of 12 ended on"),
        ("ex2.f32", "rejected", ".approx modifier required"),
        ("activemask.b32", "unchained", "needs a destination and a source"),
    ],
)
def test_a_planted_fault_is_named_and_has_no_figure(found, name, status, reason):
    assert (found[name]["status"], found[name]["latency"], found[name]["throughput"]) == (status, None, None)
    assert reason in found[name]["reason"]


def test_the_xml_has_ticks_only_for_what_was_timed(timed):
    ticks = {each.get("text"): each.get("ticks") for each in ElementTree.parse(timed / "out.xml").iter("Instruction")}
    assert (ticks["popc.b32"], ticks["mov.b16"], ticks["mul.rn.f32"]) == ("17", None, None)


def test_a_variant_that_takes_the_process_down_costs_only_itself(stand_in, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    (tmp_path / "spec.txt").write_text("fma.(rz|rm|rn|rp|rz.sat|rm.sat|rp.sat).f32 _df32, _sf32, _sf32, _sf32;")
    mishaps = [["fma.rm.f32", "compile", "crash"], ["fma.rz", "launch", "error"], ["fma.rp", "launch", "crash"]]
    with stand_in(mishaps=[*mishaps, ["fma.rm.sat", "launch", "crash"]]):
        assert main(["ptx", str(tmp_path / "spec.txt")]) == 1
    lines = capsys.readouterr().out.splitlines()[1:]
    wanted = ("CUDA_ERROR_ILLEGAL_INSTRUCTION", "exited with status 139", "4.00", *["failed"] * 3, "not tried")
    assert [text in line for text, line in zip(wanted, lines, strict=False)] == [True] * 7, lines


def test_a_crash_that_does_not_repeat_is_still_a_failure(monkeypatch):
    def run(device, variants, ahead, timeout, keep):
        for _ in variants[: 1 if ahead else None]:
            keep(Finding(Status.TIMED))
        return "it crashed" if ahead else None

    monkeypatch.setattr(sweep, "_run", run)
    found = sweep.sweep(None, list("abc"), 1, lambda progress: None)
    assert [each.reason for each in found] == ["", "it crashed, but not when tried again", ""]


def test_a_hang_ends_at_the_timeout(stand_in, capsys):
    with stand_in(mishaps=[["fma.rn.f32", "compile", "hang"]]):
        assert main(["ptx", "--only=fma.rn.f32", "--gpu-timeout=0.1"]) == 1
    assert "no sign of life for 0.1 s" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(init="CUDA_ERROR_NO_DEVICE"), "no CUDA device: NVIDIA's driver finds none (CUDA_ERROR_NO_DEVICE). --no"),
        (dict(cards=[["Pascal", 61]]), "no CUDA device: NVIDIA's driver finds none of sm_70 or newer"),
        (dict(init="CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"), "mangekyo: cuInit failed with CUDA_ERROR_SYSTEM_DRIVER_MIS"),
        (dict(cards=[["Twin", 90]] * 2), "give --gpu one of twin-pci-f0-00, twin-pci-f1-00"),
    ],
)
def test_the_command_says_why_it_has_no_device(stand_in, capsys, settings, message):
    with stand_in(**settings):
        assert main(["ptx", "--gpu=all"]) == 2
    assert message in capsys.readouterr().err


USERS_TESTS = """
def test_unread(ptx, score):
    score(ptx.time(only="fma.rn.f32").scores()[None], ns_per_instruction=1)

def test_unproven(ptx):
    table = ptx.time("unproven.txt")
    assert table.rows[0].latency == 4 and table.scores() == {}
"""


def test_the_workload_scores_only_what_was_proved_and_needs_no_vulkan(stand_in, pytester, usual_results):
    pytester.makepyfile(test_users=USERS_TESTS)
    pytester.makefile(".txt", unproven="fns.b32 _db32, _sb32, _sb32, _ss32;")
    pytester.makefile(".txt", mine="\n".join([*SPEC.splitlines()[:3], "mov.b32 _db32, _sb32;"]))
    gates = (ROOT / "gates/ptx", "test_users.py", "-m", "ptx and (formal or not workload)", "--gpu-set=spec=mine.txt")
    # Only the second card's compiler is given the text that the edit spoils.
    spoiled = [
        [r"(?s)(sm_89.*?)fma\.rn\.f32 d, s0, s1, s2(.*?)fma\.rn\.f32 d, s0, s1, s2", r"\1mov.b32 d, s0\2mov.b32 d, s0"]
    ]
    with stand_in(cards=[["Sound", 90], ["Spoiled", 89]], edits=spoiled):
        options = ("--gpu=all", "--gpu-artifacts=tables", "--benchmark-json=out.json", "-k", "sound or test_ptx")
        result = pytester.runpytest_subprocess("--rootdir=.", "-c", pytester.makeini("[pytest]"), *gates, *options)
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines_random(["*fma.rn.f32 _df32*results are wrong*", "*no score without proof*ptx.time()*"])
    rows = json.loads((pytester.path / "out.json").read_text())["benchmarks"]
    key = "ptx_v1/preview/only=all,rows=class,spec=mine.txt"
    assert [row["fullname"] for row in rows] == [f"{key}/sound", f"{key},sound/sound"]
    extra = rows[1]["extra_info"]
    # At the stand-in's 2 GHz.
    assert (extra["score"], extra["unit"]) == (pytest.approx((4 * 17) ** 0.5 / 2), "ns/instruction")
    assert (extra["details"]["latency"], extra["info"]["folded"]) == ({"fma.rn.f32": 4, "popc.b32": 17}, "1")
    assert sorted(path.name for path in pytester.path.glob("tables/*")) == ["ptx-sound.csv", "ptx-spoiled.csv"]
    assert not usual_results.exists()
    cases = json.loads((pytester.path / "out.json").read_text())["mangekyo"]["cases"]
    assert [case["api"] for case in cases] == ["cuda"] * 4


def test_a_formal_run_counts_a_ptx_case_for_its_card(stand_in, pytester):
    pytester.makepyfile(
        test_users="""
        import pytest

        @pytest.mark.quick
        @pytest.mark.formal
        def test_gate(ptx):
            assert "Sound" in ptx.info.name
        """
    )
    with stand_in(cards=[["Sound", 90], ["Spoiled", 89]]):
        result = pytester.runpytest_subprocess("--gpu=all", "-m", "formal", "test_users.py")
    result.stdout.fnmatch_lines(["*= devices =*", "sound *discrete *1 passed", "spoiled *discrete *1 failed"])
    result.stdout.no_fnmatch_line("No hardware GPU was tested*")
