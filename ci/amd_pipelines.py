"""Compiles the suite's pipelines with AMD's compiler for three generations, and fails on a spill to memory.

RADV can pose as a card that compiles and runs nothing. The pipelines are those that a run on lavapipe kept in a folder:
ci/test-other-devices shows how. Usage: amd_pipelines.py FOLDER [WHAT ci/newer-radv PRINTED]
"""

import os
import pickle
import re
import struct
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pytest_mangekyo.job.plan import Dispatch, Draw
from pytest_mangekyo.shader.capabilities import NEEDS, capability_name
from pytest_mangekyo.shader.spirv import Module, Op

FAMILIES = {"polaris10": "GCN 4", "navi21": "RDNA 2", "gfx1100": "RDNA 3"}
SHIPPED = sorted((Path(__file__).parents[1] / "shaders").rglob("*.spv"))
#: RDNA 3 under its name in a RADV that has cooperative matrices.
NEWER_FAMILY = "navi31"
#: Those of gates/matrix. The last is there to find where the registers run out, so it may spill.
TILES = ((1, 1), (2, 2), (4, 2), (4, 4))
_MARK = "pipeline of "


def reshaped(step: Dispatch | Draw) -> Iterator[Dispatch | Draw]:
    """A step of `matrix` has lavapipe's shape and subgroups. It gets RDNA 3's, with each tiling."""
    if isinstance(step, Draw) or not step.program.full_subgroups:
        yield step
        return
    # The burn's test compiles it from source.
    name = step.name.replace(".comp", ".spv")
    for down, across in TILES[1:2] if name.startswith("burn") else TILES:
        # By constant_id: the threads of a group, then rows, columns and depth.
        own = {number: struct.pack("I", value) for number, value in enumerate((128, 16, 16, 16, down, across))}
        program = replace(step.program, constants=tuple((dict(step.program.constants) | own).items()))
        yield replace(step, program=program, name=name + " at 4x4" * ((down, across) == TILES[-1]))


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
        kept, *layout = pickle.loads(file.read_bytes())
        for step in reshaped(kept):
            programs = [step.program] if isinstance(step, Dispatch) else filter(None, (step.vertex, step.fragment))
            if not is_beyond(step.name, *(program.code for program in programs)):
                pipelines._build(ExitStack(), step, *layout)


def problems_of(family: str, folder: Path, **driver: str) -> list[str]:
    environment = os.environ | driver | {"RADV_FORCE_FAMILY": family, "RADV_DEBUG": "shaderstats,nocache"}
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
    title, shaders = FAMILIES.get(family, "RDNA 3, newer RADV"), {name.split()[0] for name in registers}
    print(f"{title}: {len(shaders)} shaders, at most {registers[greediest]} VGPRs ({greediest})")
    for figure in ("Spilled VGPRs", "Spilled SGPRs", "Scratch size"):
        print(f"  {figure}:", ", ".join(f"{name} {n}" for name, n in most(figure).items() if n) or "none")
    print(
        "  Not compiled:", ", ".join(f"{name} ({lack})" for name, lack in lacking.items() if " " not in name) or "none"
    )
    problems = [f"no run kept {name}" for name in sorted(texts.keys() - {*scratch, *lacking})]
    problems += [f"{name} spills {size} bytes" for name, size in scratch.items() if size and "4x4" not in name]
    return [f"{family}: {problem}" for problem in problems]


if __name__ == "__main__":
    kept = Path(sys.argv[1])
    if "--compile" in sys.argv:
        compile_all(kept)
    else:
        problems = [problem for family in FAMILIES for problem in problems_of(family, kept)]
        for manifest in filter(None, sys.argv[2:]):
            libraries = str(next(Path(manifest).parents[3].glob("lib/*-linux-*")))
            problems += problems_of(NEWER_FAMILY, kept, VK_DRIVER_FILES=manifest, LD_LIBRARY_PATH=libraries)
        sys.exit("\n".join(problems) or 0)
