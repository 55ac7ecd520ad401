"""Scores the peaks of one card through CUDA, beside our own Vulkan scores and the peers, and prints the table.

It reports; it is not a test. Other arguments go to pytest.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from peers import MIB, Peers, Row, Score, against, ours, show

from pytest_mangekyo.device.discovery import discover_on
from pytest_mangekyo.device.selection import listing, select
from pytest_mangekyo.errors import MangekyoError

ON_CUDA = "synthpeak or matrix_v1 or membw_v3"
ON_VULKAN = "precision:fp32 or precision:fp64 or membw_v3"
#: What a hand-written kernel was known to reach on Hopper.
HALF_TARGET = 103_600


def name_of(score: Score) -> str:
    params, extra = score["params"], score["extra_info"]
    if "precision" not in params:
        return "read" if extra["curves"] else score["group"].rpartition(",")[2]
    return params["precision"] + (f" matrix into {params['accumulator']}" if "accumulator" in params else "")


def rows(score: Score, on_vulkan: dict[str, float], peers: Peers) -> Iterator[Row]:
    name, extra = name_of(score), score["extra_info"]
    rate, sensed = next(iter(extra["rates"].values())), extra["telemetry"] or {}
    what = name + (f" ({sensed['core_mhz']:,.0f} MHz, {sensed['watts']:.0f} W)" if sensed.get("watts") else "")
    if name == "fp16":
        yield against(what, rate, "target", HALF_TARGET, 1.0)
    elif name == "fp16 matrix into fp32":
        yield against(what, rate, "cuBLAS", peers.cuda("half_matmul"), 1.2)
        yield against(what, rate, "clpeak", peers.clpeak("coopmat", "coopmat_fp16"), 1.35)
    elif name in ("to_device", "from_device"):
        yield against(name, rate, "CuPy pinned", peers.cuda("transfer", 512 * MIB, to_device=name == "to_device"), 1.0)
    else:
        yield against(what, rate, "Vulkan", on_vulkan.get(name), 1.0 if name in ("read", "fp32", "fp64") else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", default="0", help="the card, as for pytest")
    given, extra = parser.parse_known_args()
    try:
        found = select(discover_on(["vulkan", "cuda"]).devices, given.gpu, False, ["vulkan", "cuda"])
        vulkan, cuda = found
    except (MangekyoError, ValueError) as problem:
        sys.exit(f"it needs one card with both Vulkan and CUDA: {problem}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        theirs = ours(vulkan, ON_VULKAN, [*extra, "--gpu-api=vulkan"], scratch)
        on_vulkan = {name_of(score): score["extra_info"]["score"] for score in theirs}
        scores, peers = ours(cuda, ON_CUDA, [*extra, "--gpu-api=cuda"], scratch), Peers(vulkan, scratch)
        print(f"{listing([cuda])[0][3:]}\n")
        show(("", "ours on CUDA", "beside", "ratio", "target"), ("---",) * 5)
        for score in scores:
            show(*rows(score, on_vulkan, peers))


if __name__ == "__main__":
    main()
