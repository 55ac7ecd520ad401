"""The fixture and the shipped cases, in whole pytest runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_mangekyo import ResultsFile
from pytest_mangekyo.device.lock import lock_name
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.cpu import detect, drive
from pytest_mangekyo.instruments.cpu.errors import CpuError

from ..support import ROOT, described_device
from .test_levels import REAL

LEAN = ("--disable-plugin-autoload", "-pmangekyo", "-pbenchmark", "--benchmark-quiet")


@pytest.fixture(autouse=True)
def outermost(monkeypatch):
    monkeypatch.delenv("MANGEKYO_GPU", raising=False)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The quick tier's records by workload, from a run that has no Vulkan driver."""
    folder = tmp_path_factory.mktemp("saved")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPU_BENCH_DATA_DIR", str(folder))
        patch.setenv("VK_DRIVER_FILES", str(folder / "absent.json"))
        patch.delenv("MANGEKYO_GPU", raising=False)
        command = [sys.executable, "-m", "pytest", ROOT / "gates/cpu", *LEAN, "-mcpu", "--gpu-results=saved.json"]
        done = subprocess.run([*command, "-pno:cacheprovider"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return {entry["workload"]: entry for entry in ResultsFile(folder / "saved.json").read().records}


def test_the_records_of_a_run(saved):
    assert [name for name in saved if name != "cpu_storage"] == ["cpu_multi_core", "cpu_single_core", "cpu_membw"]
    single, sweep, topology = saved["cpu_single_core"], saved["cpu_membw"], detect.topology()
    assert (
        single["workloadVersion"] == f"cpu_mixed_v1_{topology.affinity}_preview_r3_t30ms_w0ms_sequence_standalone_py1"
    )
    assert re.findall(r"(\d+):", single.config["perCore"]) == list(map(str, topology.processors))
    assert (sweep["workloadVersion"], sweep["precision"]) == ("cpu_membw_v1_py1_preview", sweep.config["vector"])
    assert sweep.curves["single_latency"][-1][0] == 2048
    measured = saved["cpu_storage"].config["storageSeqReadMBps"] if "cpu_storage" in saved else "0"
    assert sweep.config["storageSeqReadMBps"] == measured


def test_the_records_have_the_shape_of_mangekyos(saved):
    if not REAL.exists():
        pytest.skip("Mangekyo's results are not beside the checkout")

    alike = ["graphicsApi", "difficulty", "scoreUnit", "bottleneck", "headless", "isSoftware", "framesInFlight"]
    alike += ["memory", "driverVersion", "resWidth", "particleCount", "avgFps", "stableScore", "stableVariancePct"]
    # Those that hang on the machine's levels, and its accounts of scheduling on macOS.
    optional = re.compile(r"L\d|_memory_|^(curve_)?all_|^worker[LS]\w+[sp]e?$|CpuSeconds|accounting|^cacheL")
    for theirs in (entry for entry in ResultsFile(REAL).read().records if entry["graphicsApi"] == "CPU"):
        ours = saved[theirs["workload"]]
        assert [ours[name] for name in alike] == [theirs[name] for name in alike]
        assert [key for key in theirs.config if key not in ours.config and not optional.search(key)] == []


def test_the_cpu_has_the_lock_of_the_software_devices(topology):
    assert lock_name(detect.device(topology)) == lock_name(described_device(kind="software"))


def test_a_case_waits_for_the_lock_and_for_a_crash_only_it_fails(pytester):
    pytester.makepyfile(
        """
        import os, signal, threading, time
        import psutil
        from pytest_mangekyo.device.lock import DeviceLock

        def brief(cpu, seconds=0.03):
            return cpu.mixed(cores="all", seconds=seconds, warmup=0, lap=64)

        def test_crash(cpu):
            def crash():
                while not (children := psutil.Process().children()) or children[0].num_threads() < 3:
                    time.sleep(0.01)
                children[0].send_signal(signal.SIGILL)

            threading.Thread(target=crash, daemon=True).start()
            brief(cpu, 30)

        def test_lock(cpu):
            held, seen = DeviceLock(cpu._device), []
            held.acquire(lambda _: None)
            threading.Timer(0.3, lambda: (seen.append(psutil.Process().children()), held.release())).start()
            assert brief(cpu).checksums
            assert seen == [[]]

        def test_unchecked(cpu, score):
            score(brief(cpu), MWork=1)
        """
    )
    result = pytester.runpytest_subprocess(*LEAN, "-mcpu", timeout=120)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*the process of cpu.mixed() crashed with SIGILL*", "*no score without proof*"])


def test_a_test_may_use_a_device_and_the_cpu(gpu, cpu):
    assert cpu.mixed(cores="all", seconds=0.03, warmup=0, lap=64).checksums


def test_a_projects_own_cpu_is_left_alone_and_a_missing_extra_skips(pytester):
    pytester.makeini("[pytest]\nmarkers = cpu: theirs")
    pytester.makepyfile(
        test_own="""
        import sys, pytest

        @pytest.fixture
        def cpu(): return "theirs"

        def test_fixture(cpu, request):
            assert (cpu, request.node.own_markers) == ("theirs", [])
            assert not {"llvmlite", "numpy", "pytest_mangekyo.instruments.cpu"} & set(sys.modules)

        @pytest.mark.cpu(4)
        @pytest.mark.formal
        def test_marker(): sys.modules["llvmlite"] = None
        """,
        test_then_ours="""
        def test_native(cpu): cpu.storage(mib=32, random_seconds=1)
        def test_call(cpu): cpu.job(int).run()
        """,
    )
    result = pytester.runpytest_subprocess(*LEAN, "-rs", "--strict-markers", timeout=120)
    result.assert_outcomes(passed=3, skipped=1)
    assert 'pip install "pytest-mangekyo[cpu]"' in result.stdout.str()


def test_the_test_file_is_gone_after_a_kill(tmp_path):
    try:
        with drive.direct_file(tmp_path, 1):
            pass
    except Unsupported as lack:
        pytest.skip(str(lack))
    holding = f"with direct_file(Path({str(tmp_path)!r}), 1) as file: print(file, flush=True); input()"
    program = f"from pathlib import Path\nfrom pytest_mangekyo.instruments.cpu.drive import direct_file\n{holding}"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        descriptor = int(process.stdout.readline())
        assert Path(f"/proc/{process.pid}/fd/{descriptor}").readlink().parent == tmp_path.resolve()
        process.kill()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("method", "arguments", "said"),
    [
        ("mixed", dict(cores="some", seconds=1, warmup=0, lap=1), 'cores must be "all" or "each"'),
        ("mixed", dict(cores="all", seconds=1, warmup=-1, lap=1), "warmup must be a number from 0 to 60, not -1"),
        ("membw", dict(max_mib=1.5, sample_ms=1), "max_mib must be a whole number from 1 to 65,536"),
        ("membw", dict(max_mib=1, sample_ms=1, vector=64), "vector must be 128, 256 or 512"),
        ("storage", dict(mib=32, random_seconds=1, folder=__file__), "needs a folder, and .*test_runs.py is not one"),
    ],
)
def test_a_bad_parameter_is_named(cpu, method, arguments, said):
    with pytest.raises(CpuError, match=said):
        getattr(cpu, method)(**arguments)
