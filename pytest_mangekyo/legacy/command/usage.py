"""`mangekyo --help`: what most people want first, then the flags by what they are for."""

import textwrap
from collections.abc import Iterator, Sequence

from . import flags
from .catalogue import WORKLOADS
from .flags import Flag

_WIDTH, _NAME_WIDTH = 110, 28
_OPENING = """\
usage: mangekyo                      a menu, in a terminal
       mangekyo check                whether each card is there, sound and fast enough; see its --help
       mangekyo FLAGS                a workload, a suite or a gate, by gpu_benchmark's flags
       mangekyo PYTEST-ARGUMENTS     any of the shipped cases
       mangekyo inspect PATH...      what a shader declares and a test for it, or which of a folder's can be run
       mangekyo report               charts of the saved runs, as --html, --md or --csv FILE
       mangekyo verdict A B          which scores of saved run B are faster or slower than in A
       mangekyo ptx [SPEC]           check and time PTX instructions on a CUDA device; see its --help
       mangekyo --list-gpus | --version

  mangekyo -m quick                               check every workload and gate at a small size
  mangekyo --gpu all -m formal                    run all of it on every device, and save the scores
  mangekyo --workload gpu_burn --iter 64          one formal score
  mangekyo --bodies 32K --time 3                  a preview at another size and length
  mangekyo --complete-suite                       gpu_benchmark's matrix; --fill-missing resumes it
  mangekyo -m "formal and inference"              transformer kernels, caches and speculative decoding
  mangekyo -m formal --gpu all --dist each --tx ssh=HOST --tx ssh=OTHER
                                                  each host's devices, in one history

Devices:
  --gpu WHICH                 an index, all, hardware, software, part of a name, or a comma list
  --allow-translated-api      allows MoltenVK and Dozen; also --gpu-translated"""
_CLOSING = """\
Results, which every score is appended to. These run nothing:
  --results                   lists the records of results.json
  --compare [ID ID]           ranks those that measure the same thing, or sets two side by side
  --results-delete ID         removes one
  --results-clear             removes all, keeping a backup
  --results-export FILE.csv
  --results-import FILE       turns a results.json into pytest-benchmark runs in .benchmarks/
  --cpu-membw-reread FILE     derives the cache levels of its saved CPU sweeps again

The plugin's options work in any run, and `pytest --help` lists them all:
  --gpu-set KEY=VALUE         overrides any parameter of a workload
  --gpu-validate              turns on the Khronos validation layer
  --gpu-strict                fails the run if a score needs review
  --gpu-regression 3%         fails a case that is slower than its saved score by more than this
  --gpu-results FILE          uses this results.json; --gpu-no-results appends to none
  --gpu-artifacts DIR         where pictures and captures go

Exit status with gpu_benchmark's flags: 1 a failure or no score, 2 bad arguments, 3 a thread could not be
pinned, 4 --fill-missing needs --yes, 130 Ctrl-C. With pytest's arguments alone it is pytest's."""


def _spelling(flag: Flag) -> str:
    return f"{flag.name} {flag.takes if flag.alone is None else f'[{flag.takes}]'}" if flag.takes else flag.name


def _section(title: str, table: Sequence[Flag]) -> Iterator[str]:
    yield from ("", title)
    yield from (f"  {_spelling(flag):<{_NAME_WIDTH - 1}} {flag.help}" for flag in table if flag.help)


def _wrapped(words: Sequence[str]) -> Iterator[str]:
    whole = ", ".join(word.replace(" ", "\0") for word in words)
    lines = textwrap.wrap(whole, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    return (line.replace("\0", " ") for line in lines)


def usage() -> Iterator[str]:
    yield _OPENING
    yield from _section("One workload. Any size or length but a formal one makes the score a preview:", flags.WORKLOAD)
    yield "The workloads:"
    yield from _wrapped([workload.name for workload in WORKLOADS])
    yield from _section("Frames. What is drawn goes to a window, or offscreen if there is no display:", flags.FRAMES)
    yield from _section("GPU memory:", flags.MEMORY)
    yield from _section("The CPU, which needs no Vulkan:", flags.CPU)
    yield from _section("Suites:", flags.SUITES)
    yield from ("", "Gates. Exit status: 0 passed, 1 a check failed, 2 no device or an error:")
    yield from _wrapped([_spelling(flag) for flag in flags.GATES])
    yield from ("", _CLOSING)
