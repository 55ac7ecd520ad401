"""The `mangekyo` command: the shipped suite, from any folder, with pytest's arguments."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

# The rest is imported where it is used: pytest alone would double the time that a listing takes.
from .errors import MangekyoError
from .history import commands

_PACKAGE = Path(__file__).parent
_USAGE = """\
usage: mangekyo [pytest arguments]   run the shipped gates and workloads
       mangekyo report [--html FILE] charts of the saved runs; also --md FILE and --csv FILE
       mangekyo verdict A B          say which scores of saved run B are faster or slower than in A
       mangekyo ptx [SPEC]           check and time PTX instructions on a CUDA device; see its --help
       mangekyo --list-gpus          list the Vulkan devices
       mangekyo --version

  mangekyo                           the quick tier on the best device, in seconds
  mangekyo --gpu all -m formal       qualify every device and save the scores in .benchmarks/
  mangekyo -m formal -k stream       one workload
  mangekyo -m "formal and cpu"       the CPU, its memory and its drive; needs no Vulkan
  mangekyo -m "formal and inference" transformer kernels, caches and speculative decoding
  mangekyo -m formal -k nbody --gpu-set bodies=32K --gpu-time 3
                                     a preview at another size and length
  mangekyo -m formal --gpu all --dist each --tx ssh=HOST --tx ssh=OTHER
                                     qualify each host's devices, in one history

  --gpu WHICH            all, hardware, software, an index, part of a name, or a comma list
  --gpu-translated       allow MoltenVK and Dozen
  --gpu-set KEY=VALUE    override a workload's parameter
  --gpu-time SECONDS     run each score for this long; inf, until its window is closed
  --gpu-frames N         time exactly N frames
  --gpu-timeout SECONDS  fail a case whose dispatch takes longer
  --gpu-artifacts DIR    where pictures and captures go
  --gpu-window           show the rendered workloads in a window; --gpu-vsync lets the display pace it
  --gpu-flights N        keep 1 to 16 frames in flight
  --gpu-capture SECONDS  capture a frame with RenderDoc at that time; F12 in place of SECONDS, on that key
  --gpu-capture-failed   capture the job of each failing case
  --gpu-validate         turn on the Khronos validation layer
  --gpu-strict           fail the run if a score needs review
  --gpu-regression 3%    fail a case that is slower than its saved score by more than this
  --gpu-cooldown SECONDS wait between workloads, or until the temperature settles
  --gpu-features A+B     tags to store in every score
  --gpu-results FILE     use this results.json, in place of the one shared with Mangekyo
  --gpu-no-results       append nothing to it

Each score is appended to results.json. These commands work on that file, and run nothing:
  --results              list the records
  --compare [ID ID]      rank the records that measure the same thing, or set two side by side
  --results-delete ID    remove a record
  --results-clear        remove them all, keeping a backup
  --results-export FILE.csv
  --results-import FILE  turn a results.json into pytest-benchmark runs in .benchmarks/
  --cpu-membw-reread FILE
                         derive the cache levels of its saved CPU sweeps again

`pytest --help` lists the rest, and `pytest-benchmark compare` lines saved runs up."""


def _list_gpus() -> int:
    from .device.discovery import discover
    from .device.selection import listing

    try:
        print("\n".join(listing(discover())))
    except MangekyoError as problem:
        print(f"mangekyo: {problem}", file=sys.stderr)
        return 1
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if given and given[0] in ("report", "verdict"):
        from .report.commands import run

        return run(given[0], given[1:])
    if given[:1] == ["ptx"]:
        from .ptx import command

        return command.run(given[1:])
    if {"-h", "--help"} & set(given):
        print(_USAGE)
        return 0
    if "--version" in given:
        from importlib.metadata import version

        print(f"mangekyo {version('pytest-mangekyo')}")
        return 0
    if "--list-gpus" in given:
        return _list_gpus()
    if any(argument.startswith("--cpu-membw-reread") for argument in given):
        from .cpu import reread

        return reread.run(given)
    return commands.run(given) if commands.is_asked_for(given) else _run_suite(given)


def _run_suite(given: list[str]) -> int:
    import pytest

    from .plugin.results import COMMAND
    from .plugin.suite import GATES

    # The folder's own pytest settings and conftest belong to another project.
    own = ["-c", str(_PACKAGE / "suite.ini"), f"--rootdir={Path.cwd()}", "--noconftest", str(GATES)]
    if any(argument.partition("=")[0] == "--tx" for argument in given):
        # Other hosts get these arguments too, and have neither our paths nor suite.ini.
        own = [f"--config-file={os.devnull}", "--rootdir=.", "--noconftest", "-ra", "-oxfail_strict=true"]
        own += ["-ppytest_mangekyo.plugin.suite"]
    return pytest.main([*own, *given], plugins=[ModuleType(COMMAND)])
