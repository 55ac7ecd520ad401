"""Did the card give the right answers, and go on giving them to the end?"""

import re
from collections.abc import Iterator

from ..text import counted
from ..units import size_text
from .evidence import Ended, Evidence
from .findings import FAIL, WARN, Gap, Said, Symptom
from .levels import CheckLevel
from .measures import BURN
from .request import CheckRequest

#: Why the cases after a crash or a hang are skipped.
STOPPED = "the card had stopped working"
_ELSEWHERE = "take any overclock off, and run it again in another machine or under another driver"
_RESET = "look for a reset or an Xid in `dmesg`, check the power cables, and restart the machine"
#: The first that a failure's message matches gives the check, what was expected, the cause and the advice.
_DIAGNOSES = {
    r"did not finish within|no sign of life|no answer": ("hang", "an answer", "the card or its driver hangs", _RESET),
    r"driver's process|[Dd]evice ?[Ll]ost|DEVICE_LOST|was lost|crashed|no longer lists": (
        *("crash", "no crash", "the driver, or a card that loses power or its link under load", _RESET),
    ),
    r"out of .*memory|[Oo]utOf\w*Memory": (
        *("memory", "room for the test", "another program took memory meanwhile", "stop it, and check again"),
    ),
    r"impossible score": ("clock", "a speed within the limit", "the card's timer runs slow", _ELSEWHERE),
    r"wrong words? in|reads of memory|do not hold what was written|wrong checksum": (
        *("memory", "no error", "faulty, hot or overclocked memory", _ELSEWHERE),
    ),
    r"": ("output", "what the CPU computes", "a faulty or overclocked chip, or a bug in the driver", _ELSEWHERE),
}
_LONGEST_MEASURED = 140
_NEARLY_ALL = 0.85
#: The scores that every device can give.
_ESSENTIAL = ("fp32", "memory read", "memory test")


def of_cases(seen: Evidence, request: CheckRequest) -> Iterator[Said]:
    kinds: dict[str, list[Ended]] = {}
    for case in seen.failed:
        kinds.setdefault(next(kind for kind in _DIAGNOSES if re.search(kind, case.reason)), []).append(case)
    for kind, (first, *others) in kinds.items():
        check, expected, cause, advice = _DIAGNOSES[kind]
        reason = re.sub(
            rf"^([\w.]+Error: )?({re.escape(seen.card.id)}(-cuda)?: )?|\. Its last output:$", "", first.reason
        )
        more = f" and {counted(len(others), 'more case')}" * bool(others)
        yield Symptom(FAIL, check, f"{reason[:_LONGEST_MEASURED]}, in {first.name}{more}", expected, cause, advice)
    if not seen.failed and not (seen.passed and seen.after):
        measured = f"{counted(seen.passed, 'case')} passed, and the check did not come to its end"
        cause = "the run was cut short, or selected nothing"
        yield Symptom(FAIL, "cases", measured, "all of them to run", cause, "run it again with -v")
    elif not seen.failed and not request.is_narrowed:
        yield from _essentials(seen, request.level)
    for case in seen.skipped:
        lack = case.reason.removeprefix(seen.card.id).removeprefix("-cuda").strip()
        yield Gap(
            "the remaining cases" if STOPPED in lack else case.name, lack if lack == case.reason else f"it {lack}"
        )
    yield from _coverage(seen, request.level)


def _essentials(seen: Evidence, level: CheckLevel) -> Iterator[Symptom]:
    scored = {score.key.name for score in seen.scores}
    if lacking := [name for name in (*_ESSENTIAL, *[BURN] * bool(level.burn_seconds)) if name not in scored]:
        cause = "another program holds the memory, or an option such as --benchmark-disable stops the measuring"
        measured, advice = f"no score for {', '.join(lacking)}", "run it again with -v"
        yield Symptom(WARN if scored else FAIL, "cases", measured, "one from every device", cause, advice)


def _coverage(seen: Evidence, level: CheckLevel) -> Iterator[Gap]:
    tested, whole = seen.tested_bytes, seen.card.memory_bytes
    if not level.burn_seconds:
        yield Gap("all of the memory, and a long load", "they take --level standard")
    elif tested and tested < _NEARLY_ALL * whole:
        reason = "the rest is the host's" if seen.card.kind != "discrete" else "the rest was in use, or not offered"
        yield Gap(f"memory beyond {size_text(tested)} of {size_text(whole)}", reason)
