"""The `mangekyo` command: the shipped suite, from any folder, with pytest's arguments."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import pytest

from .device.discovery import discover
from .device.selection import listing
from .errors import MangekyoError

_PACKAGE = Path(__file__).parent
_USAGE = """\
usage: mangekyo [pytest arguments]   run the shipped gates and workloads
       mangekyo --list-gpus          list the Vulkan devices
       mangekyo --version

  mangekyo                           the quick tier on the best device, in seconds
  mangekyo --gpu all -m formal       qualify every device and save the scores in .benchmarks/
  mangekyo -m formal -k stream       one workload
  mangekyo -m formal -k nbody --gpu-set bodies=32K --gpu-time 3
                                     a preview at another size and length

  --gpu WHICH            all, hardware, software, an index, part of a name, or a comma list
  --gpu-translated       allow MoltenVK and Dozen
  --gpu-set KEY=VALUE    override a workload's parameter
  --gpu-time SECONDS     run each score for this long
  --gpu-frames N         time exactly N frames
  --gpu-timeout SECONDS  fail a case whose dispatch takes longer
  --gpu-artifacts DIR    where pictures go
  --gpu-validate         turn on the Khronos validation layer

`pytest --help` lists the rest, and `pytest-benchmark compare` lines saved runs up."""


def _list_gpus() -> int:
    try:
        print("\n".join(listing(discover())))
    except MangekyoError as problem:
        print(f"mangekyo: {problem}", file=sys.stderr)
        return 1
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if {"-h", "--help"} & set(given):
        print(_USAGE)
        return 0
    if "--version" in given:
        print(f"mangekyo {version('pytest-mangekyo')}")
        return 0
    if "--list-gpus" in given:
        return _list_gpus()
    # In a wheel the gates are inside the package; in a checkout they are beside it.
    gates = next(folder for folder in (_PACKAGE / "gates", _PACKAGE.parent / "gates") if folder.is_dir())
    # The folder's own pytest settings and conftest belong to another project.
    own = ["-c", str(_PACKAGE / "suite.ini"), f"--rootdir={Path.cwd()}", "--noconftest", str(gates)]
    return pytest.main([*own, *given])
