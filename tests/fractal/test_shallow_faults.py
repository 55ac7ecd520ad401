"""Every float32 gate must fail when its shader or renderer is subtly wrong, and pass when it is not."""

import numpy as np
import pytest

from gates.fractal import kernel, mirror, palettes
from gates.fractal import test_mandelbrot as mandelbrot
from gates.fractal import test_parity as parity

from ..planting import Fault, caught, faults, five_frames, judge, planted
from ..support import ROOT

PUBLISHED_DIGEST = "4e725df95c7e776418f31ad29e456c66b24f61a2a9c12b0ac78ddff6ae0df111"

COUNTS, SMOOTH, UNWRITTEN = "device.counts == near", "device.smooth == near", "pixels were left unwritten"
COLOURS, ALPHA = "actual == near(expected", "actual[..., 3] =="

NO_ALPHA = ("0xFF000000u | ", "")
#: A row is about as much as a band allows, so the driver's own outliers decide which check sees it first.
LAST_ROW = ("id.y >= height", "id.y >= height - 1")
TRANSPOSED = ("id.y * width + id.x", "id.x * width + id.y")
RED_AND_BLUE = ("bytes.r << 16 | bytes.g << 8 | bytes.b", "bytes.b << 16 | bytes.g << 8 | bytes.r")
OFF_BY_ONE = ("counts[index] = count", "counts[index] = pixel.in_set ? count : count + 1")
SWAPPED_BINDINGS = (
    "counts[index] = count;\n    smooth[index] = pixel.smooth;",
    "smooth[index] = asfloat(count);\n    counts[index] = asuint(pixel.smooth);",
)


class AnyGolden:
    """Stands in for `snapshot`, so that a failure is the device's."""

    def __call__(self, name):
        return self

    def __eq__(self, other):
        return True


@pytest.fixture
def shaders(tmp_path, monkeypatch, edit):
    folder = planted(tmp_path, "fractal/escape_time.hlsli", edit)
    for palette, baked in kernel.SHADER.items():
        monkeypatch.setitem(kernel.SHADER, palette, folder / "fractal" / baked.with_suffix(".hlsl").name)


@faults(
    by="rgba(words) ==",
    red_and_blue=RED_AND_BLUE,
    no_alpha=NO_ALPHA,
    last_row=LAST_ROW,
    transposed=TRANSPOSED,
    truncated=("* 255 + 0.5", "* 255"),
)
def test_smoke(gpu, shaders, edit):
    judge(edit, lambda: parity.test_smoke(gpu))


@faults(
    by=COUNTS,
    off_by_one=OFF_BY_ONE,
    swapped_bindings=SWAPPED_BINDINGS,
    too_few_iterations=("count < max_iterations &&", "count < max_iterations / 8 &&"),
    half_a_pixel=("- size / 2", "- size / 2 + 0.5"),
    usual_smoothing=Fault("log(log(max", "log(log2(max", by=SMOOTH),
    last_row=Fault(*LAST_ROW, by=(COUNTS, SMOOTH, UNWRITTEN)),
    transposed=TRANSPOSED,
)
def test_vulkanprobe(gpu, shaders, edit):
    judge(edit, lambda: parity.test_vulkanprobe(gpu))


@faults(
    by=COLOURS,
    no_alpha=NO_ALPHA,
    last_row=Fault(*LAST_ROW, by=(COLOURS, ALPHA)),
    no_green=("bytes.g << 8", "0"),
    off_by_one=("float(count + 1)", "float(count)"),
)
def test_colorprobe(gpu, shaders, edit):
    judge(edit, lambda: parity.test_colorprobe(gpu, PUBLISHED_DIGEST))


@faults(
    by=COLOURS,
    red_and_blue=RED_AND_BLUE,
    swapped_bindings=Fault(*SWAPPED_BINDINGS, by=COUNTS),
    stale_width=Fault("id.y * width + id.x", "min(id.y * 128 + id.x, width * height - 1)", by=COUNTS),
    no_dither=("+ 0.5 + offset", "+ 0.5"),
    dither_transposed=("BayerRank(at)", "BayerRank(at.yx)"),
)
def test_vulkanrenderprobe(gpu, shaders, edit):
    judge(edit, lambda: parity.test_vulkanrenderprobe(gpu, AnyGolden()))


def test_a_stale_buffer_after_a_resize(gpu, monkeypatch):
    resize = kernel.Renderer._resize

    def keeps_the_old_colours(self, shape):
        old = dict(self._buffers)
        resize(self, shape)
        self._buffers["colours"] = old.get("colours", self._buffers["colours"])

    monkeypatch.setattr(kernel.Renderer, "_resize", keeps_the_old_colours)
    with pytest.raises(AssertionError, match="shapes differ"):
        parity.test_vulkanrenderprobe(gpu, AnyGolden())


def test_a_pipeline_that_is_kept_when_the_palette_changes(gpu, monkeypatch):
    monkeypatch.setitem(kernel.SHADER, "lagoon", kernel.SHADER["ember"])
    with caught(COLOURS):
        parity.test_vulkanrenderprobe(gpu, AnyGolden())


def test_the_render_probe_builds_one_pipeline_for_each_palette_and_one_without(gpu):
    parity.test_vulkanrenderprobe(gpu, AnyGolden())
    assert gpu._executor.connection.session.backend.census()["pipelines"] == len(palettes.PALETTES) + 1


@faults(
    off_by_one=Fault(*OFF_BY_ONE, by="np.where(settled, sample"),
    last_row=Fault(*LAST_ROW, by=UNWRITTEN),
    half_the_iterations=Fault(
        "count++)\n        z =",
        "count = count + 1 == max_iterations / 2 ? max_iterations : count + 1)\n        z =",
        by="no pixel escapes after 256",
    ),
)
def test_mandelbrot(gpu, shaders, edit):
    judge(edit, lambda: mandelbrot.test_mandelbrot(gpu, five_frames, side=128, iterations=512))


def test_the_golden_is_the_published_digest_and_the_mirror_gives_the_known_figures():
    assert f"'{PUBLISHED_DIGEST}'" in (ROOT / "gates/fractal/__goldens__/test_parity.ambr").read_text()
    counts = mirror.render(mirror.WHOLE_SET).counts
    assert ((counts == 256).sum(), len(np.unique(counts)), counts.sum()) == (2048, 84, 580782)
    assert (mirror.render(parity.UPRIGHT).counts == 200).sum() == 3201
    assert len(np.unique(palettes.colours(parity.UPRIGHT, "greyscale"))) == 131
    assert palettes.bayer(8)[0].tolist() == [0, 32, 8, 40, 2, 34, 10, 42]
