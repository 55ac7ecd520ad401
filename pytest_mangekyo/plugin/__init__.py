"""The pytest entry point. It loads into every run, so it imports neither numpy nor vulkan."""

from collections.abc import Generator
from typing import Any

import pytest

from . import command_line, lanes, options, shipped
from .artifacts import Artifacts
from .benchmark import BenchmarkBridge
from .captures import Captures
from .counting import Counting
from .coverage import ShaderCoverage
from .cpu import CpuCases, _mangekyo_cpu, cpu
from .devices import Devices
from .fixtures import _mangekyo_device, _mangekyo_scores, gpu, gpu_artifacts, score
from .fleet import Fleet
from .goldens import Goldens
from .items import LEFT_OUT, is_worker
from .mutation import Mutation
from .outcomes import Outcomes
from .pairs import _mangekyo_pair, gpu_pair
from .progress import PROGRESS, ProgressDisplay, WorkersProgress
from .ptx import PtxCases, _mangekyo_cuda, ptx
from .regressions import Regressions
from .reviews import Reviews
from .rollcall import RollCall
from .runtime import RUNTIME, Runtime
from .sanitizing import Sanitizing
from .saving import Saving
from .scoreboard import SCOREBOARD, Scoreboard
from .signals import Signals
from .skips import Skips
from .workloads import Workloads

# pytest finds the fixtures here: the public ones, then those that they rest on.
__all__ = ["cpu", "gpu", "gpu_artifacts", "gpu_pair", "ptx", "score"]
__all__ += ["_mangekyo_cpu", "_mangekyo_cuda", "_mangekyo_device", "_mangekyo_pair", "_mangekyo_scores"]

# results.json is a plugin of its own, which builds on this one.
pytest_plugins = ["pytest_mangekyo.legacy.plugin"]


def pytest_addoption(parser: pytest.Parser) -> None:
    command_line.add(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    command_line.forget_values_taken_for_paths(early_config, args)
    command_line.keep_paths_from_coverage(early_config, args)
    yield
    command_line.claim_short_spelling(parser, args)


def _examination(worker: Any) -> list[object]:
    if LEFT_OUT not in worker.workerinput:
        return []
    from .check.examination import Examination

    return [Examination(worker.workerinput[LEFT_OUT])]


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "quick: small cases that run by default",
        "formal: score contracts, which run only when -m names formal",
        "workload(contract, quick=, formal=, allowed=, load=, rules=): a versioned workload with a case for each tier",
        "inference: the shipped transformer kernels, caches and speculative decoding",
        "no_gpu_mutate(reason): exempts a test from --gpu-mutate",
        "no_gpu_sanitize(reason): exempts a test from --gpu-sanitize",
    ):
        config.addinivalue_line("markers", marker)
    chosen = options.read(config)
    config.stash[PROGRESS] = progress = ProgressDisplay(config)
    config.stash[RUNTIME] = runtime = Runtime(config, chosen)
    cuda = PtxCases(chosen)
    devices = Devices(config, chosen, cuda.has_devices)
    if not is_worker(config) and lanes.suits_a_formal_run(config, chosen):
        devices.run_side_by_side()
    bridge = BenchmarkBridge(config, chosen)
    regressions = Regressions(bridge, chosen)
    config.stash[SCOREBOARD] = scoreboard = Scoreboard(bridge, chosen, regressions)
    outcomes = Outcomes(bridge, chosen)
    # pytest calls the last first, so a case's id ends with its device.
    parts = [
        devices,
        cuda,
        Workloads(config, chosen),
        runtime,
        progress,
        bridge,
        scoreboard,
        outcomes,
        Reviews(chosen),
        CpuCases(),
        Goldens(),
        Artifacts(),
    ]
    if chosen.count:
        parts.append(Counting(runtime))
    if chosen.coverage:
        parts.append(ShaderCoverage(config, runtime))
    if chosen.settings.captures_folder:
        parts.append(Captures(runtime))
    if chosen.mutate:
        parts.append(Mutation(runtime))
    if chosen.sanitize:
        parts.append(Sanitizing(runtime))
    if shipped.is_wanted(config, chosen):
        parts.append(shipped.Shipped(config))
    if is_worker(config):
        parts += [lanes.OwnLane(), *_examination(config)]
    else:
        parts += [regressions, Skips(), Saving(bridge, outcomes), WorkersProgress(config)]
        if config.getoption("dist", "no") == "each":
            parts.append(Fleet(config, chosen))
    if chosen.formal:
        parts.append(RollCall())
    # Last, so that it holds signals off during all of the saving.
    for part in [*parts, Signals()]:
        config.pluginmanager.register(part, f"mangekyo-{type(part).__name__.lower()}")
