"""The inference shaders' workloads must fail when a shader is subtly wrong."""

import pytest

from gates.inference import test_device as device

from ..planting import SOUND, five_frames, judge, planted

CHECKS = {
    "matvec_fp32": lambda gpu: device.test_matvec(gpu, five_frames, "fp32", 2056, 1, "8", 0),
    "matvec_fp16": lambda gpu: device.test_matvec(gpu, five_frames, "fp16", 2056, 1, "8", 0),
    "softmax": lambda gpu: device.test_softmax(gpu, five_frames, 2, 9004, 0),
    "rmsnorm": lambda gpu: device.test_rmsnorm(gpu, five_frames, 2, 2052, 0),
    "attention": lambda gpu: device.test_attention(gpu, five_frames, 2, 300, 0),
}
#: The shader, the file that is edited, and the edit. The quick tier runs the sound shaders.
FAULTS = {
    "the_ragged_end_left_out": ("matvec_fp32", "matvec.slangh", ("start < elements;", "start + GROUP <= elements;")),
    "halves_swapped": ("matvec_fp16", "matvec_fp16.slang", ("unpacked(bits.zw)", "unpacked(bits.wz)")),
    "rows_all_alike": ("spread", "spread.slang", ("strip[id.y + id.x]", "strip[id.x]")),
    "sum_not_rescaled": ("softmax", "softmax.slang", ("total *= exp(most - higher);", "")),
    "a_wave_left_out": ("softmax", "group.slangh", ("uint wave = 0;", "uint wave = 1;")),
    "no_epsilon": ("rmsnorm", "rmsnorm.slang", (" + 1e-5);", ");")),
    "padding_has_weight": ("attention", "attention.slang", ("thread < count ?", "thread <= count ?")),
    "stretches_on_their_own_scales": ("attention_join", "attention_join.slang", ("exp(scales[stretch].x - peak)", "1")),
}
MATVEC, ROWS = "timed.y == product", "timed.y.reshape(x.shape) =="
#: Each workload's comparison with its reference.
CAUGHT_BY = {
    "matvec_fp32": MATVEC,
    "matvec_fp16": MATVEC,
    "softmax": ROWS,
    "rmsnorm": ROWS,
    "attention": "exact.near_attention(",
}
USED_BY = {"spread": "matvec_fp32", "attention_join": "attention"}


@pytest.mark.parametrize(
    ("shader", "file", "edit"), [("rmsnorm", "rmsnorm.slang", SOUND), *FAULTS.values()], ids=["sound", *FAULTS]
)
def test_a_wrong_shader(gpu, tmp_path, monkeypatch, shader, file, edit):
    folder = planted(tmp_path, f"inference/{file}", edit)
    monkeypatch.setitem(device.SHADER, shader, folder / f"inference/{shader}.slang")
    workload = USED_BY.get(shader, shader)
    judge(edit, lambda: CHECKS[workload](gpu), by=CAUGHT_BY[workload])


def test_the_fastest_shape_is_one_that_is_right(gpu, score, monkeypatch):
    monkeypatch.setattr(device, "SHAPES", (1, 2))
    device.test_matvec(gpu, score, "fp32", 1024, 1, "best", 0)
