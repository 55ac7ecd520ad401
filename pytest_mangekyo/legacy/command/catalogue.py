"""gpu_benchmark's workloads: the shipped test that stands for each, and the parameter that each flag sets."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .request import BadRequest, Request
from .values import spelled

MOST_SOFTWARE_STEPS = 64


@dataclass(frozen=True)
class Setting:
    parameter: str
    #: For when the flag is absent. None leaves the contract's own.
    default: Any = None
    #: From the flag's value to the parameter's, or to None for every case.
    convert: Callable[[Any], Any] = lambda value: value
    allowed: range | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    contract: str
    #: Under gates/.
    test: str
    #: By flag.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    #: "draws" and "computes" run frames for as long as they are told. A "sweep" has a schedule of its own.
    kind: str = "draws"
    #: The flag that keeps its score out of results.json.
    no_save: str = ""

    def values(self, request: Request) -> dict[str, Any]:
        found = {}
        for flag, setting in self.settings.items():
            if (given := request.take(flag, setting.default)) is None:
                continue
            if (allowed := setting.allowed) and given not in allowed:
                raise BadRequest(f"{flag} for {self.name} is from {allowed[0]:,} to {allowed[-1]:,}, not {given:,}")
            found[setting.parameter] = setting.convert(given)
        return {parameter: value for parameter, value in found.items() if value is not None}


def _rounded(parameter: str, default: int | None = None, multiple: int = 256, most: int = 0) -> Setting:
    return Setting(parameter, default, lambda count: count + -count % multiple, range(1, most + 1) if most else None)


def _steps(default: int) -> dict[str, Setting]:
    return {"--iter": Setting("steps", default, allowed=range(16, 2049))}


_PARTICLES = {"--particles": _rounded("particles", 1 << 20)}
_SOLVER = {"--liquid-solver": Setting("solver", "mpm")}

STREAM = Workload(
    "stream",
    "stream_v1_rendered_py1",
    "render/test_particles.py::test_stream_rendered",
    _PARTICLES | {"--host-memory": Setting("host_memory")},
)
HEADLESS_STREAM = Workload(
    "stream", "stream_v1_py1", "compute/test_stream.py::test_stream", _PARTICLES, kind="computes"
)
HOST_STREAM = Workload(
    "stream", "stream_v1_host_py1", "compute/test_stream.py::test_stream_from_host", _PARTICLES, kind="computes"
)
GPU_BURN = Workload(
    "gpu_burn", "gpu_burn_v3_kaleidoscope_py1", "render/test_gpu_burn.py::test_gpu_burn", _steps(16), ("burn",)
)
#: By --multi-gpu.
PAIRED = {
    mode: Workload(
        "gpu_burn",
        f"gpu_burn_v3_kaleidoscope_{mode}2_py1",
        f"render/test_two_gpus.py::test_gpu_burn_{mode}",
        _steps(64),
    )
    for mode in ("afr", "sfr")
}
LIQUID = Workload(
    "cinematic_liquid",
    "cinematic_liquid_v2_physical_scene_py1",
    "liquid/test_liquid.py::test_cinematic_liquid",
    _SOLVER,
    ("liquid",),
)
MEMBW = Workload(
    "membw",
    "membw_v3_streaming_py1",
    "memory/test_membw.py::test_membw",
    {"--membw-max-mib": Setting("max_mib")},
    ("memory_bandwidth",),
    "sweep",
    "--membw-no-save",
)
GPU_CACHE = Workload(
    "gpu_cache",
    "gpu_cache_v1_py1",
    "memory/test_gpu_cache.py::test_gpu_cache",
    {
        "--gpu-cache-max-mib": Setting("max_mib"),
        "--gpu-cache-steps": Setting("loads"),
        "--gpu-cache-repeats": Setting("rounds"),
    },
    kind="sweep",
    no_save="--gpu-cache-no-save",
)
#: Those that --workload names.
WORKLOADS = (
    STREAM,
    GPU_BURN,
    LIQUID,
    Workload(
        "nbody", "nbody_v1_py1", "compute/test_nbody.py::test_nbody", {"--bodies": _rounded("bodies")}, kind="computes"
    ),
    Workload(
        "gpu_burn_v1",
        "gpu_burn_v1_bloom_py1",
        "render/test_gpu_burn.py::test_gpu_burn_v1",
        _steps(64),
        ("plasma_bloom",),
    ),
    Workload(
        "gpu_stress",
        "gpu_stress_v1_py1",
        "render/test_screens.py::test_gpu_stress",
        {"--iter": Setting("iterations", allowed=range(1, 2049))},
    ),
    Workload(
        "stress",
        "stress_legacy_v1_py1",
        "render/test_screens.py::test_stress",
        {"--iter": Setting("iterations", allowed=range(1, 60_001))},
        ("fractal",),
    ),
    Workload(
        "synthpeak",
        "synthpeak_v1_py2",
        "compute/test_synthpeak.py::test_synthpeak",
        {
            "--precision": Setting("precision", "fp32"),
            "--iter": Setting("iterations"),
            "--particles": _rounded("threads", most=1 << 22),
        },
        ("peak",),
        "computes",
    ),
    Workload(
        "render3d",
        "render3d_legacy_v1_py1",
        "render/test_particles.py::test_render3d",
        {"--particles": _rounded("instances", most=1 << 23)},
        ("3d",),
    ),
    Workload(
        "volumetric",
        "volumetric_experimental_v1_py1",
        "render/test_screens.py::test_volumetric",
        {"--steps": Setting("steps")},
        ("volume",),
    ),
    Workload(
        "cinematic_liquid_v1",
        "cinematic_liquid_v1_py1",
        "liquid/test_liquid.py::test_cinematic_liquid_v1",
        _SOLVER,
        ("liquid_v1",),
    ),
    Workload(
        "fluid",
        "fluid_v1_py1",
        "render/test_fluid.py::test_fluid",
        {"--grid": _rounded("grid", multiple=16), "--jacobi": Setting("jacobi")},
    ),
    MEMBW,
    GPU_CACHE,
)
#: The workload that a flag means when --workload is absent.
IMPLIED = {
    "--bodies": "nbody",
    **{flag: sweep.name for sweep in (MEMBW, GPU_CACHE) for flag in (*sweep.settings, sweep.no_save)},
}

CPU_MIXED = Workload(
    "cpu_all",
    "cpu_mixed_v1_py1",
    "cpu/test_compute.py::test_mixed",
    {
        "--cpu-benchmark": Setting("cores", convert={"per-core": "each", "multi": "all"}.get),
        "--cpu-time": Setting("seconds", 1.0),
        "--cpu-warmup": Setting("warmup", 0.15),
    },
    kind="sweep",
    no_save="--cpu-no-save",
)
CPU_STORAGE = Workload(
    "cpu_storage",
    "cpu_storage_v1",
    "cpu/test_memory.py::test_storage",
    {"--cpu-membw-storage-dir": Setting("storage_dir"), "--cpu-membw-storage-mib": Setting("storage_mib")},
    kind="sweep",
)
CPU_MEMBW = Workload(
    "cpu_membw",
    "cpu_membw_v1_py1",
    "cpu/test_memory.py::test_membw",
    {
        "--cpu-membw-max-mib": Setting("max_mib"),
        "--cpu-membw-vector": Setting("vector"),
        "--cpu-membw-curve-levels": Setting("curve_levels"),
        "--cpu-membw-debug-classes": Setting("classes"),
        "--cpu-membw-debug-hide-llc": Setting("hide_llc"),
    },
    kind="sweep",
    no_save="--cpu-membw-no-save",
)

#: By flag.
GATE_TESTS = {
    f"--{gate}": f"{module}.py::test_{gate}"
    for module, gates in {
        "fractal/test_parity": ("smoke", "vulkanprobe", "colorprobe", "vulkanrenderprobe"),
        "zoom/test_perturbation": ("vulkanpturbprobe", "vulkanpturbcalc", "vulkanpturbdc"),
        "zoom/test_navigation": ("focusprobe", "navrepro"),
    }.items()
    for gate in gates
}


def named(given: str) -> Workload:
    by_name = {name: workload for workload in WORKLOADS for name in (workload.name, *workload.aliases)}
    # So that n-body and gpuburn are found too.
    squeezed = {name.replace("_", ""): workload for name, workload in by_name.items()}
    if found := squeezed.get(spelled(given).replace("_", "")):
        return found
    close = difflib.get_close_matches(spelled(given), by_name, n=1)
    raise BadRequest(
        f"there is no workload {given!r}"
        + (f"; is it {by_name[close[0]].name}?" if close else ".")
        + f" --workload takes {', '.join(workload.name for workload in WORKLOADS)}."
        + " The other shipped workloads run with -m formal -k NAME"
    )
