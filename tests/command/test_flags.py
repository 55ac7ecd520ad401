"""Every flag of gpu_benchmark and of the gates is followed or clearly refused. Nothing runs here."""

import contextlib
import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo import cli
from pytest_mangekyo.device.discovery import Found
from pytest_mangekyo.errors import MangekyoError, Unsupported
from pytest_mangekyo.legacy.command import catalogue, request, translate
from pytest_mangekyo.legacy.command.flags import FLAGS

from ..support import ROOT
from .support import CARD, SOFT, formal_cases, machine, planned

#: As gpu_benchmark's reference lists them.
ORIGINAL = """
    --backend --gpu --warp --vsync --host-memory --flights --multi-gpu --afr --sfr --headless --particles --workload
    --bodies --iter --precision --steps --liquid-solver --time --no-time-limit --benchmark --run-all --complete-suite
    --fill-missing --yes --capture --full-analysis --results --results-delete --results-clear --results-export
    --compare --list-gpus --help --cpu-benchmark --cpu-mode --cpu-time --cpu-warmup --cpu-no-save --cpu-membw
    --cpu-membw-max-mib --cpu-membw-vector --cpu-membw-no-save --cpu-membw-curve-levels --cpu-membw-no-storage
    --cpu-membw-storage-dir --cpu-membw-storage-mib --cpu-membw-reread --cpu-membw-debug-classes
    --cpu-membw-debug-hide-llc --membw-max-mib --membw-no-save --gpu-cache-probe --gpu-cache-max-mib --gpu-cache-steps
    --gpu-cache-repeats --gpu-cache-no-save --renderdoc --no-renderdoc --memory-sweep --memory-sweep-save
    --memory-sweep-min-kib --memory-sweep-max-kib --memory-sweep-traffic-mib --memory-sweep-repeats
    --memory-sweep-threads --memory-sweep-no-host --suite-list --gpu-suite --cpu-suite --allow-translated-api
"""
STREAM = "stream_v1_rendered_py1-formal-particles:1048576"
HEADLESS = "stream_v1_py1-formal-particles:1048576"
BURN = "gpu_burn_v3_kaleidoscope_py1-formal-steps:"
MIXED, SWEEP, DRIVE = "cpu_mixed_v1_py1-formal-cores:", "cpu_membw_v1_py1-formal", "cpu_storage_v1-formal"
WINDOW = "--gpu=card --gpu-window"

#: A command line, and for each run its cases and options. A star marks a case that --gpu-set makes a preview.
FOLLOWED = {
    "--backend vulkan": f"{STREAM} {WINDOW}",
    "--backend auto --gpu 1": f"{STREAM} --gpu=soft --gpu-window",
    "--allow-translated-api --gpu 2 --headless": f"{HEADLESS} --gpu=molten",
    "--vsync": f"{STREAM} --gpu=card --gpu-vsync --gpu-window",
    "--offscreen": f"{STREAM} --gpu=card",
    "--host-memory": f"*{STREAM}-host_memory:True {WINDOW}",
    "--host-memory --headless": "stream_v1_host_py1-formal --gpu=card",
    "--flights 16": f"{STREAM} --gpu=card --gpu-flights=16 --gpu-window",
    "--multi-gpu off": f"{STREAM} {WINDOW}",
    "--multi-gpu sfr": "gpu_burn_v3_kaleidoscope_sfr2_py1-formal --gpu=card,soft --gpu-window",
    "--sfr --gpu 1 --iter 16": "*gpu_burn_v3_kaleidoscope_sfr2_py1-formal-steps:16 --gpu=card,soft --gpu-window",
    "--afr --workload burn --offscreen": "gpu_burn_v3_kaleidoscope_afr2_py1-formal --gpu=card,soft",
    "--headless --particles 4194304": "stream_v1_py1-formal-particles:4194304 --gpu=card",
    "--headless --particles 65281": "stream_v1_py1-formal-particles:65536 --gpu=card",
    "--headless --particles=65537": "*stream_v1_py1-formal-particles:65792 --gpu=card",
    "--bodies 65536": "nbody_v1_py1-formal --gpu=card",
    "--workload n-body --bodies 1000": "*nbody_v1_py1-formal-bodies:1024 --gpu=card",
    "--workload gpu_burn": f"{BURN}16 {WINDOW}",
    "--workload GPU-Burn --iter 64 --time 15": f"{BURN}64 {WINDOW}",
    "--workload gpu_burn --iter 2048": f"*{BURN}2048 {WINDOW}",
    "--workload gpu_burn_v1": f"gpu_burn_v1_bloom_py1-formal {WINDOW}",
    "--workload gpu_stress --iter 2048": f"*gpu_stress_v1_py1-formal-iterations:2048 {WINDOW}",
    "--workload fractal --iter 2000": f"stress_legacy_v1_py1-formal {WINDOW}",
    "--workload peak --iter 16384": "synthpeak_v1_py2-formal-precision:fp32 --gpu=card",
    "--workload synthpeak --precision FP64": "synthpeak_v1_py2-formal-precision:fp64 --gpu=card",
    "--workload 3d --particles 1": f"*render3d_legacy_v1_py1-formal-instances:256 {WINDOW}",
    "--workload volume --steps 1": f"*volumetric_experimental_v1_py1-formal-steps:1 {WINDOW}",
    "--workload fluid --grid 100 --jacobi 80": f"*fluid_v1_py1-formal-grid:112-jacobi:80 {WINDOW}",
    "--workload liquid": f"cinematic_liquid_v2_physical_scene_py1-formal-solver:mpm {WINDOW}",
    "--workload liquid --liquid-solver sph": f"cinematic_liquid_v2_physical_scene_py1-formal-solver:sph {WINDOW}",
    "--workload liquid-v1": f"cinematic_liquid_v1_py1-formal {WINDOW}",
    "--headless --time 2.5": f"{HEADLESS} --gpu=card --gpu-time=2.5",
    "--no-time-limit": f"{STREAM} --gpu=card --gpu-time=inf --gpu-window",
    "--benchmark --headless": f"{HEADLESS} --gpu=card --gpu-frames=2000",
    "--benchmark 7 --headless": f"{HEADLESS} --gpu=card --gpu-frames=7",
    "--run-all --headless": f"{HEADLESS} --gpu=card; {HEADLESS} --gpu=soft",
    "--capture --offscreen": f"{STREAM} --gpu=card --gpu-capture=5",
    "--capture 2.5 --renderdoc --offscreen": f"{STREAM} --gpu=card --gpu-capture=2.5",
    "--renderdoc": f"{STREAM} --gpu=card --gpu-capture=F12 --gpu-window",
    "--full-analysis": f"{STREAM} --gpu=card --gpu-capture=5 --gpu-window",
    "--full-analysis --no-renderdoc": f"{STREAM} {WINDOW}",
    "--workload membw --gpu 0": "membw_v3_streaming_py1-formal --gpu=card",
    "--workload membw --backend vulkan --no-renderdoc --membw-max-mib 2048": "membw_v3_streaming_py1-formal --gpu=card",
    "--membw-max-mib 65536 --membw-no-save": "*membw_v3_streaming_py1-formal-max_mib:65536 --gpu=card --gpu-no-results",
    "--gpu-cache-probe --gpu-cache-no-save": "gpu_cache_v1_py1-formal --gpu=card --gpu-no-results",
    "--gpu-cache-probe --gpu-cache-max-mib 128 --gpu-cache-steps 65536 --gpu-cache-repeats 5": (
        "*gpu_cache_v1_py1-formal-max_mib:128-loads:65536-rounds:5 --gpu=card"
    ),
    "--cpu-benchmark": f"*{MIXED}all-seconds:1.0-warmup:0.15 *{MIXED}each-seconds:1.0-warmup:0.15",
    "--cpu-benchmark all --cpu-time 15 --cpu-warmup 0.2": f"{MIXED}all {MIXED}each",
    "--cpu-mode multi --cpu-time 15 --cpu-warmup 0.2": f"{MIXED}all",
    "--cpu-benchmark per-core --cpu-time 0.09 --cpu-warmup 0 --cpu-no-save": (
        f"*{MIXED}each-seconds:0.09-warmup:0.0 --gpu-no-results"
    ),
    "--cpu-time 15 --cpu-warmup 0.2 --no-renderdoc": f"{MIXED}all {MIXED}each",
    "--cpu-membw": f"{DRIVE} {SWEEP}",
    "--cpu-membw --cpu-membw-max-mib 1024 --cpu-membw-vector auto --cpu-membw-no-storage": SWEEP,
    "--cpu-membw --cpu-membw-vector 256 --cpu-membw-no-save": f"{DRIVE} *{SWEEP}-vector:256 --gpu-no-results",
    "--cpu-membw-curve-levels --cpu-membw-no-storage": f"*{SWEEP}-curve_levels:True",
    "--cpu-membw --cpu-membw-storage-dir /mnt --cpu-membw-storage-mib 32": (
        f"*{DRIVE}-storage_mib:32-storage_dir:/mnt {SWEEP}"
    ),
    "--cpu-membw --cpu-membw-debug-classes 2 --cpu-membw-debug-hide-llc": f"{DRIVE} *{SWEEP}-classes:2-hide_llc:True",
}
#: With a part of the message.
REFUSED = {
    "--warp": "The nearest is --gpu software",
    "--backend dx12": "wgpu finds no DX12 device; it needs Windows",
    "--backend=DX11": "The nearest is --backend dx12",
    "--backend opengl": "no device has OpenGL",
    "--backend metal": "wgpu finds no Metal device; it needs macOS",
    "--renderer dx": "--renderer dx is not supported",
    **{flag: "The nearest are --workload membw" for flag in ORIGINAL.split() if flag.startswith("--memory-sweep")},
    "--workload gpu_brun": "is it gpu_burn?",
    "--workload": "--workload needs a value",
    "--flights 17": "from 1 to 16, not '17'",
    "--particles -5": "not '-5'",
    "--time nan": "a number of seconds",
    "--benchmark many": "--benchmark needs a whole number",
    "--steps 0": "from 1 to 4,096",
    "--precision fp8": "one of fp32, fp16, fp64, int32",
    "--cpu-time 0.02": "from 0.03 to 3,600",
    "--cpu-warmup 61": "from 0 to 60",
    "--cpu-mode": "one of per-core, multi, all",
    "--cpu-membw-storage-mib 31": "from 32 to 65,536",
    "--membw-max-mib 65537": "from 1 to 65,536",
    "--headless=1": "takes no value",
    "--workload gpu_burn --iter 15": "from 16 to 2,048",
    "--workload gpu_burn --iter 2049 --gpu software": "from 16 to 2,048",
    "--workload render3d --particles 16M": "--particles for render3d is from 1 to 8,388,608",
    "--gpu '' --headless": "--gpu needs a value",
    "--cpu-suite --suite-list --gpu-results=": "--gpu-results needs a value",
    "--gpu-suite -k membw": "a suite runs all of its entries",
    "--workload nbody --host-memory": "The nearest is --workload stream",
    "--workload stream --afr": "gpu_burn only",
    "--no-time-limit --headless": "Give --time",
    "--headless --gpu 9": "no device matches",
    "--headless --gpu 2": "only translated drivers match",
    "--workload membw --cpu-membw": "not both",
    "--vulkanprobe --complete-suite": "not both",
    "--headless --tx popen": "this machine only",
}
#: These have no pytest run of their own to look at. With their status and a part of their output.
ANSWERED = {
    "--help": (0, "--fill-missing"),
    "--list-gpus": (0, "GPU\t0\tNVIDIA GeForce RTX 4090\t1\t0\t0\t0\t0\t0\t0\t0\t0\t0\t24576\nGPU\t1\tllvmpipe\t1"),
    "--results": (0, "No results in"),
    "--results-delete 1": (1, "no record has the id 1"),
    "--results-clear": (0, "No results in"),
    "--no-renderdoc --results-clear --yes": (0, "No results in"),
    "--results-clear --workload stream": (2, "unrecognized arguments"),
    "--results-export out.csv": (1, "has no results"),
    "--compare": (0, "A comparison needs two results"),
    "--cpu-membw-reread absent.json": (1, "absent.json"),
    "--complete-suite --suite-list": (0, "SUITE_PLAN\ttotal=29"),
    "--gpu-suite --gpu 0 --suite-list": (0, "SUITE_PLAN\ttotal=14"),
    "--cpu-suite --suite-list": (0, "SUITE_PLAN\ttotal=2"),
    "--fill-missing": (4, "SUITE_CONFIRM_REQUIRED\tmissing=29"),
    "--fill-missing --yes --suite-list": (0, "29 entries to run, which will take about"),
}


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pytest_mangekyo.legacy.command.machine.Probe", machine)
    monkeypatch.setattr("pytest_mangekyo.legacy.command.machine.discover", None)
    monkeypatch.setattr("pytest_mangekyo.device.discovery.discover_on", lambda apis: Found([CARD, SOFT], {}))
    return lambda line: (cli.main(shlex.split(line)), "".join(capsys.readouterr()))


def described(plan):
    def words(run):
        yield from ("*" * case.overridden + case.id for case in formal_cases(run))
        yield from (argument for argument in run.arguments() if not argument.startswith("--gpu-set"))

    return "; ".join(" ".join(words(run)) for run in plan.runs)


def test_the_walk_leaves_out_no_flag():
    walked = {word.partition("=")[0] for line in (*FOLLOWED, *REFUSED, *ANSWERED) for word in line.split()}
    assert set(ORIGINAL.split()) <= walked


@pytest.mark.parametrize("line", FOLLOWED)
def test_a_flag_is_followed(line):
    plan = planned(line)
    assert (described(plan), plan.notes) == (FOLLOWED[line], [])


@pytest.mark.parametrize("line", REFUSED)
def test_a_flag_is_refused(line, command):
    status, said = command(line)
    assert status == 2
    assert REFUSED[line] in said


@pytest.mark.parametrize("line", ANSWERED)
def test_a_flag_is_answered(line, command):
    status, said = command(line)
    assert status == ANSWERED[line][0]
    assert ANSWERED[line][1] in said


@pytest.mark.parametrize(
    ("line", "lacking", "runs", "note"),
    [
        ("--time 15", dict(no_window="no display"), f"{STREAM} --gpu=card", "no display, so stream is drawn offscreen"),
        ("--capture", dict(no_capture="no RenderDoc"), f"{STREAM} {WINDOW}", "nothing is captured: no RenderDoc"),
        ("--workload burn --headless", {}, f"{BURN}16 --gpu=card", "draws it offscreen"),
        ("--capture --time 1", {}, f"{STREAM} --gpu=card --gpu-time=1 --gpu-window", "takes no timed capture"),
        ("--headless --vsync", {}, f"{HEADLESS} --gpu=card", "--vsync does not apply"),
        ("--headless --cpu-no-save", {}, f"{HEADLESS} --gpu=card", "--cpu-no-save does not apply"),
        ("--headless --steps 9", {}, f"{HEADLESS} --gpu=card", "--steps does not apply"),
        ("--headless --benchmark --time 3", {}, f"{HEADLESS} --gpu=card --gpu-frames=2000", "--time does not apply"),
        ("--workload membw --time 3", {}, "membw_v3_streaming_py1-formal --gpu=card", "--time does not apply"),
        (
            "--workload burn --iter 256 --run-all --offscreen",
            {},
            f"{BURN}256 --gpu=card; {BURN}64 --gpu=soft",
            "soft is a software device, so it runs 64 steps",
        ),
        (
            "--afr --flights 2 --offscreen",
            {},
            "gpu_burn_v3_kaleidoscope_afr2_py1-formal --gpu=card,soft --gpu-flights=4",
            "at least 4",
        ),
    ],
)
def test_a_departure_from_the_request_is_said(line, lacking, runs, note):
    plan = planned(line, machine(**lacking))
    assert described(plan) == runs
    assert [note in said for said in plan.notes] == [True]


def test_only_a_run_without_an_end_needs_its_window():
    (run,) = planned("--vsync --renderdoc --time 3").runs
    assert run.tries_window
    assert run.offscreen().arguments() == planned("--offscreen --time 3").runs[0].arguments()
    assert not planned("--no-time-limit").runs[0].tries_window


@pytest.mark.parametrize("workload", catalogue.WORKLOADS, ids=lambda workload: workload.name)
def test_a_number_is_refused_by_its_flag_and_never_by_the_case(workload):
    for flag in (flag for flag in workload.settings if FLAGS[flag].takes in ("N", "MIB")):
        for number in ("0", *(str(1 << power) for power in range(30))):
            with contextlib.suppress(request.BadRequest):
                assert formal_cases(planned(f"--workload {workload.name} {flag} {number}").runs[0])


def test_a_pair_needs_two_devices():
    with pytest.raises(Unsupported, match="there is only card"):
        planned("--afr", machine(CARD))


def test_what_follows_the_runs():
    assert planned("--run-all --full-analysis --gpu-results mine.json").afterwards == [
        ["--compare", "--gpu-results=mine.json"],
        ["report", "--html=gpu-report.html", "--md=gpu-report.md", "--gpu-results=mine.json"],
    ]


@pytest.mark.parametrize("workload", catalogue.WORKLOADS, ids=lambda workload: workload.name)
def test_each_name_of_a_workload_gives_one_formal_case(workload):
    for name in (workload.name, *workload.aliases):
        (run,) = planned(f"--workload {name.replace('_', '-')}").runs
        assert [(case.contract, case.overridden) for case in formal_cases(run)] == [(workload.contract, False)]


@pytest.mark.parametrize("flag", catalogue.GATE_TESTS)
def test_each_gate_has_its_flag(flag):
    plan = planned(flag)
    ((test,),) = (run.tests for run in plan.runs)
    assert plan.is_gate
    assert f"def test_{flag[2:]}(" in (ROOT / "gates" / test.partition("::")[0]).read_text()


def test_the_gates_arguments():
    assert planned("--navrepro 'my view'").runs[0].values == {"view": "my view"}
    assert planned("--colorprobe regen").runs[0].options == ("--snapshot-update",)
    assert [len(planned(f"--focusprobe {side}").notes) for side in (96, 220)] == [0, 1]


@pytest.mark.parametrize(
    ("line", "handed_on"),
    [
        ("--gpu all -m formal -k stream", "--gpu=all -m formal -k stream"),
        ("--capture no --capture=tee-sys -s", "--capture=no --capture=tee-sys -s"),
        ("--benchmark-save=x --stepwise --gpu-time 3", "--benchmark-save=x --stepwise --gpu-time 3"),
        ("--allow-translated-api -m quick --gpu", "--gpu-translated -m quick --gpu"),
    ],
)
def test_pytests_arguments_stay_pytests(line, handed_on):
    asked = request.read(line.split())
    assert (asked.own, asked.rest) == ([], handed_on.split())


def test_a_users_own_override_wins():
    assert planned("--headless").runs[0].arguments(["--gpu-set=particles=512", "--gpu=all"]) == [
        *("--gpu-set=particles=1048576", "--gpu-set=particles=512", "--gpu=all", "--gpu=card")
    ]


def test_a_misspelled_flag_gets_a_suggestion():
    assert request.suggestions(["--particle", "4", "--gpu-time=1", "-k"]) == ["is --particle meant to be --particles?"]


def test_without_a_terminal_or_arguments_it_prints_help(command):
    assert command("") == command("--help")


def test_the_manual_has_every_flag():
    page = (ROOT / "docs/gpu_benchmark.md").read_text()
    flags = {*FLAGS, *ORIGINAL.split()} - {"--mangekyo-gpu"}
    assert {flag for flag in flags if not flag.startswith("--memory-sweep-")} <= set(re.findall(r"--[a-z-]+", page))


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*FLAGS, "0", "64", "1e999", "-1", "all", "burn", "afr", "", "="]) | st.text(max_size=4))
)
def test_any_command_line_is_translated_or_refused(arguments):
    try:
        asked = request.read(arguments)
        if asked.own and not translate.is_suite(asked):
            assert translate.translate(asked, machine()).runs
    except MangekyoError as refusal:
        assert str(refusal)  # noqa: PT017 (either way is right)
