import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gates.memory import findings, plateaus
from gates.memory.pattern import ladder
from pytest_mangekyo import ResultsFile

from ..support import ROOT

OUTSIDE = ROOT.parent / "shared/outside/results"
KIB = [size >> 10 for size in ladder(4 << 10, 512 << 20)]


@pytest.mark.skipif(not OUTSIDE.is_dir(), reason="Mangekyo's own results files are not beside the checkout")
@pytest.mark.parametrize("name", ["windows-rtx2080-reserialised.json", "linux-gpu-and-cpu.json"])
def test_real_curves_give_the_plateaus_stored_beside_them(name):
    (entry,) = (entry for entry in ResultsFile(OUTSIDE / name).read().records if entry["workload"] == "membw")
    levels = findings.levels(entry.curves, float(entry.config["streamingMinMiB"]))
    found = {key: value for key, value in levels.items() if key in entry.config}
    assert len(found) == 18
    # The stored figures come from points that had not yet been rounded to one decimal.
    assert found == pytest.approx({key: float(entry.config[key]) for key in found}, abs=0.101)


def test_the_ladder_ends_on_its_ceiling():
    assert ladder(2, 13) == [2, 3, 4, 6, 8, 12, 13]
    assert ladder(2, 8) == [2, 3, 4, 6, 8]
    assert ladder(2, 2) == [2]


def steps(*levels):
    """A curve over KIB, from (last size, value) pairs."""
    return [(size, next(value for last, value in levels if size <= last)) for size in KIB]


jitter = st.lists(st.floats(0.95, 1.05), min_size=len(KIB), max_size=len(KIB))


@given(jitter, st.integers(0, len(KIB) - 4))
def test_latency_levels_come_in_order_through_noise_and_one_spike(noise, spike):
    # A split L2, whose far half is too short a stretch to be a level, unless the spike makes it a point longer.
    assume(KIB[spike] not in (16 << 10, 24 << 10))
    clean = steps((192, 20), (24 << 10, 140), (48 << 10, 230), (512 << 10, 350))
    curve = [
        (x, y * factor * (1.25 if n == spike else 1))
        for n, ((x, y), factor) in enumerate(zip(clean, noise, strict=True))
    ]
    levels = plateaus.latency_levels(curve, 64 << 10)
    assert list(levels) == ["L1", "L2", "memory"]
    assert [level.value for level in levels.values()] == pytest.approx([20, 140, 350], rel=0.06)
    # A spike at the end of a level looks like the start of the climb.
    assert levels["L1"].last in ((128, 192) if KIB[spike] in (128, 192) else (192,))
    assert levels["L2"].last in (16 << 10, 24 << 10)


def test_a_level_that_creeps_up_stays_one_level():
    curve = steps((32, 20), (512, 100), (8 << 10, 135), (512 << 10, 400))
    assert {name: level.last for name, level in plateaus.latency_levels(curve, 64 << 10).items()} == {
        "L1": 32,
        "L2": 8 << 10,
        "memory": 512 << 10,
    }


def test_a_flat_tail_of_small_sets_or_a_rising_one_is_not_memory():
    curve = steps((192, 20), (512 << 10, 140))
    assert list(plateaus.latency_levels(curve[:20], 64 << 10)) == ["L1", "L2"]
    assert "memory" not in plateaus.latency_levels([*curve, (1 << 20, 200)], 64 << 10)


@given(st.lists(st.floats(0.1, 1e5), min_size=1, max_size=30), st.floats(0.01, 100))
def test_any_curve_has_a_peak_and_a_tail_within_its_range(values, least):
    curve = list(enumerate(values, 1))
    stretch, dropped = plateaus.peak(curve)
    assert min(values) <= stretch.value <= max(values)
    assert dropped in (None, stretch.last + 1)
    if cached := plateaus.cache(curve):
        assert cached[0].value >= 1.2 * plateaus.tail(curve).value
        assert cached[0].last <= cached[1]
    ordered = list(plateaus.latency_levels(curve, least).values())
    assert [level.first for level in ordered] == sorted({level.first for level in ordered})
