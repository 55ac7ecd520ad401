"""Fails a green CI run that proved too little: a surprising skip, or fewer than two devices."""

import re
import sys
from xml.etree import ElementTree

EXPECTED_SKIPS = (
    r"swiftshader lacks .*: shader(Float16|Float64|Int64)$",
    r"lacks what matrix needs: (cooperativeMatrix|a shape with (bf16|fp8) .*)$",
    r"lacks arithmetic in bf16",
    r"^(only lavapipe is known|another driver's own error)",
    r"this CPU lacks ",
    r"^of (WebGPU|CUDA) alone",
    r"^no CUDA device: ",
    # focusprobe goes on to depths at which there is nothing to see.
    r"focus not judged: the clicked patch is flat",
    # Reference files that are not ours to ship.
    r"not beside (the|this) checkout",
)


def problems(report: str) -> list[str]:
    cases = list(ElementTree.parse(report).iter("testcase"))
    found = [
        f"{case.get('name')} was skipped: {skip.get('message')}"
        for case in cases
        for skip in case.iter("skipped")
        if not re.search("|".join(EXPECTED_SKIPS), skip.get("message", ""))
    ]
    if sum(case.get("name", "").startswith("test_smoke[") for case in cases) < 2:
        found.append("the gates ran on fewer than two devices")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(sys.argv[1])) or 0)
