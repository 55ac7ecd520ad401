"""Writes the table in docs/apis.md from a run of the quick tier: `ci/api_table.py RUN.json`.

Save the run with `pytest gates --gpu all --gpu-api all -m quick --benchmark-json RUN.json`. With --check it writes
nothing, and fails if the table is stale.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from pytest_mangekyo.backend import APIS, GRAPHICS_APIS, USUAL_API

PAGE = Path(__file__).parents[1] / "docs/apis.md"
TABLE = re.compile(r"^\| workload or gate \|.*\n(\|.*\n)+", re.MULTILINE)
#: Reasons for a skip, in fewer words.
LACKS = {
    "cannot share a frame": "sharing a frame",
    "VK_SUBGROUP": "subgroup operations",
    "shaderFloat16": "fp16",
    "shaderFloat64": "fp64",
    "shaderInt64": "int64",
    "shaderIntegerDotProduct": "the int8 dot product",
    "cooperativeMatrix": "cooperative matrices",
    "which only CUDA has": "arithmetic in bf16",
    "a shape with": "such a matrix shape",
}
#: This skip is a gate's own verdict, after it has run.
RAN = "focus not judged"
#: Cases by these parameters may need different things of a device.
VARIANT = re.compile(r"\b(?:precision|operands):(\w+)")
Case = Mapping[str, str]


def name_of(case: Case) -> str:
    test = case["test"].partition("::")[2].removeprefix("test_")
    return " ".join([f"`{test}`", *VARIANT.findall(case.get("case", ""))])


def cell(cases: Sequence[Case]) -> str:
    """Of one row on all devices of one API. One device that can run it is enough."""
    if any(case["outcome"] == "failed" for case in cases):
        return "**fails**"
    reasons = [case.get("reason", "") for case in cases if case["outcome"] != "passed"]
    if len(reasons) < len(cases) or any(RAN in reason for reason in reasons):
        return "yes"
    short = (next((word for sign, word in LACKS.items() if sign in one), one.rpartition(": ")[2]) for one in reasons)
    return f"no: {min(short, key=len, default='no device')}"


def lines(cases: Iterable[Case]) -> Iterator[str]:
    found: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for case in (case for case in cases if case.get("device") and not case["device"].startswith("cpu")):
        api = next((api for api in APIS if case["device"].endswith(f"-{api}")), USUAL_API)
        found[name_of(case)][api].append(case)
    alike = defaultdict(list)
    for name in sorted(found, key=lambda name: name.replace("`", "")):
        # A pair is made of Vulkan's devices alone.
        is_paired = "+" in found[name][USUAL_API][0]["device"]
        cells = (
            "no: sharing a frame" if is_paired and api != USUAL_API else cell(found[name][api]) for api in GRAPHICS_APIS
        )
        alike[tuple(cells)].append(name)
    yield f"| workload or gate | {' | '.join(APIS[api] for api in GRAPHICS_APIS)} |"
    yield "|---" * (1 + len(GRAPHICS_APIS)) + "|"
    for row in sorted(alike, key=lambda row: (-row.count("yes"), row)):
        yield f"| {', '.join(alike[row])} | {' | '.join(row)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--check", action="store_true")
    given = parser.parse_args()
    table = "\n".join([*lines(json.loads(given.run.read_text())["mangekyo"]["cases"]), ""])
    old = PAGE.read_text()
    new = TABLE.sub(lambda _: table, old)
    if not given.check:
        PAGE.write_text(new)
    elif new != old:
        sys.exit(f"the table in docs/apis.md is stale. This run gives:\n{table}")


if __name__ == "__main__":
    main()
