"""printf in a shader lands in the test's output."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mangekyo.shader.probes.printing import Message, printed

pytestmark = pytest.mark.usefixtures("valid_probes")
PRINTS = "#extension GL_EXT_debug_printf : require\n"
OUT = "layout(binding = 0) buffer Y { uint y[]; };"


def lines(capsys):
    return capsys.readouterr().out.splitlines()


def test_glsl_prints_every_kind_of_value_in_each_frame_and_pass(gpu, glsl, capsys):
    body = r"""y[i]++; if (i == 3) {
        debugPrintfEXT("frame %u: %d %5.2f %#x %v3f 100%%", y[i], -int(i), 0.5 * i, 255u, vec3(1, 2, i));
        debugPrintfEXT("plain\n"); }"""
    y = gpu.buffer(64, np.uint32)
    first = gpu.job(glsl(PRINTS + OUT, body), threads=64, y=y)
    second = gpu.job(glsl(PRINTS + OUT, 'if (i == 0) debugPrintfEXT("then %d", y[0] > 1);'), threads=64, y=y)
    assert first.then(second).run(2).y.tolist() == [2] * 64
    values = "-3  1.50 0xff 1.000000, 2.000000, 3.000000 100%"
    assert lines(capsys) == [f"frame 1: {values}", "plain", "then 0", f"frame 2: {values}", "plain", "then 1"]


@pytest.mark.parametrize("suffix", [".hlsl", ".slang"])
def test_hlsl_and_slang_print(gpu, write, capsys, suffix):
    source = r"""RWStructuredBuffer<float> y; [shader("compute")] [numthreads(2, 1, 1)]
        void main(uint i : SV_DispatchThreadID) { y[i] = i + 0.25; printf("y[%u] = %g\n", i, y[i]); }"""
    assert gpu.job(write(source, suffix), threads=2, y=np.zeros(2, np.float32)).run().y.tolist() == [0.25, 1.25]
    assert sorted(lines(capsys)) == ["y[0] = 0.25", "y[1] = 1.25"]


def test_wide_and_narrow_numbers_keep_their_values(gpu, glsl, capsys):
    types = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
    values = "uint64_t(y[0] + 1) << 40, int64_t(y[0]) - 5, y[0] + 0.1lf, float16_t(y[0] + 1.5), int16_t(y[0]) - 2s"
    shader = glsl(types + PRINTS + OUT, f'debugPrintfEXT("%lu %ld %.17lf %g %d", {values});', "local_size_x = 1")
    gpu.job(shader, threads=1, y=np.zeros(1, np.uint32)).run()
    assert lines(capsys) == [f"{1 << 40} -5 {0.1:.17f} 1.5 -2"]


def test_both_stages_of_a_draw_print(gpu, write, capsys):
    corner = "gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"
    vertex = f'#version 450\n{PRINTS}void main() {{ {corner} debugPrintfEXT("vertex %d", gl_VertexIndex); }}'
    pixel = 'colour = vec4(1); debugPrintfEXT("pixel %.1v2f", gl_FragCoord.xy);'
    fragment = f"#version 450\n{PRINTS}layout(location = 0) out vec4 colour; void main() {{ {pixel} }}"
    assert gpu.draw(write(vertex, ".vert"), write(fragment, ".frag"), size=(2, 1)).run().image.min() == 255
    assert set(lines(capsys)) == {"vertex 0", "vertex 1", "vertex 2", "pixel 0.5, 0.5", "pixel 1.5, 0.5"}


def test_a_flood_is_cut_short_and_counted_and_timed_frames_are_silent(gpu, glsl, capsys):
    count = 1 << 16
    job = gpu.job(glsl(PRINTS + OUT, 'y[i] = i; debugPrintfEXT("%u", i);'), threads=count, y=np.zeros(count, np.uint32))
    assert job.run().y.tolist() == list(range(count))
    *shown, note = lines(capsys)
    assert len(set(map(int, shown))) == 1000
    assert note == "[printf: 64,536 more calls not shown, nor any later in this test]"
    job.run()
    assert lines(capsys) == []
    job.time(0)
    assert lines(capsys) == [f"[printf: the timed frames of {job._name} print nothing; job.run() does]"]


def test_a_device_with_no_room_for_the_log_says_so(gpu, glsl, capsys, monkeypatch):
    job = gpu.job(glsl(PRINTS + OUT, 'y[i] = 1; debugPrintfEXT("a");'), threads=64, y=np.zeros(64, np.uint32))
    monkeypatch.setattr(gpu._executor, "info", replace(gpu.info, limits=replace(gpu.info.limits, storage_buffers=1)))
    assert job.run().y.all()
    assert "lacks the 2 storage buffers" in capsys.readouterr().out


def shown(template, letters, *values):
    message = Message(template, tuple(letters))
    return printed(struct.pack(f"<3I{letters}", 1, 0, message.key, *values), {message.key: message})[0][0]


@pytest.mark.parametrize(
    ("template", "letters", "values", "text"),
    [
        ("%u %x", "ii", (-1, -2), "4294967295 fffffffe"),
        ("%d|%f", "fI", (2.5, 3), "2.5|3.000000"),
        ("%d and %d", "I", (1,), "1 and %d"),
        ("%-4d|%04u|%c", "III", (1, 2, 65), "1   |0002|A"),
        ("%999999999d %q", "I", (1,), "%999999999d %q"),
    ],
)
def test_formats_follow_c_and_forgive_mistakes(template, letters, values, text):
    assert shown(template, letters, *values) == text


@settings(max_examples=200)
@given(st.text("%-+ #019.vlhdiuoxXaAeEfFgGcspn*({", max_size=12), st.floats(width=32), st.integers(-(2**63), 2**63 - 1))
def test_no_format_raises_or_swells(template, real, whole):
    assert len(shown(template, "fq", real, whole) + shown(template, "qf", whole, real)) < 4100
