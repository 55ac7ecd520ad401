"""What the card's own sensors say of its link, its errors, its clocks and its company."""

import operator
from collections.abc import Iterator

from ..measure.record import Sensed
from ..telemetry.limits import POWER_CAP, THROTTLED_FROM
from ..telemetry.probe import BUSY_FROM
from ..telemetry.sample import PcieLink
from ..telemetry.vitals import CORRECTED, REMAPPED, REPLAYS, UNCORRECTED, Vitals, is_lowered
from .evidence import Evidence
from .findings import FAIL, WARN, Gap, Said, Symptom
from .measures import BURN

COMPANY = "other processes"
#: A link with no more than this share of what it should carry is broken, and a slot with so little is the wrong one.
_CRIPPLED = 0.25
_RESEAT = "reseat the card, leave out any riser, and look at the slot's settings in the firmware"
_REPLACE = "reset the card, and have it replaced if this comes back"
#: For each counter: how far it may rise in one check, the verdict beyond that, the cause and the advice.
_COUNTERS = {
    UNCORRECTED: (0, FAIL, "failing memory", _REPLACE),
    CORRECTED: (0, WARN, "weak memory", _REPLACE),
    REMAPPED: (0, WARN, "failing memory", _REPLACE),
    # A sound link repeats a packet now and then, as when it changes speed.
    REPLAYS: (50, WARN, "a poor contact, riser or cable", _RESEAT),
}
_SUPPLY = "check the power cables, the supply and the cooling"
_THROTTLES = {
    "heat": (WARN, "too little cooling", "clean the cooler, and check its fans and the air flow"),
    "a hardware slowdown": (FAIL, "overheating or a failing power supply", _SUPPLY),
    "the power brake": (FAIL, "the power supply signals an overload", _SUPPLY),
    "a clock setting": (WARN, "someone locked the clocks", "`nvidia-smi -rgc` and `nvidia-smi -rac`"),
    "sync boost": (WARN, "a slower card in its group", "check the other cards"),
}
#: Sound cards report these too, so each counts only if the clock was below this share of the top. Some ship with a
#: clock setting a little under it, and a hardware slowdown also shows for a moment whenever the clock changes.
_SETTINGS, _SLOWDOWN, _SLOWED = ("a clock setting", "sync boost"), "a hardware slowdown", 0.85
#: The burn has samples enough that a far smaller share of them means something.
_THROTTLED_IN_BURN = 0.05
_FULL_POWER = 0.9


def is_shared(seen: Evidence) -> bool:
    return bool(seen.rivals) or (seen.before.busy or 0) >= BUSY_FROM


def of_sensors(seen: Evidence) -> Iterator[Said]:
    before = seen.before
    if seen.card.software:
        yield Gap("errors, clocks and power", "a software device has no sensors")
        return
    is_mute = before.source == "NVML" and not (before.top_mhz or before.power_limit or before.counters)
    if problem := before.problem or "NVML gives no reading" * (is_mute and seen.card.kind == "discrete"):
        advice = "see whether `nvidia-smi` works; a container needs the driver's utility libraries"
        yield Symptom(WARN, "sensors", problem, "readings", "a broken or partial driver", advice)
    elif _fell_silent(seen):
        cause, advice = "the card or its driver is failing", "look for a reset or an Xid in `dmesg`"
        yield Symptom(WARN, "sensors", "they stopped answering during the check", "readings", cause, advice)
    if before.uses_pcie:
        yield from _link(seen)
    if not before.source:
        yield Gap("errors, clocks, power and other programs", "nothing here reads this card's sensors")
        return
    yield from _company(seen)
    yield from _errors(before, seen.after or Vitals())
    yield from _power(seen)
    yield from _throttles(seen)


def _fell_silent(seen: Evidence) -> bool:
    before, after = seen.before, seen.after or seen.before
    answered = {bool(each.core_mhz or each.celsius) for each in seen.sensed}
    has_lost = before.counters.keys() - after.counters.keys() or (before.power_limit and not after.power_limit)
    return bool(has_lost) or len(answered) > 1


def _link(seen: Evidence) -> Iterator[Said]:
    vitals, link = seen.before, seen.link
    if not link or not vitals.card_link:
        yield Gap("the link's width and speed", "the card does not report them")
        return
    card = PcieLink(*vitals.card_link)
    # A virtual machine's slot is made up, and may claim less than the link is seen to do.
    ends = [end for end in (vitals.slot_link, vitals.shared_link) if end and all(map(operator.ge, end, link))]
    most = PcieLink(*map(min, card, card, *ends))
    if not seen.loaded_link and link.generation < most.generation:
        yield Gap("the link's speed", "it could be read only while the card was idle")
        link = PcieLink(most.generation, link.lanes)
    if (share := link.gigabytes / most.gigabytes) < 1:
        cause = "a poor contact or a riser" + ("" if ends else ", or a slot with fewer lanes")
        measured = f"{link}, {share:.0%} of the bandwidth"
        yield Symptom(FAIL if share <= _CRIPPLED else WARN, "link", measured, str(most), cause, _RESEAT)
    elif link.gigabytes <= _CRIPPLED * card.gigabytes:
        cause = "the slot can do no more"
        yield Symptom(WARN, "link", str(link), f"{card}, as the card can do", cause, "move it to a faster slot")


def _company(seen: Evidence) -> Iterator[Said]:
    if is_shared(seen):
        measured = ", ".join(seen.rivals) + " on the card" if seen.rivals else f"{seen.before.busy:.0%} busy beforehand"
        cause = "another program computes on it, here or in another container"
        yield Symptom(WARN, COMPANY, measured, "none", cause, "stop it, and check again")
    elif seen.before.rivals is None:
        later = "" if seen.before.busy is None else " that start during the check"
        yield Gap(f"other programs{later}", "the driver does not list them")


def _errors(before: Vitals, after: Vitals) -> Iterator[Said]:
    for name, (allowed, verdict, cause, advice) in _COUNTERS.items():
        if name not in before.counters:
            if name != REPLAYS or before.uses_pcie:
                is_off = before.ecc_off and name in (CORRECTED, UNCORRECTED)
                yield Gap(name, "ECC is off" if is_off else "the card does not report them")
        elif name not in after.counters:
            yield Gap(f"new {name}", "they could not be read at the end")
        elif (rise := after.counters[name] - before.counters[name]) < 0:
            yield Gap(f"new {name}", "the count was reset meanwhile")
        elif rise > allowed:
            expected = f"at most {allowed}" if allowed else "none"
            yield Symptom(verdict, name, f"{rise:,} during the check", expected, cause, advice)
    if earlier := before.counters.get(UNCORRECTED):
        yield Symptom(WARN, UNCORRECTED, f"{earlier:,} before the check", "none", "failing memory", _REPLACE)
    if before.remap_failed or after.remap_failed:
        cause = "the memory has run out of spare rows"
        yield Symptom(FAIL, REMAPPED, "a bad row could not be remapped", "no bad row", cause, "have the card replaced")
    elif before.remap_pending or after.remap_pending:
        yield Symptom(WARN, REMAPPED, "bad memory is still in use", "none", "it awaits a reset", "reset the card")


def _power(seen: Evidence) -> Iterator[Said]:
    limits = (vitals.power_limit for vitals in (seen.before, seen.after) if vitals and vitals.power_limit)
    limit, default = min(limits, default=None), seen.before.default_power_limit
    if not limit or not default:
        yield Gap("the power limit", "the card does not report it")
        return
    if is_lowered(limit, default):
        advice = f"`nvidia-smi -pl {default:.0f}`" if seen.before.source == "NVML" else "raise power1_cap in sysfs"
        yield Symptom(WARN, "power limit", f"{limit:,.0f} W", f"{default:,.0f} W", "someone lowered it", advice)
    for score in seen.scores:
        watts = score.telemetry and score.key.name == BURN and score.telemetry.watts
        if watts and watts < _FULL_POWER * limit:
            yield Gap("the card at its power limit", f"the burn drew only {watts:,.0f} of {limit:,.0f} W")


def _throttles(seen: Evidence) -> Iterator[Said]:
    if not seen.before.tells_throttling:
        yield Gap("throttling", "the card does not report it")
    elif not any(each.core_mhz for each in seen.sensed):
        yield Gap("throttling", "the sensors gave nothing while the card worked")
    top, fastest = seen.before.top_mhz, max((each.core_mhz or 0 for each in seen.sensed), default=0)
    episodes: dict[str, list[Sensed]] = {}
    for score in seen.scores:
        if sensed := score.telemetry:
            is_burn = score.key.name == BURN
            for throttle, share in sensed.throttled.items():
                clock = fastest if throttle in _SETTINGS else sensed.core_mhz
                needs_slow_clock = throttle in _SETTINGS or (throttle == _SLOWDOWN and not is_burn)
                is_harmless = needs_slow_clock and top and clock and clock >= _SLOWED * top
                # Every card is made to run into its power cap, and a lowered one is a finding of its own.
                if share >= (_THROTTLED_IN_BURN if is_burn else THROTTLED_FROM) and throttle != POWER_CAP:
                    episodes.setdefault(throttle, []).extend([] if is_harmless else [sensed])
    for throttle, found in sorted(episodes.items()):
        if worst := max(found, key=lambda each: each.throttled[throttle], default=None):
            verdict, cause, advice = _THROTTLES[throttle]
            measured = f"by {throttle} for {worst.throttled[throttle]:.0%} of a case"
            measured += f", at {worst.core_mhz:,.0f} of {top:,.0f} MHz" if top and worst.core_mhz else ""
            measured += f", {worst.celsius:.0f} C" if worst.celsius else ""
            yield Symptom(verdict, "throttling", measured, "none", cause, advice)
