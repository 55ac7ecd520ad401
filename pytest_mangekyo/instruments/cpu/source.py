"""The LLVM IR of each program, from the templates in kernels/.

`$name` is filled in for the target. Each run of lines with `{n}` in them is repeated for each vector of a group.
"""

import re
import time
from pathlib import Path
from string import Template

from .target import Target

KERNELS = Path(__file__).with_name("kernels")
#: Enough sums to hide an addition's latency at four loads a cycle.
_UNROLL = 8
_LINE_BYTES = 64
_PREFETCH_BYTES = 1024
_COMPILER_FENCE = 'call void asm sideeffect "", "~{memory}"()'


def template(name: str) -> str:
    return (KERNELS / f"{name}.ll").read_text()


def _filled(file: str, **values: object) -> str:
    def unrolled(lines: re.Match[str]) -> str:
        return "".join(lines[0].replace("{n}", str(n)) for n in range(_UNROLL))

    return re.sub(r"(?m)(?:^.*\{n\}.*\n)+", unrolled, Template(template(file)).substitute(values))


def program(target: Target, *parts: str) -> str:
    """The named kernels, or those of "memory", with the loop that times them."""
    clock = "clock_windows" if "windows" in target.triple else "clock_posix"
    texts = [_filled(clock, clock=getattr(time, "CLOCK_MONOTONIC", 0)), _filled("drive")]
    return "\n".join(texts + [_memory(target) if part == "memory" else _filled(part) for part in parts])


def streaming_kernels(target: Target) -> tuple[str, ...]:
    """Those that store past the caches."""
    return ("write_nt", "copy_nt", *["zero"] * ("clzero" in target.features))


def _prefetches(target: Target, name: str, group: int) -> str:
    """On Zen 5 they gain 6% for reads and 18% for writes in L3, and lose in L1. They are untried on ARM64."""
    if target.is_arm or not name.endswith("_far"):
        return ""
    pointer, is_write = ("%to", 1) if name == "write_far" else ("%from", 0)
    return "\n".join(
        f"%ahead{offset} = getelementptr i8, ptr {pointer}, i64 {offset}\n"
        f"call void @llvm.prefetch.p0(ptr %ahead{offset}, i32 {is_write}, i32 3, i32 1)"
        for offset in range(_PREFETCH_BYTES, _PREFETCH_BYTES + group, _LINE_BYTES)
    )


def _memory(target: Target) -> str:
    # ARM64 loads and stores its registers in pairs, unless the accesses are volatile.
    lanes = 4 if target.is_arm else target.vector_bits // 64
    shape = {"lanes": lanes, "vector": f"<{lanes} x i64>", "ordered": "" if target.is_arm else "volatile"}
    fence = "fence seq_cst" if target.is_arm else "call void @llvm.x86.sse2.mfence()"
    texts = [_filled("steps", **shape)]
    for name in ("read", "read_far", "write", "write_far", "copy", *streaming_kernels(target)):
        kind, is_streaming = name.partition("_")[0], name in streaming_kernels(target)
        group = _UNROLL * (_LINE_BYTES if name == "zero" else lanes * 8)
        values = shape | {
            "name": name,
            "group": group,
            "prefetches": _prefetches(target, name, group),
            "hint": ", !nontemporal !{i32 1}" * is_streaming,
            "fence": fence if is_streaming else _COMPILER_FENCE,
            "source_step": f"call ptr @advanced(ptr %from, i64 {group})" if kind == "copy" else "freeze ptr %from",
        }
        texts += [_filled(file, **values) for file in ([kind] if kind == "read" else [kind, "store"])]
    return "\n".join(texts)
