"""What host programs do with buffers: groups, slices, views, writes, addresses and arrays of descriptors."""

import numpy as np
import pytest

from pytest_mangekyo import ShaderError
from pytest_mangekyo.shader.spirv import Module

WORDS = "layout(binding = 0) buffer W { uint w[]; };"
REFERENCES = "#extension GL_EXT_buffer_reference : require\n"
FLOATS = REFERENCES + "layout(buffer_reference) buffer Floats { float v[]; };"


@pytest.fixture(scope="session")
def adding(glsl):
    return glsl(WORDS, "if (i < w.length()) w[i] += 1;")


def test_groups_are_counted_by_the_host_or_by_the_device(gpu, glsl):
    count = glsl(WORDS, "atomicAdd(w[0], 1);", "local_size_x = 4, local_size_y = 2")
    assert gpu.job(count, threads=gpu.groups(3, 5, 2), w=[0]).run().w[0] == 240
    counts = gpu.buffer(4, np.uint32)
    plan = gpu.job(glsl(WORDS, "w[i] = i + 1;", "local_size_x = 4"), threads=4, w=counts)
    result = plan.then(gpu.job(count, threads=gpu.groups(counts[1:]), w=[0])).run()
    assert result.w[0] == 2 * 3 * 4 * 8
    with pytest.raises(ShaderError, match="takes a buffer of 3 uint32"):
        gpu.job(count, threads=gpu.groups(counts[2:]), w=[0])


def test_slices_of_one_buffer_are_bound_apart(gpu, glsl, adding):
    pool = gpu.buffer(np.arange(256, dtype=np.uint32))
    double = glsl(WORDS + "layout(binding = 1) readonly buffer R { uint r[]; };", "w[i] = 2 * r[i] + r.length();")
    first = gpu.job(adding, threads=256, w=pool[64:128])
    result = first.then(gpu.job(double, threads=64, r=pool[64:128], w=pool[-64:])).run()
    middle = np.arange(65, 129)
    assert result[pool].tolist() == [*range(64), *middle, *range(128, 192), *(2 * middle + 64)]
    assert result.w.tolist() == result[pool[192:]].tolist() == list(2 * middle + 64)
    assert gpu.copy(pool[:4], pool[4:8]).run()[pool][:9].tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 8]


def test_a_slice_that_the_device_cannot_bind_is_a_skip(variant, adding):
    gpu = variant()
    pool = gpu.buffer(256, np.uint8)
    with pytest.raises(pytest.skip.Exception, match="minStorageBufferOffsetAlignment that allows a part at byte 2"):
        gpu.job(adding, threads=1, w=pool[2:130].view(np.uint32))
    with pytest.raises(ValueError, match="with no gaps"):
        pool[::2]


def test_a_view_is_the_same_bytes(gpu, glsl, adding):
    floats = gpu.buffer(np.float32([1, 2]))
    negate = glsl("layout(binding = 0) buffer F { float f[]; };", "if (i < 2) f[i] = -f[i];")
    job = gpu.job(negate, threads=2, f=floats).then(gpu.job(adding, threads=2, w=floats.view(np.uint32)))
    result = job.run()
    assert result.f.tolist() == np.nextafter(np.float32([-1, -2]), -9).tolist()
    assert result.w.dtype == np.uint32
    with pytest.raises(ShaderError, match="its dtype is float32, not uint32"):
        gpu.job(adding, threads=2, w=floats)


def test_the_next_run_sees_what_was_written_and_an_earlier_result_does_not(gpu, adding):
    words = gpu.buffer(4, np.uint32)
    job = gpu.job(adding, threads=4, w=words)
    first = job.run()
    words.write([10, 20, 30, 40])
    second = job.run()
    words[1:3].write(7)
    assert [each.w.tolist() for each in (job.run(), second, first)] == [[12, 8, 8, 42], [11, 21, 31, 41], [1] * 4]
    words[3:].write([0])
    assert job.fresh().run(5).w.tolist() == [13, 9, 9, 1]
    with pytest.raises(ValueError, match=r"takes uint32 \(4,\), not float32"):
        words.write(np.zeros(4, np.float32))


def test_what_the_host_wrote_over_is_no_proof(gpu, glsl, adding):
    words = gpu.buffer(4, np.uint32)
    job = gpu.job(adding, threads=4, w=words)
    job.run()
    words.write(1)
    assert gpu.job(glsl(WORDS, "if (i == 0) w[0] = w[1] + 1;"), threads=1, w=words).run().w[0] == 2
    assert not gpu._executor.output_was_read(job)


@pytest.mark.parametrize("block", ["push_constant", "binding = 0"])
def test_addresses_in_constants(gpu, glsl, block):
    shader = glsl(
        f"{FLOATS} layout({block}) uniform P {{ Floats x; Floats y; }};", "y.v[i] += x.v[i];", "local_size_x=2"
    )
    pool = gpu.buffer(np.float32(range(8)))
    job = gpu.job(shader, threads=2, x=np.float32([10, 20]), y=pool[4:])
    assert job.run(2).y.tolist() == [24, 45, 6, 7]
    assert gpu._executor.output_was_read(job)
    with pytest.raises(ShaderError, match="it is a device address"):
        gpu.job(shader, threads=2, x=4096, y=pool)


def test_addresses_in_structs_lead_to_further_addresses(gpu, glsl):
    declared = f"""
        #extension GL_EXT_buffer_reference_uvec2 : require
        {REFERENCES}
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node {{ Node next; uint value; }};
        struct Head {{ Node first; uint total; }};
        layout(binding = 0) buffer Heads {{ Head heads[]; }};
    """
    walk = "for (Node at = heads[i].first; uvec2(at) != uvec2(0); at = at.next) heads[i].total += at.value;"
    chain = dict(value=1, next=dict(value=20, next=dict(value=300, next=None)))
    heads = [dict(first=chain, total=0), dict(first=None, total=5)]
    result = gpu.job(glsl(declared, walk, "local_size_x = 2"), threads=2, heads=heads).run()
    assert result.heads["total"].tolist() == [321, 5]


def test_a_slang_pointer(gpu):
    text = (
        '[shader("compute")] [numthreads(4, 1, 1)] void main(uint i: SV_DispatchThreadID, uniform int* p) { p[i]--; }'
    )
    assert gpu.job(gpu.shader(text=text), threads=4, p=np.int32([1, 2, 3, 4])).run().p.tolist() == [0, 1, 2, 3]


def test_an_address_outlasts_the_device_s_process(gpu, glsl):
    target = gpu.buffer(np.float32([1]))
    table = gpu.buffer(np.array([target], object))
    shader = glsl(FLOATS + "layout(binding = 0) buffer T { Floats all[]; };", "all[0].v[0] *= 2;", "local_size_x = 1")
    job = gpu.job(shader, threads=1, all=table)
    job.run()
    gpu._executor.end_test()
    gpu._executor.connection.kill()
    assert job.run()[target][0] == 4


def test_an_array_of_descriptors_is_a_list(gpu, glsl):
    declared = "layout(binding = 0) buffer Part { uint v[]; } parts[3];"
    shader = glsl(declared, "parts[2].v[0] = parts[0].v[0] + parts[1].v[1];", "local_size_x = 1")
    parts = [np.uint32([1]), gpu.buffer(np.uint32([0, 20])), [0]]
    assert [part.tolist() for part in gpu.job(shader, threads=1, parts=parts).run().parts] == [[1], [0, 20], [21]]
    with pytest.raises(ShaderError, match="takes a list of 3, not one of 2"):
        gpu.job(shader, threads=1, parts=parts[:2])


def test_resources_nest_in_structs_and_their_arrays(gpu):
    text = """
        struct Layer { StructuredBuffer<float> weights; float gain; };
        struct Model { Layer layers[2]; RWStructuredBuffer<float> total; };
        ParameterBlock<Model> model;
        [shader("compute")] [numthreads(1, 1, 1)] void main() {
            model.total[0] = model.layers[0].weights[0] * model.layers[0].gain + model.layers[1].weights[0];
        }
    """
    layers = [dict(weights=np.float32([3]), gain=2), dict(weights=np.float32([10]), gain=0)]
    result = gpu.job(gpu.shader(text=text), threads=1, model=dict(layers=layers, total=np.float32([0]))).run()
    assert result["model.total"][0] == 16


def test_a_constant_goes_by_its_name_or_its_id_but_not_by_both(gpu, glsl):
    shader = glsl(WORDS + "layout(constant_id = 3) const uint WIDTH = 1;", "w[0] = WIDTH;")
    assert gpu.job(shader, threads=1, w=[0], constant_3=9).run().w[0] == 9
    with pytest.raises(ShaderError, match="constant 3 is already set"):
        gpu.job(shader, threads=1, w=[0], constant_3=9, WIDTH=8)


@pytest.mark.of_api("vulkan")
def test_hlsl_may_choose_between_two_buffers(gpu):
    text = """RWStructuredBuffer<int> p, q;
        [numthreads(1, 1, 1)] void main(uniform int c) { RWStructuredBuffer<int> z = q; if (c > 0) z = p; z[0] = 2; }"""
    job = gpu.job(gpu.shader(text=text, language="hlsl"), threads=1, p=[1], q=[1], c=1)
    assert Module(job._steps[0].program.code).version >= (1, 4), "below that, the choice is invalid SPIR-V"
    result = job.run()
    assert (result.p[0], result.q[0]) == (2, 1)
