"""Turns a request into pytest runs, and runs nothing."""

from ...backend import APIS, USUAL_API
from ...errors import Unsupported
from ...info import DeviceInfo
from ...job.viewing import LEAST_FLIGHTS
from ...plugin.score import FORMAL_SECONDS
from . import catalogue, flags
from .catalogue import CPU_MEMBW, CPU_MIXED, CPU_STORAGE, MOST_SOFTWARE_STEPS, Workload
from .machine import Probe
from .request import BadRequest, Request
from .runs import Plan, PytestRun

CAPTURE_SECONDS = 5
_FOCUSPROBE_SIDE = 96
_SUITES = ("--complete-suite", "--gpu-suite", "--cpu-suite", "--suite-list", "--fill-missing")
_CPU_RUNS = ("--cpu-benchmark", "--cpu-membw")
#: A command line may have the flags of only one of these kinds of run.
_KINDS = (
    tuple(catalogue.GATE_TESTS),
    _SUITES,
    _CPU_RUNS,
    ("--gpu-cache-probe",),
    ("--workload",),
)


def is_suite(request: Request) -> bool:
    """Refuses a request for two kinds of run."""
    asked = [given[0] for kind in _KINDS if (given := [flag for flag in kind if flag in request.values])]
    if len(asked) > 1:
        raise BadRequest(f"give {asked[0]} or {asked[1]}, not both")
    if any(argument.partition("=")[0] == "--tx" for argument in request.rest):
        raise BadRequest(f"{request.own[0]} runs on this machine only; with --tx, select cases by -m and -k")
    return bool(asked) and asked[0] in _SUITES


def translate(request: Request, machine: Probe) -> Plan:
    backend = request.take("--backend", "auto")
    if request.has_any(flags.GATES):
        return _gates(request, [] if backend in ("auto", USUAL_API) else [on(*machine.chosen(request))])
    are_cpus = {flag.startswith("--cpu-") for flag in request.own if flag not in ("--backend", "--no-renderdoc")}
    is_cpu = request.values.keys() & _CPU_RUNS or are_cpus == {True}
    return _cpu(request) if is_cpu else _gpu(request, machine)


def _gates(request: Request, options: list[str]) -> Plan:
    asked = {flag: value for flag in catalogue.GATE_TESTS if (value := request.take(flag))}
    values = {"view": asked["--navrepro"]} if "--navrepro" in asked else {}
    options += ["--snapshot-update"] * (asked.get("--colorprobe") == "regen")
    plan = Plan([PytestRun(tuple(map(catalogue.GATE_TESTS.__getitem__, asked)), values, tuple(options))], is_gate=True)
    if asked.get("--focusprobe", True) not in (True, _FOCUSPROBE_SIDE):
        plan.notes.append(f"focusprobe's frame is always {_FOCUSPROBE_SIDE} pixels a side; --navrepro takes any size")
    plan.notes += request.ignored("the gates")
    return plan


def _cpu(request: Request) -> Plan:
    plan, computes = Plan(), "--cpu-benchmark" in request.values
    is_sweep_implied = not computes and any(flag.startswith("--cpu-membw") for flag in request.own)
    sweeps = request.take("--cpu-membw") or is_sweep_implied
    if computes or not sweeps:
        plan.runs.append(PytestRun((CPU_MIXED.test,), CPU_MIXED.values(request), _saving(CPU_MIXED, request)))
    if sweeps:
        parts = [CPU_MEMBW] if request.take("--cpu-membw-no-storage") else [CPU_STORAGE, CPU_MEMBW]
        values = {parameter: value for part in parts for parameter, value in part.values(request).items()}
        plan.runs.append(PytestRun(tuple(part.test for part in parts), values, _saving(CPU_MEMBW, request)))
    request.take("--no-renderdoc")
    plan.notes += request.ignored("this run of the CPU")
    return plan


def _saving(workload: Workload, request: Request) -> tuple[str, ...]:
    return ("--gpu-no-results",) * bool(request.take(workload.no_save))


def _gpu(request: Request, machine: Probe) -> Plan:
    plan, workload = Plan(), _workload(request)
    is_paired = workload in catalogue.PAIRED.values()
    values, options = workload.values(request), list(_saving(workload, request))
    is_analysed, runs_all = request.take("--full-analysis"), request.take("--run-all")
    if is_paired:
        groups = [_pair(request, machine)]
    else:
        # As in gpu_benchmark, the sweeps are Vulkan's, unless another API is named.
        on_each_api = bool(runs_all or is_analysed) and workload.kind != "sweep"
        groups = [[one] for one in machine.chosen(request, runs_all and "all", on_each_api=on_each_api)]
    tries_window = False
    if workload.kind != "sweep":
        has_window = _has_window(workload, request, machine, plan)
        options += _length(request, has_window) + _flights(workload, request, plan)
        options += [] if is_paired else _capture(request, machine, has_window, plan)
        if has_window and request.take("--vsync"):
            options.append("--gpu-vsync")
        needs_window = "--gpu-time=inf" in options
        options += ["--gpu-window"] * needs_window
        tries_window = has_window and not needs_window
    for devices in groups:
        own = dict(values)
        is_software = any(device.software for device in devices)
        if is_software and workload.name.startswith("gpu_burn") and own["steps"] > MOST_SOFTWARE_STEPS:
            own["steps"] = MOST_SOFTWARE_STEPS
            plan.notes.append(f"{devices[-1].id} is a software device, so it runs {MOST_SOFTWARE_STEPS} steps")
        run = PytestRun((workload.test,), own, (on(*devices), *options), tries_window)
        if devices[0].api != USUAL_API and run.unwatched() != run:
            run = run.unwatched()
            plan.notes.append(unwatched_note(devices[0]))
        plan.runs.append(run)
    plan.notes = list(dict.fromkeys(plan.notes))
    if runs_all:
        plan.afterwards.append(["--compare", *request.repeated("--gpu-results")])
    if is_analysed:
        places = request.repeated("--gpu-results", "--gpu-artifacts", "--benchmark-storage")
        plan.afterwards.append(["report", "--html=gpu-report.html", "--md=gpu-report.md", *places])
    # These have their way even where there is nothing to turn off.
    for switch in ("--headless", "--offscreen", "--no-renderdoc"):
        request.take(switch)
    plan.notes += request.ignored(f"this run of {workload.name}")
    return plan


def unwatched_note(device: DeviceInfo) -> str:
    return f"only Vulkan has windows and captures, so {APIS[device.api]} runs without"


def on(*devices: DeviceInfo) -> str:
    return f"--gpu={','.join(device.id for device in devices)}"


def _workload(request: Request) -> Workload:
    mode = request.take("--multi-gpu", "off")
    implied = (name for flag, name in catalogue.IMPLIED.items() if flag in request.values)
    unnamed = "gpu_cache" if request.take("--gpu-cache-probe") else next(implied, None)
    workload = catalogue.named(request.take("--workload", unnamed or ("stream" if mode == "off" else "gpu_burn")))
    if mode != "off":
        if workload is not catalogue.GPU_BURN:
            raise BadRequest(f"--multi-gpu {mode} runs gpu_burn only, not {workload.name}")
        return catalogue.PAIRED[mode]
    if workload.name in ("nbody", "render3d") and "--host-memory" in request.values:
        raise BadRequest(f"--host-memory is not supported for {workload.name}. The nearest is --workload stream")
    if workload is catalogue.STREAM and request.take("--headless"):
        return catalogue.HOST_STREAM if request.take("--host-memory") else catalogue.HEADLESS_STREAM
    return workload


def _pair(request: Request, machine: Probe) -> list[DeviceInfo]:
    """The first two that are named, made up with the best of the others."""
    others = [device for device in machine.devices if request.take("--gpu-translated") or not device.translated]
    devices = {device.id: device for device in (*machine.chosen(request), *others)}
    if unable := [device for device in devices.values() if device.api != USUAL_API]:
        raise BadRequest(f"--multi-gpu needs --backend vulkan: {APIS[unable[0].api]} cannot share a frame")
    if len(devices) < 2:
        raise Unsupported(f"--multi-gpu needs two devices, and there is only {next(iter(devices))}")
    return [device for device in machine.devices if device.id in list(devices)[:2]]


def _has_window(workload: Workload, request: Request, machine: Probe, plan: Plan) -> bool:
    if workload.kind != "draws" or request.take("--offscreen"):
        return False
    if request.take("--headless"):
        plan.notes.append(f"{workload.name} has no compute-only form, so --headless draws it offscreen")
        return False
    if machine.why_no_window:
        plan.notes.append(f"{machine.why_no_window}, so {workload.name} is drawn offscreen")
    return not machine.why_no_window


def _length(request: Request, has_window: bool) -> list[str]:
    if frames := request.take("--benchmark"):
        return [f"--gpu-frames={frames}"]
    if request.take("--no-time-limit"):
        if not has_window:
            raise BadRequest("--no-time-limit runs until the window is closed, and this run has none. Give --time")
        return ["--gpu-time=inf"]
    seconds = request.take("--time", FORMAL_SECONDS)
    return [f"--gpu-time={seconds:.10g}"] * (seconds != FORMAL_SECONDS)


def _flights(workload: Workload, request: Request, plan: Plan) -> list[str]:
    if (flights := request.take("--flights")) is None:
        return []
    if workload is catalogue.PAIRED["afr"] and flights < LEAST_FLIGHTS["afr"]:
        flights = LEAST_FLIGHTS["afr"]
        plan.notes.append(f"afr keeps at least {flights} frames in flight")
    return [f"--gpu-flights={flights}"]


def _capture(request: Request, machine: Probe, has_window: bool, plan: Plan) -> list[str]:
    if request.take("--no-renderdoc"):
        return []
    seconds = request.take("--capture", CAPTURE_SECONDS if request.take("--full-analysis") else None)
    is_timed = not {"--benchmark", "--no-time-limit"} & request.values.keys()
    if seconds is not None and is_timed and request.values.get("--time", FORMAL_SECONDS) <= 1:
        seconds = None
        plan.notes.append("a run of 1 s or less takes no timed capture")
    by_key = (has_window or seconds is not None) and request.take("--renderdoc")
    if seconds is None and not by_key:
        return []
    if machine.why_no_capture:
        plan.notes.append(f"nothing is captured: {machine.why_no_capture}")
        return []
    return ["--gpu-capture=F12" if seconds is None else f"--gpu-capture={seconds:g}"]
