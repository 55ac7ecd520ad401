"""Every selected device's back end passes the same checks. What an API lacks is a skip."""

import os

import numpy as np
import pytest

from pytest_mangekyo.backend.settings import Settings
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.process.child import Child

from ..support import ROOT
from .checks import CHECKS, GROUP_SIZE, GROUPS, Plan, Runner

PLACE = "uint at = ((gl_GlobalInvocationID.z * 2) + gl_GlobalInvocationID.y) * 12 + i;"
COVER = "#version 450\nvoid main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }"
PAINT = "#version 450\nlayout(location = 0) out vec4 c; void main() { c = vec4(floor(gl_FragCoord.xy), 9, 255) / 255; }"


@pytest.fixture
def jobs(gpu, glsl, write):
    def counting():
        """Adds one to every count, then triples it. The push constant and the constant must both arrive."""
        counts, size = gpu.buffer(np.prod(GROUPS) * GROUP_SIZE, np.uint32), f"local_size_x = {GROUP_SIZE}"
        common = dict(threads=(GROUPS[0] * GROUP_SIZE, *GROUPS[1:]), counts=counts)
        declared = "layout(binding = 0) buffer Counts { uint counts[]; };"
        add = glsl(declared + "layout(push_constant) uniform P { uint by; };", f"{PLACE} counts[at] += by;", size)
        scale = glsl(declared + "layout(constant_id = 0) const uint by = 1;", f"{PLACE} counts[at] *= by;", size)
        return gpu.job(add, by=1, **common).then(gpu.job(scale, by=3, **common))

    def spinning():
        """A draw, then milliseconds of work on any device, since each turn waits for the last."""
        turns = 50_000 if gpu.info.software else 2_000_000
        body = f"uint h = i; for (int n = 0; n < {turns}; n++) h = h * h + 7; o[i] = h;"
        shader = glsl("layout(binding = 0) buffer O { uint o[]; };", body)
        return drawing().then(gpu.job(shader, threads=256, o=np.zeros(256, np.uint32)))

    def copying():
        return gpu.copy(*(gpu.buffer((2 << 20) + 12, np.uint8) for _ in range(2)))

    def drawing():
        return gpu.draw(write(COVER, ".vert"), write(PAINT, ".frag"), size=(5, 4))

    def sampling():
        declared = (
            "layout(binding = 0) uniform sampler2DArray source; layout(binding = 1, r32ui) uniform uimage1D target;"
        )
        body = "imageStore(target, int(i), uvec4(round(255 * textureLod(source, vec3(0.5, 0.5, i), i))));"
        source = gpu.texture((2, 2, 2), np.uint8, mips=True)
        return gpu.job(
            glsl(declared, body, "local_size_x = 2"), threads=2, source=source, target=np.zeros(2, np.uint32)
        )

    def addressing():
        declared = (
            "#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) buffer Cells { uint own[]; };"
            "layout(push_constant) uniform P { Cells cells; };"
        )
        return gpu.job(glsl(declared, "cells.own[0] = 7;"), threads=1, cells=gpu.buffer(8, np.uint32)[4:])

    found = {make.__name__: make for make in (counting, spinning, copying, drawing, sampling, addressing)}
    return found | cuda_jobs(gpu) if gpu.info.api == "cuda" else found


def cuda_jobs(gpu):
    def kernel(parameters, body, block):
        numbers = "unsigned i = blockIdx.x * blockDim.x + threadIdx.x, at = (blockIdx.z * 2 + blockIdx.y) * 12 + i;"
        head = "struct Cells { unsigned* own; }; __constant__ unsigned factor;"
        return gpu.shader(text=f"{head} __global__ void run({parameters}) {{ {numbers} {body} }}", block=block)

    def counting():
        common = dict(threads=gpu.groups(*GROUPS), counts=gpu.buffer(np.prod(GROUPS) * GROUP_SIZE, np.uint32))
        add = kernel("unsigned* counts, unsigned by", "counts[at] += by;", GROUP_SIZE)
        scale = kernel("unsigned* counts", "counts[at] *= factor;", GROUP_SIZE)
        return gpu.job(add, by=1, **common).then(gpu.job(scale, factor=3, **common))

    def spinning():
        shader = kernel("unsigned* o, int turns", "unsigned h = i; while (turns--) h = h * h + 7; o[i] = h;", 32)
        hashes = gpu.buffer(32, np.uint32)
        brief, long = (gpu.job(shader, threads=32, o=hashes, turns=turns) for turns in (1, 500_000))
        return brief.then(long)

    def addressing():
        shader = kernel("Cells given", "given.own[0] = 7;", 1)
        job = gpu.job(shader, threads=1, given=dict(own=(cells := gpu.buffer(8, np.uint32))[4:]))
        return job.then(gpu.job(kernel("unsigned* cells", "cells[7] = 0;", 1), threads=1, cells=cells))

    return {make.__name__: make for make in (counting, spinning, addressing)}


@pytest.fixture
def conforms(gpu, jobs, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    settings = Settings(validate=gpu._executor.connection.settings.validate)

    def run(name):
        plan, child = Plan(jobs[CHECKS[name][1]]()), Child(f"{Runner.__module__}:Runner")
        try:
            child.call("run", name, gpu.info, settings, plan, patience=60)
        except Unsupported as lack:
            pytest.skip(str(lack))
        finally:
            child.kill()

    return run


@pytest.mark.parametrize("name", CHECKS)
def test_the_back_end_conforms(conforms, name):
    conforms(name)


def test_a_back_end_whose_clock_stands_still_does_not(conforms, fault):
    fault.write_text("clock stopped")
    with pytest.raises(RuntimeError, match=r"assert min\(laps\) > 0"):
        conforms("timestamps_mark_the_laps_in_real_seconds")
