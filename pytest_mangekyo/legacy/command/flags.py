"""The flags of gpu_benchmark and of the gates, as a table. `--help` is made from it."""

from dataclasses import dataclass
from typing import Any

from ...measure.schedule import MOST_FLIGHTS
from .values import Reader, choice, seconds, text, whole

_YEAR = 365 * 24 * 3600
_MIB = whole(1, 65536)
_CPU_MODE = choice("per-core", "multi", "all")
_BACKEND = choice("auto", "vulkan", "dx12", "dx11", "metal", "opengl", "dx", "webgpu", "all")


@dataclass(frozen=True)
class Flag:
    name: str
    #: Empty keeps it out of --help.
    help: str = ""
    #: What it takes, as --help shows that; a switch takes nothing.
    takes: str = ""
    read: Reader = text
    #: Its value when none follows. None if one must.
    alone: Any = None
    #: The flag of which this is another spelling.
    same_as: str = ""
    #: pytest takes it too, so it does not by itself ask for a translation.
    is_shared: bool = False


WORKLOAD = (
    Flag("--workload", "stream (the default), or another of those below", "NAME"),
    Flag("--particles", "of stream, render3d and synthpeak, rounded up to 256 (1M)", "N", whole(1, 1 << 27)),
    Flag("--bodies", "runs nbody with this many, rounded up to 256 (64K)", "N", whole(1, 1 << 20)),
    Flag("--iter", "gpu_burn's steps (16; 16 to 2,048), or the others' iterations", "N", whole(1, 1 << 18)),
    Flag("--precision", "of synthpeak: fp32, fp16, fp64 or int32", "TYPE", choice("fp32", "fp16", "fp64", "int32")),
    Flag("--steps", "volumetric's samples a ray (96)", "N", whole(1, 4096)),
    Flag("--liquid-solver", "of cinematic_liquid", "mpm|sph", choice("mpm", "sph")),
    Flag("--grid", "fluid's cells a side, rounded up to 16 (256)", "N", whole(64, 2048)),
    Flag("--jacobi", "fluid's pressure passes (30)", "N", whole(1, 1000)),
    Flag("--host-memory", "keeps stream's particles in system memory"),
    Flag("--run-all", "runs on every device and API, then ranks the results"),
    Flag("--full-analysis", "runs on each API, with a capture, then writes gpu-report.html and gpu-report.md"),
    Flag("--multi-gpu", "gpu_burn on two devices; also --afr and --sfr", "off|afr|sfr", choice("off", "afr", "sfr")),
    Flag("--afr", alone="afr", same_as="--multi-gpu"),
    Flag("--sfr", alone="sfr", same_as="--multi-gpu"),
    Flag("--backend", "vulkan, opengl, webgpu, dx12, metal, all or auto", "API", _BACKEND),
    Flag("--renderer", "", "API", _BACKEND, same_as="--backend"),
)
FRAMES = (
    Flag("--time", "the run's length, warm-up included (15)", "SECONDS", seconds(0.01, _YEAR)),
    Flag("--benchmark", "times this many frames instead (2,000)", "FRAMES", whole(1, 1 << 31), alone=2000),
    Flag("--no-time-limit", "runs until the window is closed"),
    Flag("--headless", "opens no window, and stream only computes"),
    Flag("--offscreen", "opens no window, and stream still draws"),
    Flag("--vsync", "lets the display pace the window"),
    Flag("--flights", f"frames in flight, 1 to {MOST_FLIGHTS}", "N", whole(1, MOST_FLIGHTS)),
    Flag("--capture", "captures a frame with RenderDoc at that time (5)", "SECONDS", seconds(0, _YEAR), alone=5.0),
    Flag("--renderdoc", "lets F12 in the window take captures"),
    Flag("--no-renderdoc", "takes no capture, whatever else is given"),
)
MEMORY = (
    Flag("--membw-max-mib", "the largest data set of --workload membw (2,048)", "MIB", _MIB),
    Flag("--membw-no-save", "keeps it out of results.json; so do the other --*-no-save"),
    Flag("--gpu-cache-probe", "sweeps the latency of dependent loads"),
    Flag("--gpu-cache-max-mib", "its largest working set (512)", "MIB", whole(1, 4095)),
    Flag("--gpu-cache-steps", "its loads a sample (as many as fit)", "N", whole(1, 960_000)),
    Flag("--gpu-cache-repeats", "its least samples a size (10)", "N", whole(2, 1000)),
    Flag("--gpu-cache-no-save"),
)
CPU = (
    Flag("--cpu-benchmark", "compute, on per-core, multi or all (all)", "MODE", _CPU_MODE, alone="all"),
    Flag("--cpu-mode", "", "MODE", _CPU_MODE, same_as="--cpu-benchmark"),
    Flag("--cpu-time", "for each test (1; formal is 15)", "SECONDS", seconds(0.03, 3600)),
    Flag("--cpu-warmup", "before each test (0.15; formal is 0.2)", "SECONDS", seconds(0, 60)),
    Flag("--cpu-no-save"),
    Flag("--cpu-membw", "sweeps the caches, the memory and the drive"),
    Flag("--cpu-membw-max-mib", "its largest data set (1,024)", "MIB", _MIB),
    Flag("--cpu-membw-vector", "auto, 128, 256 or 512", "BITS", choice("auto", "128", "256", "512")),
    Flag("--cpu-membw-curve-levels", "reads the cache levels off the curve"),
    Flag("--cpu-membw-no-storage", "leaves the drive out"),
    Flag("--cpu-membw-storage-dir", "where the drive's test file goes", "DIR"),
    Flag("--cpu-membw-storage-mib", "that file's size (1,024)", "MIB", whole(32, 65536)),
    Flag("--cpu-membw-debug-classes", "", "N", whole(1, 1024)),
    Flag("--cpu-membw-debug-hide-llc"),
    Flag("--cpu-membw-no-save"),
)
SUITES = (
    Flag("--complete-suite", "every formal GPU and CPU entry, on every device, with captures"),
    Flag("--gpu-suite", "the GPU entries, without captures"),
    Flag("--cpu-suite", "the CPU entries"),
    Flag("--suite-list", "lists the entries and how long they take, and runs nothing"),
    Flag("--fill-missing", "runs only the scores and captures that are not saved yet"),
    Flag("--yes", "does so without asking"),
)
GATES = (
    Flag("--smoke"),
    Flag("--vulkanprobe"),
    Flag("--colorprobe", "", "regen", choice("regen"), alone=True),
    Flag("--vulkanrenderprobe"),
    Flag("--vulkanpturbprobe"),
    Flag("--vulkanpturbcalc"),
    Flag("--vulkanpturbdc"),
    Flag("--focusprobe", "", "SIDE", whole(16, 1 << 16), alone=True),
    Flag("--navrepro", "", "FILE", alone="example"),
)
SHARED = (
    Flag("--gpu", "", "WHICH", is_shared=True),
    Flag("--mangekyo-gpu", "", "WHICH", same_as="--gpu", is_shared=True),
    Flag("--gpu-translated", is_shared=True),
    Flag("--allow-translated-api", same_as="--gpu-translated", is_shared=True),
    Flag("--gpu-api", "", "API", is_shared=True),
    Flag("--gpu-results", "", "FILE", is_shared=True),
    Flag("--gpu-artifacts", "", "DIR", is_shared=True),
    Flag("--benchmark-storage", "", "DIR", is_shared=True),
)
FLAGS = {flag.name: flag for flag in (*WORKLOAD, *FRAMES, *MEMORY, *CPU, *SUITES, *GATES, *SHARED)}

_METAL_SWEEP = "it is a Metal diagnostic. The nearest are --workload membw and --gpu-cache-probe"
_SWEEP_OPTIONS = ("", "-save", "-min-kib", "-max-kib", "-traffic-mib", "-repeats", "-threads", "-no-host")
_DIRECTX = "mangekyo has no way to Direct3D 11. The nearest is --backend dx12, through WebGPU"
#: By flag, or by flag and value: why it cannot apply, and the nearest thing that does.
REFUSED = {
    "--warp": "WARP is DirectX's software renderer. The nearest is --gpu software, with lavapipe or SwiftShader",
    **{f"--memory-sweep{option}": _METAL_SWEEP for option in _SWEEP_OPTIONS},
    **{f"--backend {name}": _DIRECTX for name in ("dx11", "dx")},
}
