"""The command line, ini and environment settings."""

import argparse
import itertools
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from ..device.link import Settings
from ..history.location import captures_folder
from ..units import seconds_argument

_LONG, _SHORT = "--mangekyo-gpu", "--gpu"
_ENVIRONMENT = "MANGEKYO_GPU"
_KEY = "F12"
_MOST_FLIGHTS = 16


@dataclass(frozen=True)
class Options:
    devices: str | None
    #: Where `devices` came from, for error messages.
    devices_origin: str
    translated: bool
    overrides: dict[str, str]
    seconds: float | None
    frames: int | None
    settings: Settings
    formal: bool
    #: The results.json that was asked for by name.
    results: Path | None
    no_results: bool
    strict: bool
    #: The share by which a score may be slower than its baseline.
    regression: float | None
    cooldown: float
    #: Sorted, and joined by +.
    features: str


def _count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def _duration(text: str) -> float:
    return math.inf if text.strip().lower() in ("inf", "infinity") else seconds_argument(text)


def _flights(text: str) -> int:
    if (count := _count(text)) > _MOST_FLIGHTS:
        raise argparse.ArgumentTypeError(f"expected 1 to {_MOST_FLIGHTS} frames, not {text!r}")
    return count


def _moment(text: str) -> float | str:
    try:
        return _KEY if text.strip().upper() == _KEY else _pause(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"expected a number of seconds from 0 up, or {_KEY}, not {text!r}") from None


def _pause(text: str) -> float:
    return 0.0 if re.fullmatch(r"\s*0+(\.0*)?\s*", text) else seconds_argument(text)


def _share(text: str) -> float:
    from ..history.verdicts import parse_threshold

    return parse_threshold(text)


def _tags(text: str) -> list[str]:
    """May be empty, as a CI matrix's variable is for its plain build."""
    tags = [tag.strip() for tag in re.split("[+,]", text) if tag.strip()]
    if bad := [tag for tag in tags if ";" in tag or not tag.isprintable()]:
        raise argparse.ArgumentTypeError(f"a tag holds neither semicolons nor control characters, unlike {bad[0]!r}")
    return tags


def _assignment(text: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def add(parser: pytest.Parser) -> None:
    which = "all, hardware, software, an index, part of a name, or a comma list of these"
    parser.addini("mangekyo_gpu", f"The devices to test on: {which}.")
    group = parser.getgroup("mangekyo", "GPU tests and scores (pytest-mangekyo)")
    group.addoption(
        _LONG,
        metavar="WHICH",
        help=f"Also spelled {_SHORT}, unless the project has that option itself. The devices to test on: {which}. "
        f"Default: ${_ENVIRONMENT}, then the ini setting, then the best device.",
    )
    group.addoption(
        "--gpu-translated",
        dest="mangekyo_translated",
        action="store_true",
        help="Allow drivers that translate Vulkan to another API (MoltenVK, Dozen). They score apart.",
    )
    group.addoption(
        "--gpu-set",
        dest="mangekyo_set",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="Override a parameter of the selected workloads, making their scores previews. Repeatable.",
    )
    group.addoption(
        "--gpu-time",
        dest="mangekyo_time",
        metavar="SECONDS",
        type=_duration,
        help="Run each score for this long, warm-up included, as a preview. With inf, until its window is closed.",
    )
    group.addoption(
        "--gpu-frames",
        dest="mangekyo_frames",
        metavar="N",
        type=_count,
        help="Time exactly N frames for each score, as a preview.",
    )
    group.addoption(
        "--gpu-timeout",
        dest="mangekyo_timeout",
        metavar="SECONDS",
        type=seconds_argument,
        default=Settings.timeout,
        help=f"Fail a case whose dispatch takes longer than this. Default: {Settings.timeout:g}.",
    )
    group.addoption(
        "--gpu-validate",
        dest="mangekyo_validate",
        action="store_true",
        help="Turn on the Khronos validation layer with its synchronization checks. Its errors fail the case.",
    )
    group.addoption(
        "--gpu-results",
        dest="mangekyo_results",
        metavar="FILE",
        help="Append every score to this results.json. Default: formal cases go to the one that Mangekyo uses.",
    )
    group.addoption(
        "--gpu-no-results", dest="mangekyo_no_results", action="store_true", help="Append nothing to a results.json."
    )
    group.addoption(
        "--gpu-strict", dest="mangekyo_strict", action="store_true", help="Fail the run if a score needs review."
    )
    group.addoption(
        "--gpu-regression",
        dest="mangekyo_regression",
        metavar="PERCENT",
        type=_share,
        help="Fail a test whose score is surely slower than its saved one by more than this, such as 3%%. "
        "Fail the run if no score could be compared.",
    )
    group.addoption(
        "--gpu-cooldown",
        dest="mangekyo_cooldown",
        metavar="SECONDS",
        type=_pause,
        default=0.0,
        help="Wait this long before each workload, or until the card's temperature settles if that is sooner.",
    )
    group.addoption(
        "--gpu-features",
        dest="mangekyo_features",
        metavar="A+B",
        type=_tags,
        action="extend",
        default=[],
        help="Tags that say what this build has turned on. They are stored in every score. Repeatable.",
    )
    _add_windows_and_captures(group)


def _add_windows_and_captures(group: pytest.OptionGroup) -> None:
    group.addoption(
        "--gpu-window",
        dest="mangekyo_window",
        action="store_true",
        help="Show each scored job that makes a picture in a window. Such scores have contracts of their own.",
    )
    group.addoption(
        "--gpu-vsync", dest="mangekyo_vsync", action="store_true", help="Let the display pace the window's frames."
    )
    group.addoption(
        "--gpu-flights",
        dest="mangekyo_flights",
        metavar="N",
        type=_flights,
        help=f"Submit each frame by itself, with 1 to {_MOST_FLIGHTS} in flight, as a preview. A window has 2.",
    )
    group.addoption(
        "--gpu-capture",
        dest="mangekyo_capture",
        metavar="SECONDS",
        type=_moment,
        help=f"Capture one frame of each score with RenderDoc, this far into it. {_KEY} in a window then takes more; "
        f"give {_KEY} in place of SECONDS for those alone.",
    )
    group.addoption(
        "--gpu-capture-failed",
        dest="mangekyo_capture_failed",
        action="store_true",
        help="Capture the job of each failing test with RenderDoc, and name the file in the failure.",
    )


def forget_values_taken_for_paths(early_config: pytest.Config, args: list[str]) -> None:
    """Until the option is known, pytest takes `all` in `--gpu all` for a path, and so ignores `testpaths`."""
    paths = early_config.known_args_namespace.file_or_dir
    for option, value in itertools.pairwise(args):
        if option != _SHORT or value not in paths:
            continue
        # A project's own --gpu may be a switch, followed by a real path.
        if value in ("all", "hardware", "software") or not Path(value.partition("::")[0]).exists():
            paths.remove(value)


def claim_short_spelling(parser: pytest.Parser, args: list[str]) -> None:
    """Rewrites --gpu instead of registering it, which would break every conftest that defines its own."""

    def is_short(argument: str) -> bool:
        return argument.partition("=")[0] == _SHORT

    if any(map(is_short, args)) and any(map(is_short, parser.parse_known_and_unknown_args(args)[1])):
        args[:] = [_LONG + argument.removeprefix(_SHORT) if is_short(argument) else argument for argument in args]


def _results_path(config: pytest.Config) -> Path | None:
    given = config.option.mangekyo_results
    if given is None or config.option.mangekyo_no_results:
        return None
    path = config.invocation_params.dir / Path(given).expanduser()
    # Said now, and not after minutes of measuring.
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (Path.exists raises in a closed folder)
        raise pytest.UsageError(f"--gpu-results takes the name of a file, and {path} is not one")
    return path


def _settings(config: pytest.Config) -> Settings:
    option = config.option
    capture = option.mangekyo_capture
    needing_window = {
        "--gpu-vsync": option.mangekyo_vsync,
        "--gpu-time inf": option.mangekyo_time == math.inf,
        f"--gpu-capture {_KEY}": capture == _KEY,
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
        folder = config.invocation_params.dir / Path(option.mangekyo_artifacts or captures_folder()).expanduser()
    return Settings(
        option.mangekyo_timeout,
        option.mangekyo_validate,
        window=option.mangekyo_window,
        vsync=option.mangekyo_vsync,
        flights=option.mangekyo_flights,
        renderdoc=capture is not None,
        capture_seconds=None if capture == _KEY else capture,
        capture_failed=option.mangekyo_capture_failed,
        captures_folder=folder,
    )


def read(config: pytest.Config) -> Options:
    option = config.option
    if option.mangekyo_time and option.mangekyo_frames:
        raise pytest.UsageError("give --gpu-time or --gpu-frames, not both")
    if option.mangekyo_gpu is not None and not option.mangekyo_gpu.strip():
        raise pytest.UsageError(f"{_SHORT} is empty: give all, hardware, software, an index or part of a name")
    sources = {
        _SHORT: option.mangekyo_gpu or "",
        _ENVIRONMENT: os.environ.get(_ENVIRONMENT, ""),
        "mangekyo_gpu": config.getini("mangekyo_gpu"),
    }
    origin = next((name for name, value in sources.items() if value.strip()), _SHORT)
    return Options(
        devices=sources[origin].strip().strip("\"'").replace("\n", ",") or None,
        devices_origin=origin,
        translated=option.mangekyo_translated,
        overrides=dict(option.mangekyo_set),
        seconds=option.mangekyo_time,
        frames=option.mangekyo_frames,
        settings=_settings(config),
        formal="formal" in re.split(r"[\s()]+", option.markexpr),
        results=_results_path(config),
        no_results=option.mangekyo_no_results,
        strict=option.mangekyo_strict,
        regression=option.mangekyo_regression,
        cooldown=option.mangekyo_cooldown,
        features="+".join(sorted(set(option.mangekyo_features))),
    )
