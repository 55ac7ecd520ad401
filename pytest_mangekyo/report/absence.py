"""Finds the cards that were not there when their host last looked."""

from collections.abc import Iterable, Iterator

from ..history.runs import Run
from ..history.values import items, mapping, moment_text, text
from .cards import Card, Cards


def absences(runs: Iterable[Run], known: Cards, cards: Iterable[Card]) -> dict[Card, str]:
    """With what shows it."""
    newest = {host or known.hosts.of_run(run): (run, host) for run in runs for host in set(_hosts_in(run))}
    found = {}
    # A software device or a CPU cannot drop off the bus, and a pair is two cards that have their own lines.
    for card in (each for each in cards if each.is_hardware and "+" not in each.id and each.host in newest):
        run, host = newest[card.host]
        listed, when = run.listed.get(host), moment_text(run.moment)
        if run.moment <= card.last_run:
            continue
        if listed is None:
            found[card] = f"that run is of {when}; the card or the host is gone, or --gpu did not select it"
        elif card.id not in listed or known.chip_at(card.host, card.id, run.moment) != card.chip:
            found[card] = f"on {when} no driver listed it"
    return found


def _hosts_in(run: Run) -> Iterator[str]:
    """Those on which it looked for a GPU. A results.json has a run for each score, so it cannot tell."""
    yield from run.listed
    yield from (case.host for case in run.outcomes if case.device or case.is_of_lost_host)
    for score in run.scores:
        if score.key.device and score.device_kind != "cpu" and not score.from_results_json:
            yield score.key.host
    if run.check:
        yield from (text(mapping(card).get("host")) for card in items(run.check.get("cards")))
        yield from filter(None, (text(mapping(each).get("host")) for each in items(run.check.get("findings"))))
