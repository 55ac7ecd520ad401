"""The `mangekyo` command: the shipped suite from any folder, by pytest's arguments or gpu_benchmark's flags."""

import sys
from collections.abc import Sequence

# The rest is imported where it is used: pytest alone would double the time that a listing takes.
from .errors import GpuError, MangekyoError
from .legacy.results import commands
from .terminal import show, warn
from .text import paragraph

#: A script's wrapper may add these to every call, and they mean nothing to one that only works on saved results.
_STANDING = ("--yes", "--renderdoc", "--no-renderdoc", "--allow-translated-api")
_HELP = ("-h", "--help")
_COMMANDS = ("check", "inspect", "report", "verdict", "ptx")


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return _dispatch(given)
    except KeyboardInterrupt:
        return 130


def _dispatch(given: list[str]) -> int:
    if len(given) == 2 and given[0] in _HELP and given[1] in _COMMANDS:
        given = given[::-1]
    if given and given[0] in ("report", "verdict"):
        from .legacy.results.history import WithResultsJson
        from .legacy.sweeps import SweepLayout
        from .report.commands import run

        return run(given[0], given[1:], WithResultsJson(), SweepLayout())
    if given[:1] == ["check"]:
        from .legacy.command import launch, pipes
        from .plugin.check.command import run as check

        with pipes.tolerated():
            return check(given[1:], launch.run_pytest)
    if given[:1] == ["inspect"]:
        from .plugin.inspect.command import run as inspect

        return inspect(given[1:])
    if given[:1] == ["ptx"]:
        from .instruments.ptx import command

        return command.run(given[1:])
    if not given and sys.stdin.isatty() and sys.stdout.isatty():
        from .legacy.command.machine import Probe
        from .legacy.command.menu import Menu

        return Menu(main, Probe()).offer()
    if not given or set(_HELP) & set(given):
        return _help([argument for argument in given if argument not in _HELP])
    if "--version" in given:
        from importlib.metadata import version

        show([f"mangekyo {version('pytest-mangekyo')}"])
        return 0
    if {"--list-gpus", "--list"} & set(given):
        return _list_gpus()
    query = [argument for argument in given if argument not in _STANDING]
    if any(argument.startswith("--cpu-membw-reread") for argument in query):
        from .legacy import reread

        return reread.run(query)
    if commands.is_asked_for(query):
        return commands.run(query)
    from .legacy.command import pipes

    with pipes.tolerated():
        return _run(given)


def _help(others: list[str]) -> int:
    from .legacy.command.usage import PAGES, usage

    if len(others) == 1 and not others[0].startswith("-") and others[0] not in PAGES:
        warn(f"there is no help on {others[0]}. The pages are {', '.join((*_COMMANDS, *PAGES))}")
        return 2
    show(usage(others))
    return 0


def _list_gpus() -> int:
    from .backend import APIS, USUAL_API
    from .device import absence
    from .device.discovery import discover_on
    from .device.selection import card_listing
    from .legacy.command.lines import of_devices

    found = discover_on(APIS)
    show([*map(paragraph, card_listing(found.devices)), *(() if sys.stdout.isatty() else of_devices(found.devices))])
    for api, problem in found.problems.items():
        if api == USUAL_API:
            warn(str(problem))
        elif sys.stdout.isatty() or isinstance(problem, GpuError):
            warn(f"no {APIS[api]}: {problem}")
    for cause in absence.explained([device for device in found.devices if device.api == USUAL_API]):
        warn(cause)
    return int(USUAL_API in found.problems)


def _run(given: list[str]) -> int:
    from .legacy.command import launch, pipes, request, translate
    from .legacy.command.machine import Probe
    from .legacy.command.suites import Suite
    from .legacy.command.sweep_tables import SweepSummary

    try:
        asked = request.read(given)
        if not asked.own:
            return launch.run_pytest(asked.rest, plugins=[SweepSummary()])
        if translate.is_suite(asked):
            return Suite(asked, Probe()).run()
        plan = translate.translate(asked, Probe())
        status = launch.follow(plan, asked.rest)
    except BrokenPipeError:
        return pipes.NO_READER
    except MangekyoError as problem:
        for line in str(problem).splitlines():
            warn(line)
        return launch.BAD_REQUEST if isinstance(problem, request.BadRequest) else launch.FAILED
    return max([status, *(launch.FAILED for then in plan.afterwards if main(then))])
