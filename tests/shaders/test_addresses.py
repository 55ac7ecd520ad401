"""Buffers whose addresses move after a job was made. What is written through them must still come back."""

import numpy as np
import pytest

from pytest_mangekyo.job.plan import exchanged

FLOATS = """#extension GL_EXT_buffer_reference : require
    #extension GL_ARB_gpu_shader_int64 : require
    #extension GL_EXT_shader_atomic_int64 : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };"""
TABLE = FLOATS + "layout(binding = 0) buffer T { Floats all[]; };"
PUSHED = TABLE + "layout(push_constant) uniform P { Floats p; };"
DOUBLING = "all[0].v[0] *= 2;"


@pytest.fixture
def job(gpu, glsl):
    return lambda declared, body, **given: gpu.job(glsl(declared, body, "local_size_x = 1"), threads=1, **given)


@pytest.fixture
def a(gpu):
    return gpu.buffer(np.float32([1]))


@pytest.fixture
def b(gpu):
    return gpu.buffer(np.float32([10]))


def table_of(gpu, *buffers):
    return gpu.buffer(np.array(buffers, object))


@pytest.mark.parametrize("count", [1, 2])
def test_the_host_writes_other_addresses(gpu, job, a, b, count):
    table = table_of(gpu, a, a)
    doubling = job(TABLE, DOUBLING + "all[1] = all[0];", all=table)
    doubling.run()
    table[:count].write([b] * count)
    earlier, later = doubling.run(), doubling.run()
    assert (earlier[b][0], later[b][0], later[a][0]) == (20, 40, 2)


def test_a_buffer_that_is_pointed_to_later_gets_the_shaders_padding(gpu, job):
    first, second = (gpu.buffer(np.float32([[1, 2, 3], [4, 5, 6]])) for _ in range(2))
    table = table_of(gpu, first)
    doubling = job(TABLE.replace("float v", "vec3 v"), "all[0].v[1] *= 2;", all=table)
    table.write([second])
    assert doubling.run()[second].tolist() == [[1, 2, 3], [8, 10, 12]]


def test_a_bound_buffer_is_pointed_to_later(gpu, job, a, b):
    table = table_of(gpu, a)
    adding = job(TABLE + "layout(binding = 1) buffer B { float b[]; };", "b[0] += all[0].v[0];", all=table, b=b)
    adding.run()
    table.write([b])
    assert adding.run().b[0] == 22


def test_an_address_is_written_and_the_test_ends(gpu, job, a, b):
    table = table_of(gpu, a, a)
    doubling = job(TABLE, DOUBLING + "all[1] = all[0];", all=table)
    doubling.run()
    table[:1].write([b])
    gpu._executor.end_test()
    assert doubling.run()[b][0] == 20


def test_a_shader_swaps_its_source_and_its_target(job, a, b):
    declared = FLOATS + "layout(binding = 0) buffer T { Floats x; Floats y; };"
    result = job(declared, "y.v[0] += x.v[0]; Floats old = x; x = y; y = old;", x=a, y=b).run(2)
    assert (result[a][0], result[b][0]) == (12, 11)


def test_a_shader_leaves_an_address_for_the_next(gpu, job, a):
    table = gpu.buffer(1, np.uint64)
    storing, doubling = job(PUSHED, "all[0] = p;", all=table, p=a), job(TABLE, DOUBLING, all=table)
    joined = storing.then(doubling).run()
    doubling.run()
    assert (joined[a][0], storing.run()[a][0]) == (2, 4)


def test_a_copy_brings_the_address(gpu, job, a):
    table = gpu.buffer(1, np.uint64)
    doubling = job(TABLE, DOUBLING, all=table)
    assert gpu.copy(table_of(gpu, a), table).then(doubling).run()[a][0] == 2


def test_an_atomic_gives_the_address(gpu, job, a):
    declared = FLOATS + "layout(binding = 0) buffer T { uint64_t all[]; };"
    assert job(declared, "Floats(atomicExchange(all[0], 0ul)).v[0] = 2;", all=table_of(gpu, a)).run()[a][0] == 2


def test_a_vertex_shader_hands_the_address_on(gpu, write, a):
    head = "#version 450\n#extension GL_EXT_buffer_reference_uvec2 : require\n" + FLOATS
    vertex = """layout(push_constant) uniform P { Floats p; }; layout(location = 0) out uvec2 at;
        void main() { at = uvec2(p); gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; }"""
    fragment = """layout(location = 0) flat in uvec2 at; layout(location = 0) out vec4 colour;
        void main() { Floats(at).v[0] = 2; colour = vec4(1); }"""
    stages = write(head + vertex, ".vert"), write(head + fragment, ".frag")
    assert gpu.draw(*stages, size=(1, 1), vertices=1, topology="points", p=a).run()[a][0] == 2


def test_numbers_whose_bytes_spell_an_address_between_words_are_left_alone():
    address, token = 0x4A0_0000, 2**64 - 1
    memory = np.uint32([0, 0x4A0, 0, address, 0])
    found = np.frombuffer(exchanged(memory.tobytes(), [(address, token)]), np.uint32)
    assert found.tolist() == [0, 0x4A0, 0, 2**32 - 1, 2**32 - 1]
