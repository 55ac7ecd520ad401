"""Compiles the suite's pipelines with AMD's compiler for three generations, and fails on a spill to memory.

RADV can pose as a card that compiles and runs nothing. The pipelines are those that a run on lavapipe kept in a folder:
ci/test-other-devices shows how. Usage: amd_pipelines.py FOLDER
"""

import os
import pickle
import re
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from pytest_mangekyo.shader.capabilities import NEEDS, capability_name
from pytest_mangekyo.shader.spirv import Module, Op

FAMILIES = {"polaris10": "GCN 4", "navi21": "RDNA 2", "gfx1100": "RDNA 3"}
SHIPPED = sorted((Path(__file__).parents[1] / "shaders").rglob("*.spv"))
_MARK = "pipeline of "


def compile_all(folder: Path) -> None:
    """In a process of its own, whose standard error gets the driver's statistics."""
    from pytest_mangekyo.backend.vulkan.instance import Instance
    from pytest_mangekyo.backend.vulkan.logical import LogicalDevice
    from pytest_mangekyo.backend.vulkan.physical import physical_devices
    from pytest_mangekyo.backend.vulkan.pipelines import Pipelines
    from pytest_mangekyo.backend.watchdog import Watchdog

    def is_beyond(name: str, *codes: bytes) -> bool:
        asked = (capability_name(words[0]) for code in codes for words in Module(code).every(Op.Capability))
        lacks = [NEEDS[one][0] for one in asked if NEEDS[one] and physical.info.features.isdisjoint(NEEDS[one])]
        print(f"{_MARK}{name}", *(f"lacks {feature}" for feature in lacks), sep="\n", file=sys.stderr, flush=True)
        return bool(lacks)

    (physical,) = (one for one in physical_devices(Instance(validate=False)) if one.info.driver == "radv")
    pipelines = Pipelines(LogicalDevice(physical, Watchdog(60, lambda: None)))
    for file in SHIPPED:
        is_beyond(file.name, file.read_bytes())
    for file in sorted(folder.iterdir()):
        step, *layout = pickle.loads(file.read_bytes())
        programs = [step.program] if hasattr(step, "program") else filter(None, (step.vertex, step.fragment))
        if not is_beyond(step.name, *(program.code for program in programs)):
            pipelines._build(ExitStack(), step, *layout)


def problems_of(family: str, folder: Path) -> list[str]:
    environment = os.environ | {"RADV_FORCE_FAMILY": family, "RADV_DEBUG": "shaderstats,nocache"}
    command = [sys.executable, __file__, str(folder), "--compile"]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        return [f"{family} ended with status {done.returncode}: {done.stdout.rpartition(_MARK)[2][-2000:]}"]
    texts: dict[str, str] = defaultdict(str)
    for name, text in (part.split("\n", 1) for part in done.stdout.split(_MARK)[1:]):
        texts[name] += text

    def most(figure: str) -> dict[str, int]:
        found = {name: re.findall(rf"(?m)^{figure}: (\d+)", text) for name, text in texts.items()}
        return {name: max(map(int, numbers)) for name, numbers in sorted(found.items()) if numbers}

    registers, scratch = most("VGPRs"), most("Scratch size")
    lacking = {name: lack[1] for name, text in sorted(texts.items()) if (lack := re.search("lacks (.*)", text))}
    greediest = max(registers, key=registers.__getitem__)
    print(f"{FAMILIES[family]}: {len(registers)} shaders, at most {registers[greediest]} VGPRs ({greediest})")
    for figure in ("Spilled VGPRs", "Spilled SGPRs", "Scratch size"):
        print(f"  {figure}:", ", ".join(f"{name} {n}" for name, n in most(figure).items() if n) or "none")
    print("  Not compiled:", ", ".join(f"{name} ({lack})" for name, lack in lacking.items()) or "none")
    problems = [f"no run kept {name}" for name in sorted(texts.keys() - {*scratch, *lacking})]
    problems += [f"{name} spills {size} bytes" for name, size in scratch.items() if size]
    return [f"{family}: {problem}" for problem in problems]


if __name__ == "__main__":
    kept = Path(sys.argv[1])
    if "--compile" in sys.argv:
        compile_all(kept)
    else:
        sys.exit("\n".join(problem for family in FAMILIES for problem in problems_of(family, kept)) or 0)
