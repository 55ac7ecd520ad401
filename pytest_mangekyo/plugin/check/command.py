"""`mangekyo check`, from its arguments to its exit status."""

import json
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace

import pytest

from ... import atomic
from ...errors import MangekyoError
from ...qualify import request, screen, yardsticks
from ...qualify.findings import FAIL, Symptom
from ...qualify.verdicts import CheckVerdict, as_json, as_references, judge
from ...terminal import show, warn
from ...text import printable
from .collector import Collector

FAILED, BAD_ARGUMENTS, INTERRUPTED = 1, 2, 130
_NARROWEST, _WIDEST, _USUAL_HEIGHT = 40, 140, 40


def run(arguments: Sequence[str], run_pytest: Callable[..., int]) -> int:
    try:
        asked = request.read(arguments)
    except SystemExit as ending:
        return int(ending.code or 0)
    except MangekyoError as problem:
        warn(str(problem))
        return BAD_ARGUMENTS
    collector = Collector(asked)
    status = run_pytest(_for_pytest(asked), plugins=[collector])
    if status == pytest.ExitCode.USAGE_ERROR:
        return BAD_ARGUMENTS
    if collector.was_interrupted or (status == pytest.ExitCode.INTERRUPTED and not collector.verdict):
        _give_up(asked, "the check was interrupted, so no card has a verdict")
        return INTERRUPTED
    if not (whole := collector.verdict):
        _give_up(asked, f"pytest ended with status {int(status)} before any card was checked; -v may show why")
        return FAILED
    width, height = shutil.get_terminal_size((_WIDEST, _USUAL_HEIGHT))
    show(["", *screen.lines(whole, min(_WIDEST, max(_NARROWEST, width)), math.inf if asked.verbosity else height)])
    fails = whole.fails(whole.verdict)
    if status and not fails:
        warn(f"pytest ended with status {int(status)}, as when a file cannot be saved; -v shows why")
    return FAILED if not _keep(whole) or fails or status else 0


def _give_up(asked: request.CheckRequest, why: str) -> None:
    """The JSON says so too, or an earlier check's PASS would be taken for this one's."""
    show([""])
    warn(why)
    finding = Symptom(FAIL, "the run", why, "every case to run", "the run, and not a card", "check again")
    _keep(judge(replace(asked, saves_reference=False), {}, [], {"": [finding]}))


def _for_pytest(asked: request.CheckRequest) -> list[str]:
    level = asked.level
    own = [f"-m{level.tier}", f"-opython_files={' '.join(level.files)}"]
    own += [f"--gpu-time={asked.burn_seconds}"] if asked.burn_seconds else []
    # Its scores are of contracts that results.json does not know.
    own += ["--gpu-no-results", "--benchmark-quiet"]
    own += ["-" + "v" * asked.verbosity] if asked.verbosity else ["-qq"]
    return [*own, *asked.rest]


def _keep(whole: CheckVerdict) -> bool:
    """Whether all that was asked for was written."""
    is_kept = True
    for is_asked, write in ((whole.request.json, _write_json), (whole.request.saves_reference, _add_references)):
        try:
            if is_asked:
                write(whole)
        except MangekyoError as problem:
            warn(str(problem))
            is_kept = False
    return is_kept


def _write_json(whole: CheckVerdict) -> None:
    assert whole.request.json
    atomic.write(whole.request.json, [json.dumps(as_json(whole), indent=2).encode(), b"\n"])


def _add_references(whole: CheckVerdict) -> None:
    if not (added := as_references(whole)):
        raise MangekyoError("no reference was saved: that takes a card with scores and without findings")
    yardsticks.add_references(added)
    models = ", ".join(entry["model"] for entry in added)
    show([printable(f"Saved the reference of {models} in {yardsticks.own_references()}")])
