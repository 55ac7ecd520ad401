"""Says which card a score or a case is of: one piece of hardware on one host, through whichever API."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ..backend import APIS, ROUTES, USUAL_API
from ..history.runs import Run
from ..measure.record import UNDATED, ScoreRecord
from .hosts import HostNames

#: What `device/cards.py` puts after a card's id. A translator is part of it only if the card's own id lacks it.
_API = re.compile(f"(.+?)(?:-({'|'.join(ROUTES)}))?-({'|'.join(api for api in APIS if api != USUAL_API)})")
_TRANSLATOR = re.compile(r"(.+)-(zink|d3d12|dozen|moltenvk|kosmickrisp)")
#: Only a score says what kind its device is, and a gate or a check gives just the id.
_SOFTWARE = re.compile("llvmpipe|softpipe|swiftshader|microsoft-basic-render")


@dataclass(eq=False)
class Card:
    host: str
    #: Blank for what a host ran without a device.
    id: str
    chip: str
    name: str = ""
    kind: str = ""
    #: Its name, with what tells it from others of that name on its host.
    label: str = ""
    colour: int = 0
    #: When each of its runs was saved.
    moments: set[datetime] = field(default_factory=set)
    devices: set["CardDevice"] = field(default_factory=set)

    @property
    def title(self) -> str:
        return f"{self.label}{' on' * bool(self.id)} {self.host}" if self.host else self.label

    @property
    def is_hardware(self) -> bool:
        return self.kind not in ("software", "cpu") if self.kind else bool(self.id and not _SOFTWARE.search(self.id))

    @property
    def last_run(self) -> datetime:
        return max(self.moments, default=UNDATED)


class CardDevice(NamedTuple):
    card: Card
    id: str
    #: For people, with its route or translator.
    api: str

    @property
    def title(self) -> str:
        return f"{self.card.title}, {self.api}" if len(self.card.devices) > 1 and self.api else self.card.title

    @property
    def order(self) -> tuple[object, ...]:
        return self.card.host, self.card.id, self.card.chip, not self.api.startswith(APIS[USUAL_API]), self.api


class Cards:
    def __init__(self, runs: Sequence[Run], scores: Sequence[ScoreRecord]) -> None:
        self.hosts = HostNames(runs, scores)
        self._cards: dict[tuple[str, str, str], Card] = {}
        self._devices: dict[tuple[str, str, str, str], CardDevice] = {}
        self._ids = {score.key.device for score in scores}
        #: By host and card's id: each chip that it has had, and since when.
        self._chips: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
        self._parts: dict[str, tuple[str, str]] = {}
        for score in (each for each in scores if each.chip):
            chips = self._chips[self.hosts.of_score(score), self._split(score.key.device)[0]]
            if not chips or chips[-1][1] != score.chip:
                chips.append((score.moment, score.chip or ""))

    def of_score(self, score: ScoreRecord) -> CardDevice:
        # The PTX timer's device has its card's plain id.
        api = "CPU" if score.device_kind == "cpu" else APIS.get(score.api, "") * (score.api != USUAL_API)
        device = self.device(self.hosts.of_score(score), score.key.device, score.moment, api, score.chip or "")
        if not (score.from_results_json and device.card.name):
            device.card.name, device.card.kind = score.device_name, score.device_kind or device.card.kind
        return device

    def device(self, host: str, name: str, moment: datetime, api: str = "", chip: str = "") -> CardDevice:
        """Notes that it ran."""
        card_id, own_api = self._split(name)
        chip = chip or self.chip_at(host, card_id, moment)
        if not (device := self._devices.get(key := (host, name, chip, own_api or api))):
            card = self._cards.setdefault((host, card_id, chip), Card(host, card_id, chip))
            usual = "CPU" if card.kind == "cpu" else APIS[USUAL_API] * bool(name)
            device = self._devices[key] = CardDevice(card, name, own_api or api or usual)
            card.devices.add(device)
        device.card.moments.add(moment)
        return device

    def chip_at(self, host: str, card_id: str, moment: datetime) -> str:
        """Cases, and the first release's scores, name no chip: theirs is that of the time."""
        if not (chips := self._chips.get((host, card_id))):
            return ""
        return next((each for since, each in reversed(chips) if since <= moment), chips[0][1])

    def labelled(self) -> list[Card]:
        """All that have been met, by host. Call it once all have."""
        cards = [card for _, card in sorted(self._cards.items())]
        names = {card.id: card.name for card in cards if card.name}
        for card in cards:
            card.name = card.name or names.get(card.id) or card.id or "The host"
        namesakes = Counter((card.host, card.name) for card in cards)
        ids = Counter((card.host, card.id) for card in cards)
        chips = Counter(name for name, _ in {(card.name, card.chip) for card in cards if card.chip})
        # Those with the longest histories share the most charts, and get the colours that differ the most.
        for colour, card in enumerate(sorted(cards, key=lambda each: -len(each.moments))):
            has_twin = namesakes[card.host, card.name] > ids[card.host, card.id]
            marks = (card.id * has_twin, f"chip {card.chip}" * bool(card.chip and chips[card.name] > 1))
            card.label, card.colour = card.name + "".join(f" [{mark}]" for mark in marks if mark), colour
        return cards

    def _split(self, name: str) -> tuple[str, str]:
        """The card's id, and the API if the device's id names one."""
        if name not in self._parts:
            self._parts[name] = name, ""
            if found := _API.fullmatch(name):
                card, route = found[1], ROUTES.get(found[2], "")
                if card not in self._ids and (translated := _TRANSLATOR.fullmatch(card)):
                    card, route = translated.groups()
                self._parts[name] = card, APIS[found[3]] + f" on {route}" * bool(route)
        return self._parts[name]
