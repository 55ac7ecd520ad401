"""Declares the options to pytest, with the form of each value. `options.py` reads them together."""

import argparse
import itertools
import math
import re
from pathlib import Path

import pytest

from ..backend import APIS
from ..backend.settings import Settings
from ..measure.schedule import MOST_FLIGHTS
from ..units import count_argument, seconds_argument

_LONG, SHORT = "--mangekyo-gpu", "--gpu"
ENVIRONMENT = "MANGEKYO_GPU"
CAPTURE_KEY = "F12"
_COVERAGE, USUAL_LCOV = "--gpu-cov", "gpu-cov.info"


def _duration(text: str) -> float:
    return math.inf if text.strip().lower() in ("inf", "infinity") else seconds_argument(text)


def _flights(text: str) -> int:
    if (count := count_argument(text)) > MOST_FLIGHTS:
        raise argparse.ArgumentTypeError(f"expected 1 to {MOST_FLIGHTS} frames, not {text!r}")
    return count


def _moment(text: str) -> float | str:
    try:
        return CAPTURE_KEY if text.strip().upper() == CAPTURE_KEY else _pause(text)
    except argparse.ArgumentTypeError:
        expected = f"a number of seconds from 0 up, or {CAPTURE_KEY}"
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None


def _pause(text: str) -> float:
    return 0.0 if re.fullmatch(r"\s*0+(\.0*)?\s*", text) else seconds_argument(text)


def _share(text: str) -> float:
    from ..history.verdicts import parse_threshold

    return parse_threshold(text)


def _least_share(text: str) -> float:
    if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*%?\s*", text, re.ASCII) or float(text.replace("%", "")) > 100:
        raise argparse.ArgumentTypeError(f"expected a percentage from 0 to 100, not {text!r}")
    return float(text.replace("%", "")) / 100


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
    apis = f"{', '.join(APIS)}, all, or a comma list of these"
    parser.addini("mangekyo_gpu_api", f"The APIs to test on: {apis}.")
    parser.addini("mangekyo_include", "Folders in which every shader's includes are looked for.", type="paths")
    parser.addini("mangekyo_defines", "Macros for every shader, one to a line: NAME or NAME=VALUE.", type="linelist")
    group = parser.getgroup("mangekyo", "GPU tests and scores (pytest-mangekyo)")
    group.addoption(
        _LONG,
        metavar="WHICH",
        help=f"Also spelled {SHORT}, unless the project has that option itself. The devices to test on: {which}. "
        f"Default: ${ENVIRONMENT}, then the ini setting, then the best device.",
    )
    group.addoption(
        "--gpu-api",
        dest="mangekyo_gpu_api",
        metavar="API",
        action="append",
        help=f"The APIs to test on: {apis}. A card is one device on each. Default: the ini setting, then vulkan.",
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
        type=count_argument,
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
    group.addoption(
        "--gpu-artifacts",
        dest="mangekyo_artifacts",
        metavar="DIR",
        help="Where pictures go, such as those of a failed image comparison, and captures. "
        "Default: pytest's cache for pictures, and Mangekyo's captures folder.",
    )
    group.addoption(
        "--gpu-mutate",
        dest="mangekyo_mutate",
        action="store_true",
        help="Run each GPU test again with its work damaged in several ways, and fail it if it still passes.",
    )
    group.addoption(
        "--gpu-sanitize",
        dest="mangekyo_sanitize",
        action="store_true",
        help="Fail a test whose shader goes out of bounds, reads what nothing wrote, or has a race. No score is kept.",
    )
    _add_windows_and_captures(group)
    _add_counting(group)


def _add_counting(group: pytest.OptionGroup) -> None:
    group.addoption(
        "--gpu-count",
        dest="mangekyo_count",
        action="store_true",
        help="Score each job by what one frame executes, and not by its time. Counts have no noise, even with no GPU.",
    )
    group.addoption(
        _COVERAGE,
        dest="mangekyo_cov",
        metavar="FILE",
        nargs="?",
        const="",
        help=f"Measure the shaders' line and branch coverage, and write it as lcov to FILE. Default: {USUAL_LCOV}.",
    )
    group.addoption(
        "--gpu-cov-fail-under",
        dest="mangekyo_cov_fail_under",
        metavar="PERCENT",
        type=_least_share,
        help=f"Fail the run if the shaders' coverage is below this. It implies {_COVERAGE}.",
    )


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
        help=f"Submit each frame by itself, with 1 to {MOST_FLIGHTS} in flight, as a preview. A window has 2.",
    )
    group.addoption(
        "--gpu-capture",
        dest="mangekyo_capture",
        metavar="SECONDS",
        type=_moment,
        help=f"Capture one frame of each score with RenderDoc, this far into it. {CAPTURE_KEY} in a window then takes "
        f"more; give {CAPTURE_KEY} in place of SECONDS for those alone.",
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
        if option != SHORT or value not in paths:
            continue
        # A project's own --gpu may be a switch, followed by a real path.
        if value in ("all", "hardware", "software") or not Path(value.partition("::")[0]).exists():
            paths.remove(value)


def keep_paths_from_coverage(early_config: pytest.Config, args: list[str]) -> None:
    """In `--gpu-cov tests/test_blur.py` the path is a test's, and no file to write over."""
    for at, (option, value) in enumerate(itertools.pairwise(args)):
        if option == _COVERAGE and not value.startswith("-") and not value.lower().endswith((".info", ".lcov")):
            args[at] = f"{_COVERAGE}="
            early_config.known_args_namespace.file_or_dir.append(value)


def claim_short_spelling(parser: pytest.Parser, args: list[str]) -> None:
    """Rewrites --gpu instead of registering it, which would break every conftest that defines its own."""

    def is_short(argument: str) -> bool:
        return argument.partition("=")[0] == SHORT

    if any(map(is_short, args)) and any(map(is_short, parser.parse_known_and_unknown_args(args)[1])):
        args[:] = [_LONG + argument.removeprefix(SHORT) if is_short(argument) else argument for argument in args]
