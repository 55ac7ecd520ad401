"""Real runs: the example lines of gpu_benchmark's reference, cut short, their records, and the exit statuses."""

import os
import re
import statistics
import subprocess
import sys
from importlib.util import find_spec

import pytest

from gates.memory import test_gpu_cache as gpu_cache
from pytest_mangekyo import ResultsFile
from pytest_mangekyo.instruments.cpu import detect
from pytest_mangekyo.legacy.command import launch
from pytest_mangekyo.legacy.command.lines import line
from pytest_mangekyo.legacy.command.runs import Plan, PytestRun

from .support import COMMAND, mangekyo, tagged

needs_kernels = pytest.mark.skipif(not find_spec("llvmlite"), reason='pip install "pytest-mangekyo[cpu]"')
#: gpu_benchmark's, in its order.
FIELDS = {
    "MEMBW_POINT": "kernel dataset_bytes passes dispatch_bytes dispatches_per_sample median_ms min_ms median_gbps",
    "MEMBW_DEVICE": "name memory timing data_verified write_copy_checks max_dataset_bytes",
    "MEMBW_SUMMARY": "kernel memory_gbps cache_gbps cache_from_bytes cache_to_bytes cache_knee_bytes "
    "memory_plateau_reached",
    "MEMBW_L1": "full_load_gbps full_load_block_bytes single_group_gbps capacity_low_bytes capacity_high_bytes",
    "MEMBW_HOST": "measured read_gbps write_gbps copy_to_device_gbps copy_to_host_gbps copy_bytes",
    "CPU_META": "workload_version name logical_count physical_count topology_source affinity_capability "
    "system_logical_count system_physical_count",
    "CPU_TOPOLOGY": "core_index logical_index physical_core smt_index smt_width core_class",
    "CPU_RESULT": "kind mode workload_version score_contract aggregation core_index core_count thread_count "
    "pinned_threads logical_index physical_core smt_index smt_width core_class affinity completed invalid_count valid "
    "score average_score min_score max_score unit requested_seconds round_count checksum_role",
    "CPU_MULTI_WORKER": "worker score",
    "CPUMEM_META": "name vector vector_bytes physical_count logical_count all_threads class_count cache_source "
    "system_logical_count system_physical_count",
    "CPUMEM_CLASS": "rank mode name cores cache_source",
    "CPUMEM_POINT": "mode kernel block_bytes threads median_gbps",
    "CPUMEM_LEVEL": "mode level cache_bytes from_bytes to_bytes read_gbps write_gbps copy_gbps write_nt_gbps "
    "copy_nt_gbps zero_gbps read_low_gbps read_high_gbps from_curve capacity_low_bytes capacity_high_bytes measured "
    "settled",
    "CPUMEM_PAGEFAULT": "measured page_bytes region_bytes gbps ns_per_page transparent_huge_pages",
    "CPUMEM_STORAGE": "measured backing directory on_paging_drive direct_io file_bytes seq_read_mbps seq_write_mbps "
    "rand_read_mbps rand_write_mbps rand_read_iops rand_write_iops",
    "CPUMEM_DONE": "affinity remeasured_points duration_sec",
}
#: results.json has one decimal of these, and a record three.
STORED = dict(abs=0.051)
SHORT_SWEEP = "--cpu-membw-max-mib 2 --gpu-set sample_ms=0.25"


def records(output, family):
    found = {tag: tagged(output, tag) for tag in FIELDS if tag.startswith(family)}
    for tag, rows in found.items():
        assert rows, tag
        assert all(list(row) == [name for name in FIELDS[tag].split() if name in row] for row in rows), tag
    return {tag.removeprefix(family): rows for tag, rows in found.items()}


def test_membw(devices, tmp_path):
    short = "--membw-max-mib 1 --gpu-set point_ms=1 --gpu-set shape=16"
    output = mangekyo(f"--workload membw --gpu 0 {short}", tmp_path).stdout
    found = records(output, "MEMBW_")
    (saved,) = ResultsFile().read().records
    assert saved["workloadVersion"].startswith("membw_v3_streaming_py1_preview")
    assert found["DEVICE"][0]["name"] == devices[0].name
    assert [row["kernel"] for row in found["SUMMARY"]] == ["read", "write", "copy"]
    assert float(found["SUMMARY"][0]["memory_gbps"]) == pytest.approx(saved["score"], abs=0.001)
    for kernel, unit in (("read", 1 << 20), ("l1", 1 << 10)):
        points = {
            int(row["dataset_bytes"]): float(row["median_gbps"]) for row in found["POINT"] if row["kernel"] == kernel
        }
        assert points == pytest.approx({size * unit: rate for size, rate in saved.curves[kernel]}, **STORED)
    rates = [f"{saved.curves[kernel][0][1]:,.1f}" for kernel in ("read", "write", "copy")]
    assert ["1", "MiB", *rates] in [row.split()[:5] for row in output.splitlines()]
    assert "[GPU Timing]" not in output


def test_gpu_cache_takes_its_loads_and_rounds(gpu):
    scored = []
    gpu_cache.test_gpu_cache(gpu, lambda timed, **told: scored.append((timed, told)), 1, 1, loads=4090, rounds=30)
    ((timed, told),) = scored
    assert told["scale"] == 4096
    assert len(timed._measurement.timing.rounds) >= 30


@needs_kernels
def test_cpu_benchmark(tmp_path, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "none.json"))
    done = mangekyo("--gpu 0 --cpu-benchmark all --cpu-time 0.03 --cpu-warmup 0.01 --gpu-set lap=4096", tmp_path)
    found, processors = records(done.stdout, "CPU_"), detect.topology().processors
    multi, *cores, summary = found["RESULT"]
    assert [row["kind"] for row in found["RESULT"]] == ["multi", *["core"] * len(processors), "summary"]
    assert [int(row["logical_index"]) for row in cores] == processors
    assert [int(row.split()[0]) for row in done.stdout.partition("processor  MWork/s\n")[2].splitlines()] == processors
    assert float(summary["average_score"]) == pytest.approx(statistics.fmean(float(row["score"]) for row in cores))
    assert {entry["workloadVersion"] + entry["workload"]: entry["score"] for entry in ResultsFile().read().records} == {
        multi["workload_version"] + "cpu_multi_core": pytest.approx(float(multi["score"]), abs=0.001),
        summary["workload_version"] + "cpu_single_core": pytest.approx(float(summary["average_score"]), abs=0.001),
    }


@needs_kernels
def test_cpu_smoke_saves_nothing(tmp_path, usual_results):
    example = "--cpu-benchmark per-core --cpu-time 0.09 --cpu-warmup 0 --cpu-no-save"
    done = mangekyo(f"{example} --gpu-set lap=4096", tmp_path)
    assert {row["kind"] for row in tagged(done.stdout, "CPU_RESULT")} == {"core", "summary"}
    assert not usual_results.exists()


@needs_kernels
def test_cpu_membw(tmp_path):
    short = f"{SHORT_SWEEP} --cpu-membw-storage-mib 32 --gpu-set random_seconds=0.02"
    output = mangekyo(f"--cpu-membw {short}", tmp_path).stdout
    found, by_level = records(output, "CPUMEM_"), output.partition("GB/s by level")[2]
    assert re.search(r"GB/s on one thread.*\n.*latency ns\n +4 KiB ", output)
    saved = ResultsFile().read().records[-1].config
    for row in found["LEVEL"]:
        assert float(row["read_gbps"]) == pytest.approx(float(saved[f"{row['mode']}_{row['level']}_read"]), **STORED)
        rate = float(saved[f"{row['mode']}_{row['level']}_read"])
        assert re.search(rf" {row['level']} .*iB +{rate:,.1f} ", by_level)
    assert found["STORAGE"][0]["measured"] == saved["storageMeasured"]


@needs_kernels
def test_cpu_membw_as_on_another_cpu(tmp_path, usual_results):
    disguise = "--cpu-membw-no-storage --cpu-membw-debug-classes 2 --cpu-membw-debug-hide-llc"
    done = mangekyo(f"--cpu-membw --cpu-membw-vector 128 --cpu-membw-no-save {SHORT_SWEEP} {disguise}", tmp_path)
    found, cores = records(done.stdout, "CPUMEM_"), detect.topology().cores
    assert (found["META"][0]["vector_bytes"], len(found["CLASS"])) == ("16", min(2, len(cores)))
    assert sum(row["class"] == "0" for row in tagged(done.stdout, "CPUMEM_CACHE")) == len(cores[0].caches[:-1])
    assert (found["STORAGE"], usual_results.exists()) == ([{"measured": "0"}], False)


@needs_kernels
def test_a_reader_that_leaves_costs_no_score(tmp_path):
    arguments = ["--cpu-benchmark=multi", "--cpu-time=0.03", "--cpu-warmup=0", "--gpu-set=lap=4096"]
    command = [sys.executable, "-c", COMMAND, *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        said = b""
        while b"test_mixed[" not in said:
            more = run.stdout.read1()
            assert more, said
            said += more
        run.stdout.close()
    assert (run.returncode, len(ResultsFile().read().records)) == (0, 1)


def test_without_a_reader_a_suite_stops_and_blames_no_job(tmp_path, usual_results):
    theirs, ours = os.pipe()
    os.close(theirs)
    command = [sys.executable, "-c", COMMAND, "--cpu-suite"]
    done = subprocess.run(command, cwd=tmp_path, stdout=ours, stderr=subprocess.PIPE, text=True)
    os.close(ours)
    assert done.stderr == "mangekyo: interrupted. To go on: mangekyo --cpu-suite --fill-missing --yes\n"
    assert (done.returncode, usual_results.parent.exists()) == (141, False)


def test_a_cpu_run_that_skips_says_why_in_a_record(monkeypatch, capsys):
    monkeypatch.setattr(launch, "run_pytest", lambda arguments, tests, plugins: plugins[0].skips.append("no llvmlite"))
    launch.launch(PytestRun(("cpu/some",)), [])
    assert capsys.readouterr().out == "CPU_ERROR\tmessage=no llvmlite\n"


def test_a_display_that_cannot_be_opened_leaves_the_run_offscreen(devices, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", "nonsense")
    small = "--gpu-set width=64 --gpu-set height=64 -mquick"
    done = mangekyo(f"--particles 1000 --benchmark 3 --vsync {small}", tmp_path)
    assert re.search("offscreen", done.stderr)
    (saved,) = ResultsFile().read().records
    assert (saved["particleCount"], saved["measuredFrames"], saved["headless"]) == (1024, 3, False)


def test_a_gates_exit_status(devices, tmp_path, monkeypatch):
    output = mangekyo("--smoke", tmp_path).stdout
    assert "1 passed" in output
    assert "\n  4096 distinct colours, corners FF000000 FFFF0000 FF00FF00 FFFFFF00\n" in output
    assert "cannot read the view absent.view" in mangekyo("--navrepro absent.view", tmp_path, 1).stdout
    monkeypatch.delenv("VK_ADD_DRIVER_FILES", raising=False)
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "none.json"))
    assert "no Vulkan device" in mangekyo("--smoke", tmp_path, 2).stdout


@pytest.mark.parametrize(
    ("is_gate", "ending", "status"),
    [
        (True, dict(skips=["soft lacks shaderFloat64"]), 0),
        (True, dict(status=1, failures=["assert 1 == 2"]), 1),
        (True, dict(status=1, failures=["pytest_mangekyo.errors.GpuError: the device was lost"]), 2),
        (False, dict(skips=["soft lacks shaderFloat64"]), 1),
        (False, dict(status=5), 1),
        (False, dict(status=1, failures=["CpuError: no per-core score: a thread could not be held"]), 3),
    ],
)
def test_how_a_run_ends_gives_the_exit_status(monkeypatch, is_gate, ending, status):
    monkeypatch.setattr(launch, "launch", lambda *_, **__: launch.Ending(**ending))
    assert launch.follow(Plan([PytestRun(("some",))], is_gate=is_gate), []) == status


def test_text_forges_neither_a_field_nor_a_record():
    assert (
        line("TAG", name="a\tb=1\r\nTAG\x1b\u2028", rate=1.5, absent=None)
        == "TAG\tname=a b=1  TAG\\x1b\\u2028\trate=1.500"
    )
