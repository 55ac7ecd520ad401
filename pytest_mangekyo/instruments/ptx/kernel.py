"""The PTX of the kernels that time a chain, and the layout of their memory."""

from dataclasses import dataclass

from .chain import CONSTANTS, Chain
from .template import MOST_OPERANDS
from .variant import Variant

#: Links in the loop of each kernel. All else in the two is the same, and cancels.
LINKS = {"brief": 16, "lengthy": 48}
WARP, THREADS, MOST_STRANDS = 32, 1024, 4
#: A thread's 64-bit slots: its sources, the closers' constants, the result of one step, and the ends of its chains.
CONSTANTS_AT = MOST_OPERANDS
STEP_AT = CONSTANTS_AT + len(CONSTANTS)
END_AT = STEP_AT + 1
SLOTS = END_AT + MOST_STRANDS


@dataclass(frozen=True)
class PtxTarget:
    #: As in sm_90.
    architecture: int
    #: Of the PTX language.
    version: tuple[int, int]

    @property
    def header(self) -> str:
        return ".version {}.{}\n.target sm_{}\n.address_size 64\n".format(*self.version, self.architecture)


def _declared(name: str, width: int) -> str:
    return f".reg .{'pred' if width == 1 else f'b{width}'} {name};"


def _loaded(name: str, width: int, slot: int, load: str = "ld") -> list[str]:
    if width == 1:
        return [_declared(name, 1), f"{load}.global.b32 flag, [own+{8 * slot}];", f"setp.ne.b32 {name}, flag, 0;"]
    return [_declared(name, width), f"{load}.global.b{width} {name}, [own+{8 * slot}];"]


def _stored(name: str, width: int, slot: int) -> list[str]:
    if width == 1:
        return [f"selp.b32 flag, 1, 0, {name};", f"st.global.b32 [own+{8 * slot}], flag;"]
    return [f"st.global.b{width} [own+{8 * slot}], {name};"]


def _one_step(variant: Variant) -> list[str]:
    """The address depends on the thread, or the compiler would move the work to the warp's scalar unit."""
    lines = [
        ".reg .b64 own; .reg .b32 thread, flag;",
        "ld.param.u64 own, [slots];",
        "mov.u32 thread, %tid.x;",
        f"mad.wide.u32 own, thread, {8 * SLOTS}, own;",
    ]
    for at, source in enumerate(variant.sources):
        lines += _loaded(f"s{at}", source.width, at)
    step = variant.spelled("d", [f"s{at}" for at in range(len(variant.sources))])
    if (result := variant.destination) is None:
        return [*lines, step]
    return [*lines, _declared("d", result.width), step, *_stored("d", result.width, STEP_AT)]


def _timed_loop(chain: Chain, links: int) -> list[str]:
    """Nothing can be moved out from between the two clock readings, because each trip needs the last one's result."""
    body = [line for at in range(links) for line in chain.link(*divmod(at, chain.strands))]
    used = " ".join(body)
    lines = [
        ".reg .b64 stamp; .reg .b32 passes, trips, left, begun, ended, d0, d1, w0, w1; .reg .pred more;",
        "ld.param.u64 stamp, [clocks];",
        "ld.param.u32 passes, [pass_count];",
        "ld.param.u32 trips, [trip_count];",
        "shr.u32 thread, thread, 5;",
        "mad.wide.u32 stamp, thread, 8, stamp;",
    ]
    slots = {name: slot for slot, name in enumerate(CONSTANTS, CONSTANTS_AT)}
    wanted = [(name, 32, slot) for name, slot in slots.items() if name != "zero"]
    wanted += [("zero16", 16, slots["zero"]), ("guard0", 1, slots["keep0"]), ("guard1", 1, slots["keep1"])]
    for name, width, slot in wanted:
        lines += _loaded(name, width, slot) if f" {name}" in used or f"@{name}" in used else []
    ends = []
    for strand in range(chain.strands):
        names = chain.registers(strand)
        for at, (name, source) in enumerate(zip(names, chain.variant.sources, strict=True)):
            # Volatile, or the compiler would see that the strands are equal, and keep one.
            lines += _loaded(name, source.width, at, "ld.volatile") if name != f"s{at}" else []
        ends += _stored(names[chain.carried], chain.source.width, END_AT + strand)
    return [
        *lines,
        'PASS: .pragma "nounroll";',
        "mov.u32 left, trips;",
        "bar.sync 0;",
        "mov.u32 begun, %clock;",
        'TRIP: .pragma "nounroll";',
        *body,
        "sub.u32 left, left, 1;",
        "setp.ne.u32 more, left, 0;",
        "@more bra.uni TRIP;",
        "mov.u32 ended, %clock;",
        "st.global.v2.b32 [stamp], {begun, ended};",
        f"add.u64 stamp, stamp, {8 * THREADS // WARP};",
        "sub.u32 passes, passes, 1;",
        "setp.ne.u32 more, passes, 0;",
        "@more bra.uni PASS;",
        *ends,
    ]


def _entry(name: str, lines: list[str]) -> str:
    parameters = ".param .u64 slots, .param .u64 clocks, .param .u32 pass_count, .param .u32 trip_count"
    return "\n".join([f".visible .entry {name}({parameters}) .maxntid {THREADS}", "{", *lines, "ret;", "}", ""])


def timed(chain: Chain, target: PtxTarget) -> str:
    """A module with a kernel for each length. Each stores one step's result, then times its chain pass after pass."""
    step = _one_step(chain.variant)
    return target.header + "".join(_entry(name, step + _timed_loop(chain, links)) for name, links in LINKS.items())


def untimed(variant: Variant, target: PtxTarget) -> str:
    return target.header + _entry("step", _one_step(variant))


def empty(target: PtxTarget) -> str:
    return target.header + _entry("nothing", [])
