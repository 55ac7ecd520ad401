"""The rewrites that OpenGL and WebGPU share give valid SPIR-V, which computes on Vulkan what it did before."""

import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest

from pytest_mangekyo.shader.freezing import frozen
from pytest_mangekyo.shader.lowering import alone, from_first_group, push_as_buffer, push_kind, slots_of
from pytest_mangekyo.shader.rebind import renumbered
from pytest_mangekyo.shader.reflect import entry_points, reflect
from pytest_mangekyo.shader.spirv import Module, Op

from ..support import ROOT

BAKED = [*sorted(ROOT.glob("shaders/compute/*.spv")), *sorted(ROOT.glob("shaders/render/[gk][an]*.spv"))]
OUT = "layout(set = 1, binding = 7) buffer Out { int o[]; };"
FOLDED = f"""{OUT}
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(constant_id = 1) const int a = 1; layout(constant_id = 2) const uint b = 1;
layout(constant_id = 3) const bool on = false; layout(constant_id = 4) const float real = 1;
const ivec2 pair = ivec2(a, 3) * 2; const int64_t wide = int64_t(a) << 33; const double precise_ = double(real);
shared int cells[b % 5 + 1];
"""
EXPRESSIONS = (
    *("a / 2", "a >> 1", "int(uint(a) >> 28)", "int(uint(a) > b)", "int(a < int(b))", "int(b / 3)", "on ? a : ~a"),
    *(
        "pair.yx.y",
        "int(wide >> 32)",
        "int(precise_)",
        "int(uint(cells.length()))",
        "int(gl_WorkGroupSize.x)",
        "int(!on)",
    ),
)


def lowered(code, stage="compute", entry="main", constants=None):
    module = frozen(alone(Module(code), stage, entry), constants or {})
    numbers = {slot: number for number, slot in enumerate(sorted(set(slots_of(module).values())))}
    module = renumbered(module, {variable: (0, numbers[slot]) for variable, slot in slots_of(module).items()})
    module = push_as_buffer(module, len(numbers))
    return from_first_group(module, 30) if stage == "compute" else module


def assert_valid(module):
    if shutil.which("spirv-val"):
        command = ["spirv-val", "--target-env", "vulkan1.2", "-"]
        done = subprocess.run(command, input=module.code, capture_output=True)
        assert not done.returncode, done.stderr.decode()


def test_shipped_shaders_stay_valid_with_one_entry_point_and_one_set():
    for path in BAKED:
        for stage, entry in entry_points(Module(code := path.read_bytes())):
            assert_valid(module := lowered(code, stage, entry))
            assert entry_points(module) == [(stage, "main")]
            assert not list(module.every(Op.SpecConstant, Op.SpecConstantOp, Op.SpecConstantComposite))
            assert all(one.set == 0 and one.kind != "push" for one in reflect(module, None, {}, stage).blocks)


@pytest.mark.parametrize(("a", "b", "on"), [(-7, 4_000_000_003, True), (9, 2, False)])
def test_frozen_constants_give_what_the_driver_makes_of_them(gpu, compiler, glsl, write, a, b, on):
    body = "".join(f"o[{at}] = {one};" for at, one in enumerate(EXPRESSIONS))
    source = glsl(FOLDED, body, "local_size_x_id = 0")
    given = dict(constant_0=3, a=a, b=b, on=on, real=-2.5)
    packed = [struct.pack(f"<{code}", value) for code, value in zip("IiIIf", given.values(), strict=True)]
    assert_valid(module := frozen(Module(compiler.spirv(source)), dict(enumerate(packed))))
    assert reflect(module, None, {}).group_size == (3, 1, 1)
    common = dict(threads=3, o=np.zeros(len(EXPRESSIONS), np.int32))
    expected = gpu.job(source, **common, **given).run().o
    assert gpu.job(write(module.code, ".spv"), **common).run().o.tolist() == expected.tolist()
    assert expected[0] == int(a / 2)


@pytest.mark.parametrize(
    ("members", "kind", "value"),
    [("int pad; ivec2 v;", "uniform", "v.y"), ("int pad; int v[2];", "storage", "v[1]")],
)
def test_push_constants_become_a_buffer_and_groups_start_where_told(gpu, compiler, glsl, write, members, kind, value):
    declared = f"{OUT} layout(push_constant) uniform P {{ {members} }};"
    body = f"o[i] = {value} + int(gl_WorkGroupID.x + 10 * gl_WorkGroupID[pad]);"
    code = compiler.spirv(glsl(declared, body, "local_size_x = 2"))
    assert push_kind(Module(code)) == kind
    assert_valid(module := lowered(code))
    first = np.array([2, 5, 0], np.uint32)
    given = dict(o=np.zeros(8, np.int32), P=dict(pad=1, v=[0, 100]), binding_30=first)
    assert gpu.job(write(module.code, ".spv"), threads=2, **given).run().o.tolist() == [0, 0, 0, 0, 152, 152, 0, 0]


def test_they_load_no_numpy_into_a_devices_process():
    program = "import sys; from pytest_mangekyo.shader import freezing, lowering; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
