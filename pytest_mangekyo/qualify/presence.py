"""Are all the cards there?"""

from collections.abc import Iterator

from ..backend import APIS
from ..telemetry.pci import BusCard
from ..text import counted
from .findings import FAIL, WARN, Gap, Said, Symptom
from .survey import ListedCard, Survey

_SEE_WHY = "see what `mangekyo --list-gpus`, `lspci` and `dmesg` show"
_INSTALL = "install the card's Vulkan driver, or for CUDA this package's `cuda` extra"


def of_host(stock: Survey, expected: int | None) -> Iterator[Said]:
    if stock.mismatch:
        measured = stock.mismatch.partition(". The devices are")[0]
        yield Symptom(FAIL, "presence", measured, "every card that --gpu names", "a missing card", _SEE_WHY)
    elif not stock.listed:
        cause = f"the driver or its loader: {stock.problem.partition(chr(10))[0].rstrip('.')}"
        yield Symptom(FAIL, "presence", "no device at all", "a GPU", cause, f"{_INSTALL}; {_SEE_WHY}")
    elif not stock.has_hardware and not stock.wants_software:
        measured = f"no hardware GPU, only software ({', '.join(stock.listed)})"
        cause = "there is no card, it has no driver, or this container was not given it"
        advice = f"{_INSTALL}; `--gpu software` checks the software device instead"
        yield Symptom(FAIL, "presence", measured, "a hardware GPU", cause, advice)
    elif not stock.cards:
        measured = f"none of {', '.join(stock.listed)} was selected"
        cause = "--gpu asks for another kind of device, or the driver translates Vulkan to another API"
        yield Symptom(FAIL, "presence", measured, "a device to check", cause, "change --gpu, or add --gpu-translated")
    for api, problem in stock.broken.items():
        if problem == stock.problem:
            continue
        cause, advice = "its driver, or the driver's installation", "install the driver again, and restart the machine"
        yield Symptom(WARN, APIS[api], problem.partition("\n")[0], "it to list its devices", cause, advice)
    # That there is no card has been said already.
    if expected is not None and stock.cards:
        yield from _against(expected, stock)
    if stock.left_out:
        yield Gap(", ".join(stock.left_out), "not selected by --gpu or MANGEKYO_GPU")
    if stock.bus_problem:
        yield Gap("cards that no driver lists", stock.bus_problem)
    if withheld := [card.address for card in stock.unlisted if card.is_withheld]:
        reason = "kept for another container, virtual machine or user"
        yield Gap(f"{counted(len(withheld), 'card')} on the PCI bus ({', '.join(withheld)})", reason)


def of_apis(card: ListedCard, stock: Survey) -> Iterator[Said]:
    own = {api for each in stock.cards if each.hardware == card.hardware for api in each.apis}
    for api in sorted({api for each in stock.cards if each.model == card.model for api in each.apis} - own):
        cause = "it failed to start, or is hidden by a variable such as CUDA_VISIBLE_DEVICES"
        measured = f"{APIS[api]} lists its twins, but not this card"
        yield Symptom(WARN, "presence", measured, "every card to be listed", cause, _SEE_WHY)
    if card.apis == ["cuda"]:
        yield Gap("Vulkan", "it was checked through CUDA alone")
    elif stock.without_cuda and card.driver.startswith("NVIDIA"):
        yield Gap("the peaks that only CUDA reaches", stock.without_cuda)


def _against(expected: int, stock: Survey) -> Iterator[Symptom]:
    real = {card.hardware: card.kind for card in stock.cards if not card.software}
    # A processor's own graphics must not stand in for a card that is missing.
    cards = [kind for kind in real.values() if kind != "integrated"]
    count = len(cards) or len(real) or len(stock.cards) * stock.wants_software
    measured = counted(count, "card") + ", beside integrated graphics" * (0 < len(cards) < len(real))
    wanted = f"{expected:,} (--expect)"
    if count < expected:
        cause = "a card has dropped off the bus, lacks power or was not given to this machine"
        yield Symptom(FAIL, "presence", measured, wanted, cause, f"{_SEE_WHY}, then reseat the card and its cables")
    elif count > expected:
        yield Symptom(WARN, "presence", measured, wanted, "this is another machine", "correct --expect")
    elif real and not cards:
        cause, advice = "the card has dropped off the bus", f"{_SEE_WHY}; leave --expect out if this host has no card"
        yield Symptom(WARN, "presence", "only integrated graphics", wanted, cause, advice)


def of_unlisted(card: BusCard, stock: Survey) -> Symptom:
    measured = f"on the PCI bus at {card.address}, but neither Vulkan nor CUDA lists it"
    if not card.driver:
        cause, advice = "no kernel driver took it", "see why in `dmesg`, then install the driver or reseat the card"
    else:
        cause = f"it failed to start under {card.driver}, is in MIG mode, or has no Vulkan driver"
        advice = "see why in `dmesg`; a container needs the driver's graphics libraries too"
    # Beside another maker's cards, it is most often a processor's own graphics, which nobody set up.
    is_foreign = stock.has_hardware and card.maker not in stock.listed_makers
    return Symptom(WARN if is_foreign else FAIL, "presence", measured, "every card to be listed", cause, advice)
