"""Different GPUs that have one name, and so one id."""

import pytest

from pytest_mangekyo.history.twins import stragglers
from pytest_mangekyo.history.verdicts import Baselines
from pytest_mangekyo.info import chip_of

from ..histories.support import run, score
from ..support import described_device

RENOIR, PHOENIX = "1002:1636", "1002:15bf"


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("AMD Radeon Graphics (RADV GFX1103_R1)", PHOENIX),
        ("AMD Radeon(TM) Graphics", PHOENIX),
        ("Intel(R) Graphics (ADL GT2)", PHOENIX),
        ("AMD Radeon RX 6800 (RADV NAVI21)", None),
        ("NVIDIA H200", None),
    ],
)
def test_only_a_name_without_a_model_number_needs_its_chip(name, chip):
    assert chip_of(described_device(name=name, _chip=PHOENIX)) == chip


def test_a_score_is_held_only_against_its_own_chip():
    past = [run(1, score(3e-3, chip=RENOIR)), run(2, score(1e-3, chip=PHOENIX))]
    (now,) = run(3, score(3e-3, chip=RENOIR)).scores
    assert Baselines(past).judge(now, 0.03).word == "same"
    assert Baselines(past[1:]).judge(now, 0.03) is None
    assert Baselines([run(1, score(1e-3))]).judge(now, 0.03).word == "slower"


@pytest.mark.parametrize(("other", "slow"), [(RENOIR, 1), (PHOENIX, 0)])
def test_other_chips_are_no_twins(other, slow):
    fleet = run(1, score(3e-3, fleet="a", chip=RENOIR), score(1e-3, fleet="b", chip=other))
    assert len(list(stragglers(fleet.scores))) == slow
