"""WGSL on a device."""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pytest_mangekyo import GpuError, ShaderError, near

from .support import SAXPY, members, struct

OUT = "@group(0) @binding(9) var<storage, read_write> out: array<f32>;"
MAIN = "@compute @workgroup_size(1) fn main()"


@pytest.fixture
def computed(webgpu):
    def run(declared, body, count=1, **given):
        shader = webgpu.shader(text=f"{declared} {OUT} {MAIN} {{ {body} }}")
        return webgpu.job(shader, threads=1, out=np.zeros(count, np.float32), **given).run().out.tolist()

    return run


def test_keywords_name_buffers_members_and_overrides(webgpu, write):
    x = np.arange(100, dtype=np.float32)
    job = webgpu.job(write(SAXPY, ".wgsl"), threads=100, x=x, y=x, a=2, width=10)
    assert job._steps[0].groups == (10, 1, 1)
    assert job.run(2).y == near(5 * x, ulp=0)


@settings(max_examples=40, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.lists(members(), min_size=1, max_size=4), st.lists(members(), min_size=1, max_size=2))
def test_every_member_of_any_struct_is_where_wgpu_finds_it(computed, inner, outer):
    def values(given, start):
        return {
            f"m{at}": (start + 7 * at + np.arange(np.prod(one.shape, dtype=int)).reshape(one.shape)).astype(one.dtype)
            for at, one in enumerate(given)
        }

    value = values(outer, 1) | {"inner": [values(inner, 300), values(inner, 600)]}
    lasts = [(f"b.m{at}", one) for at, one in enumerate(outer)]
    lasts += [(f"b.inner[1].m{at}", one) for at, one in enumerate(inner)]
    reads = (name + "".join(f"[{length - 1}]" for length in one.shape) for name, one in lasts)
    declared = f"enable f16; {struct('Inner', inner)} {struct('Outer', outer)[:-1]}, inner: array<Inner, 2> }}"
    declared += "@group(0) @binding(0) var<storage> b: Outer;"
    body = "".join(f"out[{at}] = f32({read});" for at, read in enumerate(reads))
    expected = [one.max() for one in (*values(outer, 1).values(), *values(inner, 600).values())]
    assert computed(declared, body, len(lasts), b=value) == expected


def test_uniforms_of_any_type_and_wgpus_push_constants(computed):
    declared = """struct Padded { @size(100) p: f32 } struct Pushed { list: array<f32, 2> }
        @group(0) @binding(0) var<uniform> turn: mat2x3f; @group(2) @binding(0) var<uniform> padded: Padded;
        @group(30) @binding(0) var<uniform> far: i32; var<immediate> pushed: Pushed;"""
    body = "out[0] = turn[1].z; out[1] = padded.p; out[2] = f32(far); out[3] = pushed.list[1];"
    assert computed(declared, body, 4, turn=[[1, 2, 3], [4, 5, 6]], p=7, far=-8, list=[0, 9]) == [6, 7, -8, 9]


def test_overrides_of_each_kind(computed):
    declared = """@id(3) override a: f32; override on = false; override n: i32 = 2; override twice = 2 * n;
        override idle: u32; var<workgroup> cells: array<f32, twice>;"""
    body = "cells[twice - 1] = a; out[0] = cells[twice - 1] + f32(on) + 10 * f32(twice);"
    assert computed(declared, body, a=0.5, on=True, n=3) == [61.5]
    assert computed(declared, body, constant_3=1) == [41]
    with pytest.raises(ShaderError, match=r"missing a\n(.*\n)*  constant  a or constant_3  \(float32\)\n"):
        computed(declared, body)


def test_a_stray_index_stays_within_its_buffer(webgpu):
    pool = webgpu.buffer(np.zeros(128, np.float32))
    shader = webgpu.shader(text=f"{OUT} {MAIN} {{ out[arrayLength(&out) + 5] = 1; out[0] = 2; }}")
    webgpu.job(shader, threads=1, out=pool[:64]).run()
    rest = webgpu.job(webgpu.shader(text=f"{OUT} {MAIN} {{ out[0] += 0; }}"), threads=1, out=pool).run().out
    assert (rest[0], rest[64:].any()) == (2, False)


@pytest.mark.parametrize(
    "cut", [dict(limits=dict(groups=(4, 2, 1))), dict(submission_seconds=1e-9)], ids=["grid", "time"]
)
@pytest.mark.parametrize("counts", ["", ", @builtin(num_workgroups) all: vec3u"], ids=["ids", "count"])
def test_a_dispatch_in_pieces_sees_the_whole_grid(webgpu, variant, cut, counts):
    source = f"""const side = vec2(2, 1); override width = 1; const all = vec3u(9, 5, 1); {OUT}
        struct Ids {{ @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) own: u32 }}
        @compute @workgroup_size(side.x * width, -(-side[1]))
        fn main(ids: Ids, @builtin(global_invocation_id) side: vec3u{counts}) {{
            out[side.y * all.x * 4 + side.x] += f32(100 * ids.group.y + 4 * ids.group.x + ids.own);
        }}"""
    gpu = variant(**cut)
    job = gpu.job(gpu.shader(text=source), threads=(36, 5), width=2, out=np.zeros((5, 36), np.float32))
    assert job.run().out == near(np.add.outer(100 * np.arange(5), np.arange(36)), ulp=0)


def test_textures_samplers_depths_and_storage_textures(webgpu):
    source = f"""@group(0) @binding(0) var photo: texture_2d<f32>; @group(0) @binding(1) var soft: sampler;
        @group(0) @binding(2) var shade: texture_depth_2d_array; @group(0) @binding(3) var test: sampler_comparison;
        @group(0) @binding(4) var seen: texture_storage_2d<rgba32float, write>;
        {MAIN} {{
            let lit = textureSampleCompareLevel(shade, test, vec2(0.5), 1, 0.5);
            let middle = textureSampleLevel(photo, soft, vec2(0.5), 0).r;
            textureStore(seen, vec2(0), vec4(middle, lit, textureLoad(shade, vec2(0), 0, 0), 1));
        }}"""
    given = dict(
        photo=np.float16([[1, 3]]), shade=np.float32([[[0.25]], [[0.75]]]), seen=np.zeros((1, 1, 4), np.float32)
    )
    given["test"] = webgpu.sampler(filter="nearest", compare="less")
    assert webgpu.job(webgpu.shader(text=source), threads=1, **given).run().seen.tolist() == [[[2, 1, 0.25, 1]]]


def test_subgroups_and_a_preamble(webgpu):
    source = f"{OUT} @compute @workgroup_size(4) fn main() {{ out[0] = subgroupAdd(one()); }}"
    shader = webgpu.shader(text=source, preamble="enable subgroups, f16;\nfn one() -> f32 { return f32(1h); }")
    assert webgpu.job(shader, threads=4, out=np.zeros(1, np.float32)).run().out[0] == 4


def test_a_draw_keeps_webgpus_y_and_winding(webgpu, write):
    source = """struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) shade: u32 }
        @group(0) @binding(0) var<uniform> tint: vec4f;
        @vertex fn place(@location(3) at: vec2f, @location(0) shade: u32) -> Corner {
            return Corner(vec4(at, 0, 1), shade);
        }
        @fragment fn paint(corner: Corner) -> @location(0) vec4f { return tint * f32(corner.shade); }"""
    given = dict(at=np.float32([[-9, 0], [9, 0], [0, 9]]), shade=np.uint32([2, 0, 0]), tint=[0.1, 0, 0, 0])
    job = webgpu.draw(write(source, ".wgsl"), size=(1, 2), **given)
    assert job.raster(cull="back").run().image[:, 0, 0].tolist() == [51, 0]
    assert not job.raster(cull="front").run().image.any()


def test_a_fragment_shader_alone_gets_its_uv_and_two_files_may_use_one_binding(webgpu, write):
    tint = "@group(0) @binding(0) var<uniform> {}: f32;"
    paint = "@fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f { return vec4(uv, blue, 1); }"
    fragment, image = write(tint.format("blue") + paint, ".wgsl"), np.zeros((2, 1, 4), np.float32)
    assert webgpu.draw(fragment, image=image, blue=3).run().image[:, 0, :3].tolist() == [[0.5, 0.25, 3], [0.5, 0.75, 3]]
    place = """struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f }
        @vertex fn main() -> Out { return Out(vec4(0, 0.5, 0, 1), vec2(red)); }"""
    job = webgpu.draw(
        write(tint.format("red") + place, ".wgsl"), fragment, image=image, vertices=1, topology="points", red=2, blue=3
    )
    assert job.run().image[:, 0, :3].tolist() == [[2, 2, 3], [0, 0, 0]]


def test_wgpus_objection_names_the_users_line(webgpu, write):
    x, source = np.ones(4, np.float32), write(SAXPY.replace("scalars.a *", "gain *"), ".wgsl")
    with pytest.raises(GpuError, match=r"(?s)\.wgsl does not compile: no definition .*`gain`.*wgsl:9:.*preamble="):
        webgpu.job(source, threads=4, x=x, y=x).run()
    with pytest.raises(ShaderError, match="is WGSL, which takes no defines="):
        webgpu.job(source, threads=4, defines={"A": 1})
    both = webgpu.buffer(x)
    with pytest.raises(GpuError, match="WebGPU forbids that x shares its buffer"):
        webgpu.job(write(SAXPY, ".wgsl"), threads=4, x=both, y=both, a=1).run()
