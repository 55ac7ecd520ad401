"""WebGPU's own ways to move bytes, its routes, and its faults."""

from types import SimpleNamespace

import numpy as np
import pytest

from pytest_mangekyo import GpuError
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.job.plan import BufferSpec

from ..backends.test_opengl import test_every_format_keeps_its_bytes as keeps_every_format
from ..support import SAXPY, SEGFAULT


def test_every_format_keeps_its_bytes(webgpu):
    keeps_every_format(webgpu)


def test_short_work_on_a_card_is_waited_for_by_polling(webgpu, variant, write):
    x = np.ones(4096, np.float32)
    job = variant(info=dict(kind="discrete")).job(write(SAXPY), threads=4096, x=x, y=x, a=1)
    assert job.run(100).y.tolist() == [101] * 4096


def test_bytes_that_are_not_whole_words_leave_their_neighbours_alone(webgpu):
    webgpu._executor._open()
    memory = webgpu._executor.connection.session.backend.memory
    memory.add(BufferSpec(-1, "odd", 11))
    memory.write(-1, 0, bytes(range(11)))
    memory.write(-1, 3, b"abc")
    assert bytes(memory.read(-1, 1, 10)) == b"\1\2abc\6\7\10\11\12"
    memory.free(-1)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("crash", f"crashed with {SEGFAULT}"),
        ("panic", r"(?s)crashed with SIGABRT.*panicked at .*invalid queue"),
        ("lost", "(?i)lost|invalid"),
        ("bad call", "(?s)wgpu refuses .*dispatch group size"),
    ],
)
def test_a_fault_is_named_and_the_device_comes_back(webgpu, variant, fault, write, name, reason):
    x = np.ones(4, np.float32)
    job = variant().job(write(SAXPY), threads=4, x=x, y=x, a=1)
    job.run()
    fault.write_text(name)
    with pytest.raises(GpuError, match=reason):
        job.run()
    assert job.run().y.tolist() == [2] * 4


def test_a_shader_that_does_not_end_meets_the_timeout(webgpu, variant):
    source = """@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;
        @compute @workgroup_size(64) fn main() { for (var i = 0; i < 60000; i++) { atomicAdd(&n, 1); } }"""
    gpu = variant(timeout=0.5)
    with pytest.raises(GpuError, match=r"did not finish within 0.5 s \(--gpu-timeout\)"):
        gpu.job(gpu.shader(text=source), threads=gpu.groups(60000, 1000), n=0).run()


@pytest.mark.parametrize(("backend", "route"), [("D3D12", "dx12"), ("Metal", "metal"), ("Vulkan", "")])
def test_an_adapters_route_is_in_its_id(webgpu, monkeypatch, backend, route):
    from pytest_mangekyo.backend.webgpu import adapters
    from pytest_mangekyo.device.cards import by_card

    class Limits(dict):
        def __missing__(self, name):
            return 1024

    monkeypatch.setattr(adapters.native, "subgroup_sizes", lambda adapter: (32, 32))
    info = dict(device="Some GPU", adapter_type="DiscreteGPU", vendor="", description="1.2", backend_type=backend)
    (device,) = by_card([], [[adapters._described(SimpleNamespace(info=info, features=(), limits=Limits()))]])
    assert device.id == "-".join(filter(None, ("some-gpu", route, "webgpu")))


def test_a_layout_that_webgpu_lacks_is_named(webgpu, variant):
    source = """#extension GL_EXT_scalar_block_layout : require
        layout(local_size_x = 1) in; layout(binding = 0, scalar) buffer B { vec3 v[]; }; void main() { v[1].x = 1; }"""
    gpu = variant()
    with pytest.raises(Unsupported, match="wgpu lacks what text needs: tightly packed blocks"):
        gpu.job(gpu.shader(text=source), threads=1, v=np.zeros((2, 3), np.float32)).run()
