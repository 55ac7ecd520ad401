"""What a run was asked for, by the command line, the ini file and the environment together."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from ..backend.settings import Settings
from ..device.apis import ApiChoice, api_choice
from ..device.selection import NoMatch
from ..folders import captures_folder
from ..terminal import expanded
from .command_line import CAPTURE_KEY, ENVIRONMENT, SHORT, USUAL_LCOV


@dataclass(frozen=True)
class Options:
    devices: str | None
    #: Where `devices` came from, for error messages.
    devices_origin: str
    apis: ApiChoice
    translated: bool
    overrides: dict[str, str]
    seconds: float | None
    frames: int | None
    settings: Settings
    formal: bool
    strict: bool
    mutate: bool
    sanitize: bool
    count: bool
    #: The lcov file, if coverage is measured, and the share below which it fails the run.
    coverage: Path | None
    least_coverage: float | None
    #: The share by which a score may be slower than its baseline.
    regression: float | None
    cooldown: float
    #: Sorted, and joined by +.
    features: str


def _settings(config: pytest.Config) -> Settings:
    option = config.option
    capture = option.mangekyo_capture
    needing_window = {
        "--gpu-vsync": option.mangekyo_vsync,
        "--gpu-time inf": option.mangekyo_time == math.inf,
        f"--gpu-capture {CAPTURE_KEY}": capture == CAPTURE_KEY,
    }
    for name, is_given in needing_window.items():
        if is_given and not option.mangekyo_window:
            raise pytest.UsageError(f"{name} needs --gpu-window")
    if capture is not None and option.mangekyo_validate:
        raise pytest.UsageError(
            "give --gpu-capture or --gpu-validate, not both: the layer objects to RenderDoc's calls"
        )
    folder = None
    if capture is not None or option.mangekyo_capture_failed:
        folder = config.invocation_params.dir / expanded(option.mangekyo_artifacts or captures_folder())
    return Settings(
        option.mangekyo_timeout,
        option.mangekyo_validate,
        window=option.mangekyo_window,
        vsync=option.mangekyo_vsync,
        flights=option.mangekyo_flights,
        renderdoc=capture is not None,
        capture_seconds=None if capture == CAPTURE_KEY else capture,
        capture_failed=option.mangekyo_capture_failed,
        captures_folder=folder,
    )


def _apis(config: pytest.Config) -> ApiChoice:
    given, from_ini = config.option.mangekyo_gpu_api, config.getini("mangekyo_gpu_api").strip()
    try:
        if given:
            return api_choice(",".join(given), "--gpu-api")
        return api_choice(from_ini, "mangekyo_gpu_api") if from_ini else ApiChoice()
    except NoMatch as problem:
        raise pytest.UsageError(str(problem)) from None


def _count(config: pytest.Config) -> bool:
    option = config.option
    of_timing = {
        "--gpu-time": option.mangekyo_time,
        "--gpu-window": option.mangekyo_window,
        "--gpu-flights": option.mangekyo_flights,
        "--gpu-capture": option.mangekyo_capture is not None,
    }
    if option.mangekyo_count and option.mangekyo_sanitize:
        raise pytest.UsageError("give --gpu-count or --gpu-sanitize, not both: a sanitized run keeps no score")
    for name, is_given in of_timing.items():
        if is_given and option.mangekyo_count:
            raise pytest.UsageError(f"give --gpu-count or {name}, not both: a counted score has no timed frames")
    return bool(option.mangekyo_count)


def _coverage(config: pytest.Config) -> Path | None:
    if config.option.mangekyo_cov is None and config.option.mangekyo_cov_fail_under is None:
        return None
    if config.option.mangekyo_sanitize:
        raise pytest.UsageError("give --gpu-cov or --gpu-sanitize, not both: each rewrites the shaders")
    return config.invocation_params.dir / expanded(config.option.mangekyo_cov or USUAL_LCOV)


def read(config: pytest.Config) -> Options:
    option = config.option
    if option.mangekyo_time and option.mangekyo_frames:
        raise pytest.UsageError("give --gpu-time or --gpu-frames, not both")
    if option.mangekyo_gpu is not None and not option.mangekyo_gpu.strip():
        raise pytest.UsageError(f"{SHORT} is empty: give all, hardware, software, an index or part of a name")
    keeping_damage = {
        "--snapshot-update": config.getoption("update_snapshots", False),
        "--gpu-sanitize": option.mangekyo_sanitize,
        "--gpu-window": option.mangekyo_window,
        "--gpu-capture": option.mangekyo_capture is not None,
        "--gpu-capture-failed": option.mangekyo_capture_failed,
    }
    for name, is_given in keeping_damage.items():
        if is_given and option.mangekyo_mutate:
            raise pytest.UsageError(f"give --gpu-mutate or {name}, not both: it would be given damaged output")
    sources = {
        SHORT: option.mangekyo_gpu or "",
        ENVIRONMENT: os.environ.get(ENVIRONMENT, ""),
        "mangekyo_gpu": config.getini("mangekyo_gpu"),
    }
    origin = next((name for name, value in sources.items() if value.strip()), SHORT)
    return Options(
        devices=sources[origin].strip().strip("\"'").replace("\n", ",") or None,
        devices_origin=origin,
        apis=_apis(config),
        translated=option.mangekyo_translated,
        overrides=dict(option.mangekyo_set),
        seconds=option.mangekyo_time,
        frames=option.mangekyo_frames,
        settings=_settings(config),
        formal="formal" in re.split(r"[\s()]+", option.markexpr),
        strict=option.mangekyo_strict,
        mutate=option.mangekyo_mutate,
        sanitize=option.mangekyo_sanitize,
        count=_count(config),
        coverage=_coverage(config),
        least_coverage=option.mangekyo_cov_fail_under,
        regression=option.mangekyo_regression,
        cooldown=option.mangekyo_cooldown,
        features="+".join(sorted(set(option.mangekyo_features))),
    )
