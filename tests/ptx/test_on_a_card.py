"""Planted faults that need a real CUDA device."""

from pytest_mangekyo.instruments.ptx import kernel

from .support import variant


def test_a_foldable_chain_is_reported_as_folded(ptx, tmp_path):
    (tmp_path / "spec.txt").write_text("(mov|not).b32 _db32, _sb32;")
    folded, kept = ptx.time(tmp_path / "spec.txt").rows
    assert (folded.status, folded.latency, kept.status) == ("folded", None, "timed")


def test_a_wrong_opcode_fails_the_check(ptx, monkeypatch):
    from pytest_mangekyo.instruments.ptx.bench import ChainTimer

    bench, sound = ChainTimer(ptx._device.card), kernel.timed
    for right, wrong in (("add.rn", "sub.rn"), ("add.rn", "add.rz"), ("min", "max"), ("div.rn", "div.full")):
        planted = variant(f"{right}.f32 _df32, _sf32, _sf32")
        monkeypatch.setattr(kernel, "timed", sound)
        assert bench.measure(bench.build(planted)).status == "timed"
        monkeypatch.setattr(kernel, "timed", lambda *given, a=right, b=wrong: sound(*given).replace(a, b))
        assert bench.measure(bench.build(planted)).status == "wrong"
