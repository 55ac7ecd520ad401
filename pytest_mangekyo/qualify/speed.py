"""Is the card as fast as its limits, its twins, the baseline and the reference scores say that it should be?"""

import math
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..backend import APIS
from ..measure.record import ScoreRecord
from ..telemetry.limits import POWER_CAP, boost_share
from ..telemetry.vitals import is_lowered
from ..units import number_text
from .condition import is_shared
from .evidence import Evidence
from .findings import FAIL, VERDICTS, WARN, Gap, Said, Symptom
from .measures import TRANSFERS, measure_of, model_key

#: By `model_key`, then by measure.
Speeds = Mapping[str, Mapping[str, float]]

AGAINST_REFERENCE = "speed against the reference"
#: Each pair is the share below which a speed warns, and the share below which it fails.
_OF_LIMIT = {"fp32": (0.8, 0.5), "memory read": (0.7, 0.45), "memory write": (0.55, 0.33)}
#: A slow link on the way holds both directions back. One alone is often held back by the host's memory.
_FASTER_WAY, _SLOWER_WAY = (0.5, 0.0), (0.25, 0.0)
#: Cards of one model differ by 2% at a fixed clock, and by more where each finds its own.
_FIXED_CLOCK, _OWN_CLOCK = (0.93, 0.7), (0.85, 0.6)
#: Transfers depend on the host as much as on the card, and a software device on all else that the host does.
_TRANSFER, _SOFTWARE = (0.6, 0.0), (0.6, 0.25)
#: Vulkan and CUDA run the same kernel, and on a sound card come within a percent of each other.
_OF_OTHER_API = 0.7
_SLOW_CLOCK = 0.9


class _Shortfall(NamedTuple):
    verdict: str
    share: float
    measure: str
    expected: str


def of_speeds(
    seen: Evidence, everyone: Sequence[Evidence], baseline: Speeds | None, references: Speeds
) -> Iterator[Said]:
    model = model_key(seen.card.model)
    if not seen.speeds:
        yield Gap("speed", "no case gave a score")
        return
    yield from _finding(seen, "speed against the limit", list(_below_limits(seen)))
    yield from _on_one_api(seen)
    yardsticks = {
        "speed against its twins": _of_twins(seen, everyone),
        "speed against the baseline": (baseline or {}).get(model, {}),
        AGAINST_REFERENCE: references.get(model, {}),
    }
    for check, expected in yardsticks.items():
        yield from _finding(seen, check, list(_below(seen, expected)))
    limited = [name for name, score in seen.speeds.items() if score.limit]
    yield from _uncompared(seen, _OF_LIMIT, limited, "limit", "the device does not report its limits")
    own, known = seen.speeds.keys() - set(TRANSFERS), references.get(model, {})
    reason = "it has no such score" if known else "this model has none; --save-reference adds it"
    yield from _uncompared(seen, own, known, "reference", reason)
    if baseline is None:
        return
    if seen.speeds.keys() & baseline.get(model, {}).keys():
        yield from _uncompared(seen, seen.speeds, baseline[model], "baseline", "it has no such score")
    else:
        wanted, cause = "its model in the baseline", "the baseline is of other cards or other cases"
        measured = f"nothing to compare {seen.card.model} with"
        yield Symptom(WARN, "baseline", measured, wanted, cause, "give a check or a formal run of this model")


def _uncompared(seen: Evidence, wanted: Collection[str], known: Collection[str], what: str, why: str) -> Iterator[Gap]:
    if lacking := [name for name in seen.speeds if name in wanted and name not in known]:
        yield Gap(f"{', '.join(lacking) if known else 'speed'} against the {what}", why)


def _on_one_api(seen: Evidence) -> Iterator[Symptom]:
    """Every other rule sees only the better API's figure."""
    shares = {
        score: score.score / best.score
        for score in seen.scores
        if (best := seen.speeds.get(measure_of(score))) and best.api != score.api and score.key.name not in TRANSFERS
    }
    if (slow := min(shares, key=shares.__getitem__, default=None)) and shares[slow] < _OF_OTHER_API:
        best = seen.speeds[name := measure_of(slow)]
        measured = f"{name} {slow.score_text}, {_percent(shares[slow])}"
        expected = f"at least {_OF_OTHER_API:.0%} of {number_text(best.score)}, as through {APIS[best.api]}"
        cause, advice = "that API's driver, or a card that is slow only at times", f"check with --gpu-api {slow.api}"
        yield Symptom(WARN, f"speed through {APIS[slow.api]}", measured, expected, cause, advice)


def _of_twins(seen: Evidence, everyone: Sequence[Evidence]) -> dict[str, float]:
    """What at least half of the others reach. A software device is nothing but its driver."""

    def is_twin(other: Evidence) -> bool:
        is_alike = other.card.model == seen.card.model and (
            not seen.card.software or other.card.driver == seen.card.driver
        )
        return is_alike and (other.host, other.card.hardware) != (seen.host, seen.card.hardware)

    twins = list(filter(is_twin, everyone))
    theirs = {name: [twin.speeds[name].score for twin in twins if name in twin.speeds] for name in seen.speeds}
    return {name: statistics.median_high(values) for name, values in theirs.items() if values}


def _has_own_clock(seen: Evidence, score: ScoreRecord) -> bool:
    vitals = seen.before
    is_capped = score.telemetry and POWER_CAP in score.telemetry.throttled
    return vitals.boosts_freely or bool(is_capped and not is_lowered(vitals.power_limit, vitals.default_power_limit))


def _below_limits(seen: Evidence) -> Iterator[_Shortfall]:
    for name, score in seen.speeds.items():
        if (limit := score.limit) and name in _OF_LIMIT:
            is_excused = name == "fp32" and score.telemetry and _has_own_clock(seen, score)
            reach = boost_share(score.telemetry.core_mhz, seen.before.top_mhz) if is_excused and score.telemetry else 1
            yield from _judged(name, score, limit.value, _OF_LIMIT[name], reach)
    if link := seen.loaded_link:
        ways = sorted(seen.speeds.keys() & set(TRANSFERS), key=lambda name: (-seen.speeds[name].score, name))
        for name, bounds in zip(ways, (_FASTER_WAY, _SLOWER_WAY), strict=False):
            yield from _judged(name, seen.speeds[name], link.gigabytes, bounds)


def _below(seen: Evidence, expected: Mapping[str, float]) -> Iterator[_Shortfall]:
    for name, score in seen.speeds.items():
        if name in expected:
            # A card without sensors may be of either kind.
            bounds = _OWN_CLOCK if _has_own_clock(seen, score) or not seen.before.source else _FIXED_CLOCK
            bounds = _SOFTWARE if seen.card.software else _TRANSFER if name in TRANSFERS else bounds
            reach = 1 - (score.others_cpu or 0) if seen.card.software else 1
            yield from _judged(name, score, expected[name], bounds, reach)


def _judged(
    name: str, score: ScoreRecord, whole: float, bounds: tuple[float, float], reach: float = 1
) -> Iterator[_Shortfall]:
    """`reach` is the share of `whole` that a sound device could have had."""
    warns, fails = (reach * bound for bound in bounds)
    if (share := score.score / whole) < warns:
        expected = f"at least {warns:.0%} of {number_text(whole)}"
        yield _Shortfall(FAIL if share < fails else WARN, share, name, expected)


def _finding(seen: Evidence, check: str, short: list[_Shortfall]) -> Iterator[Symptom]:
    """One for all the speeds, since a slow card is slow at most of them."""
    if not short:
        return
    first, *others = sorted(short, key=lambda each: (-VERDICTS.index(each.verdict), each.share))
    score = seen.speeds[first.measure]
    measured = f"{first.measure} {score.score_text}, {_percent(first.share)}"
    if others:
        measured += f" (also {', '.join(f'{each.measure} {_percent(each.share)}' for each in others)})"
    # What another program took says nothing against the card.
    verdict = WARN if is_shared(seen) else first.verdict
    yield Symptom(verdict, check, measured, first.expected, *_diagnosis(seen, first.measure))


def _percent(share: float) -> str:
    """Rounded down, so that it never reads as the bound that it missed."""
    return f"{math.floor(100 * share + 1e-9)}%"


def _diagnosis(seen: Evidence, measure: str) -> tuple[str, str]:
    sensed, vitals = seen.speeds[measure].telemetry, seen.before
    if is_shared(seen):
        return "the other program on the card", "stop it, and check again"
    if seen.card.software:
        return "other load on the host, or a slower processor", "check again on a quiet host"
    if measure in TRANSFERS:
        return "a slow link here or on the way, or memory on another processor", "run it on the card's own NUMA node"
    if is_lowered(vitals.power_limit, vitals.default_power_limit):
        return "the lowered power limit", "raise it, and check again"
    if sensed and sensed.core_mhz and vitals.top_mhz and sensed.core_mhz < _SLOW_CLOCK * vitals.top_mhz:
        clock = f"the clock, at {sensed.core_mhz:,.0f} of {vitals.top_mhz:,.0f} MHz"
        return clock, "check its cooling, its power and any clock setting"
    cause = "a slow memory clock, " * measure.startswith("memory") + "a program that cannot be seen from here"
    return f"{cause}, or another driver", "restart the machine, and compare its driver and VBIOS with a sound card's"
