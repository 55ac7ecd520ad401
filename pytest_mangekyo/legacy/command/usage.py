"""`mangekyo --help`: one screen of what most people want, and a page for each kind of run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...text import folded, screen_width, table
from . import flags
from .catalogue import WORKLOADS
from .flags import FLAGS, Flag

_OPENING = """\
usage: mangekyo [COMMAND | FLAGS | PYTEST-ARGUMENTS]   with none, a menu
Tests and benchmarks GPUs, and keeps a score only if its output was checked.

  check         whether each card is there, sound and fast enough
  inspect PATH  what a shader declares, and a test for it
  report        a page of the saved runs
  verdict A B   which scores of saved run B are slower than in A
  ptx [SPEC]    checks and times PTX instructions on a CUDA device

  mangekyo --list-gpus                   the cards, and the APIs of each
  mangekyo -m quick                      every workload and gate, small
  mangekyo --gpu all -m formal           every score, on every card, saved
  mangekyo --gpu-api all -k nbody        one card's APIs side by side
  mangekyo --workload gpu_burn           one formal score
  mangekyo --complete-suite              gpu_benchmark's suite
  mangekyo --fill-missing                what is left of that suite
  mangekyo --results                     the scores so far

For more, `mangekyo COMMAND --help`, or `mangekyo --help PAGE` with one of:
  {pages}
`mangekyo --version` gives the version."""
_STATUS = (
    "Exit status: 1 a failure or no score, 2 bad arguments, 3 a thread could not be pinned, "
    "4 --fill-missing needs --yes, 130 Ctrl-C."
)


@dataclass(frozen=True)
class _Page:
    title: str
    flags: Sequence[Flag]
    closing: Sequence[str] = (_STATUS,)

    def lines(self) -> Iterator[str]:
        yield from folded(self.title, screen_width())
        if rows := [(_spelling(flag), flag.help) for flag in self.flags if flag.help]:
            yield from list(table(("", ""), rows, (), "  "))[1:]
        for text in self.closing:
            yield from folded(text, screen_width(), hanging="  ")


def _spelling(flag: Flag) -> str:
    return f"{flag.name} {flag.takes if flag.alone is None else f'[{flag.takes}]'}" if flag.takes else flag.name


_DEVICES = (
    Flag("--gpu", "an index, all, hardware, software, part of a name, or a comma list", "WHICH"),
    Flag("--gpu-api", "vulkan, opengl, webgpu, cuda, all, or a comma list", "API"),
    Flag("--allow-translated-api", "allows MoltenVK and Dozen; also --gpu-translated"),
    Flag("--list-gpus", "lists the cards, and runs nothing"),
)
_RESULTS = (
    Flag("--results", "lists the records, by device and host"),
    Flag("--compare", "ranks those that measure the same thing, or sets two side by side", "ID ID", alone=True),
    Flag("--results-delete", "removes one", "ID"),
    Flag("--results-clear", "removes all, keeping a backup"),
    Flag("--results-export", "writes them for a spreadsheet", "FILE.csv"),
    Flag("--results-import", "turns a results.json into pytest-benchmark runs in .benchmarks/", "FILE"),
    Flag("--cpu-membw-reread", "derives the cache levels of its saved CPU sweeps again", "FILE"),
    Flag("--gpu-results", "uses this results.json; --gpu-no-results appends to none", "FILE"),
)
_PYTEST = (
    Flag("-m", 'quick, formal, or such as "formal and inference"', "MARKERS"),
    Flag("-k", "the cases whose node ids have this in them", "NAME"),
    Flag("-v", "also names each case, contract and review by its id"),
    Flag("--gpu-set", "overrides any parameter of a workload, as a preview", "KEY=VALUE"),
    Flag("--gpu-time", "runs each score for this long, as a preview", "SECONDS"),
    Flag("--gpu-validate", "turns on the Khronos validation layer"),
    Flag("--gpu-strict", "fails the run if a score needs review"),
    Flag("--gpu-regression", "fails a case that is slower than its saved score by more, such as 3%", "PERCENT"),
    Flag("--gpu-artifacts", "where pictures and captures go", "DIR"),
)
_PAGES = {
    "devices": _Page(
        "Where it runs. Without these, on the best card, through Vulkan:",
        _DEVICES,
        ["For a fleet, with each host's devices in one history:", "  mangekyo -m formal --dist each --tx ssh=HOST ..."],
    ),
    "workloads": _Page(
        "One workload. Any size or length but a formal one makes the score a preview:",
        flags.WORKLOAD,
        [f"The workloads: {', '.join(workload.name for workload in WORKLOADS)}", _STATUS],
    ),
    "frames": _Page("What is drawn goes to a window, or offscreen if there is no display:", flags.FRAMES),
    "memory": _Page("GPU memory:", flags.MEMORY),
    "cpu": _Page("The CPU, which needs no Vulkan:", flags.CPU),
    "suites": _Page("gpu_benchmark's suites:", flags.SUITES),
    "gates": _Page(
        "A gate checks, and gives no score:",
        flags.GATES,
        [
            f"  {', '.join(map(_spelling, flags.GATES))}",
            "Exit status: 0 passed, 1 a check failed, 2 no device or an error.",
        ],
    ),
    "results": _Page("Every score is appended to results.json. These run nothing:", _RESULTS, ()),
    "pytest": _Page(
        "pytest's arguments choose among the shipped cases, and the plugin's options work in any run:",
        _PYTEST,
        ["`pytest --help` lists them all. With these alone, the exit status is pytest's."],
    ),
}
PAGES = (*_PAGES, "all")


def usage(given: Sequence[str] = ()) -> Iterator[str]:
    """The page that is named, or else those of the flags that are given, or else the first screen."""
    names = {argument.partition("=")[0] for argument in given}
    names |= {FLAGS[name].same_as for name in names & FLAGS.keys()}
    is_named = len(given) == 1 and given[0] in PAGES
    pages = [
        page
        for name, page in _PAGES.items()
        if (given[0] in (name, "all") if is_named else any(flag.name in names for flag in page.flags))
    ]
    if not pages:
        yield _OPENING.format(pages=", ".join(PAGES))
    for number, page in enumerate(pages):
        yield from [""] * bool(number)
        yield from page.lines()
