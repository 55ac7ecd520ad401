import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.errors import ShaderError, Unsupported
from pytest_mangekyo.job.passes import make_pass
from pytest_mangekyo.shader.spirv import Instruction, Module, Op

from ..support import ROOT, described_device

CODE = (ROOT / "shaders/compute/stream.spv").read_bytes()
WORDS = len(CODE) // 4


def load(code, threads=256):
    data = np.zeros((threads, 4), np.float32)
    arguments = dict(position=data, velocity=data, dt=1.0, edge=1.0)
    return make_pass("stream.spv", code, None, threads, arguments, described_device())


def test_a_module_encodes_back_to_its_bytes():
    module = Module(CODE)
    assert module.encode(module.instructions, module.bound) == CODE


@pytest.mark.parametrize(("number", "name"), [(6, "Kernel"), (999999, "999999"), (10, None)])
def test_a_capability_that_we_lack_fails_and_one_that_the_device_lacks_skips(number, name):
    module = Module(CODE)
    code = module.encode([Instruction(Op.Capability, (number,)), *module.instructions], module.bound)
    with pytest.raises(
        ShaderError if name else Unsupported, match=f"capability {name}, which" if name else "needs: shaderFloat64$"
    ):
        load(code)


def test_a_big_endian_module_reads_the_same():
    assert load(np.frombuffer(CODE, "<u4").byteswap().tobytes()).steps[0].program.code == CODE


@given(st.integers(0, len(CODE) - 1))
def test_a_cut_off_module_is_refused(length):
    with pytest.raises(ShaderError, match=r"cut off|not SPIR-V"):
        load(CODE[:length])


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, WORDS - 1), st.integers(0, 80) | st.integers(0, 2**32 - 1)), max_size=3))
def test_a_damaged_module_loads_or_gives_a_shader_error(damage):
    code = bytearray(CODE)
    for word, value in damage:
        struct.pack_into("<I", code, 4 * word, value)
    try:
        assert load(bytes(code)).steps
    except (ShaderError, Unsupported) as error:
        assert "stream.spv" in str(error) or "maxStorageBufferRange" in str(error)  # noqa: PT017
