import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.device.lock import lock_name
from pytest_mangekyo.device.naming import named
from pytest_mangekyo.device.selection import NoMatch, select

from ..support import described_device as device

OLD_LAVAPIPE = device(name="llvmpipe (LLVM 15.0.6, 256 bits)", kind="software", driver_version="Mesa 22.3.6", uuid="1")
NEW_LAVAPIPE = device(name="llvmpipe (LLVM 21.1.0, 512 bits)", kind="software", driver_version="Mesa 26.2.3", uuid="2")
INTEL = device(name="Intel(R) UHD Graphics 620 (KBL GT2)", kind="integrated", pci="0000:00:02.0")
DOZEN = device(name="Microsoft Direct3D12 (NVIDIA GeForce RTX 4090)", translated="Dozen")
TWINS = [device(pci="0000:01:00.0"), device(pci="0001:c1:00.0")]
MACHINE = named([OLD_LAVAPIPE, DOZEN, INTEL, *TWINS])


def ids(devices):
    return [each.id for each in devices]


def test_ids_and_their_order():
    assert ids(MACHINE) == [
        "nvidia-geforce-rtx-4090-pci-01-00",
        "nvidia-geforce-rtx-4090-pci-0001-c1-00",
        "nvidia-geforce-rtx-4090-dozen",
        "intel-uhd-graphics-620",
        "llvmpipe",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OLD_LAVAPIPE, NEW_LAVAPIPE),
        (device(), device(driver_version="590.2", uuid="cd" * 16)),
        (device(name="AMD Radeon RX 6800 (RADV SIENNA_CICHLID)"), device(name="AMD Radeon RX 6800 (RADV NAVI21)")),
    ],
)
def test_an_id_survives_a_driver_upgrade(before, after):
    assert ids(named([before])) == ids(named([after]))


@pytest.mark.parametrize(
    ("devices", "suffixes"),
    [
        ([NEW_LAVAPIPE, OLD_LAVAPIPE], ["llvmpipe-1", "llvmpipe-2"]),
        ([device(pci="0000:01:00.0", driver="NVK"), device(pci="0000:01:00.0")], ["4090-nvidia", "4090-nvk"]),
        ([device(uuid="1" * 32), device(uuid="2" * 32)], ["4090-11111111", "4090-22222222"]),
        ([device(), device(_occurrence=1)], ["4090-1", "4090-2"]),
    ],
)
def test_twins_are_told_apart(devices, suffixes):
    assert [name.removeprefix("nvidia-geforce-rtx-") for name in ids(named(devices))] == suffixes


def test_a_driver_that_is_listed_twice_gives_one_device():
    twice = [device(pci="0000:01:00.0"), device(pci="0000:01:00.0", _occurrence=1)]
    assert ids(named(twice)) == ["nvidia-geforce-rtx-4090"]


@given(st.permutations([OLD_LAVAPIPE, NEW_LAVAPIPE, DOZEN, INTEL, *TWINS]))
def test_ids_do_not_depend_on_the_order_of_enumeration(shuffled):
    assert named(shuffled) == named([OLD_LAVAPIPE, NEW_LAVAPIPE, DOZEN, INTEL, *TWINS])


@pytest.mark.parametrize(
    ("wanted", "indices"),
    [
        (None, [0]),
        ("all", [0, 1, 3, 4]),
        ("hardware", [0, 1, 3]),
        (" Software ", [4]),
        ("3", [3]),
        ("4090", [0, 1]),
        ("RTX 4090", [0, 1]),
        ("lavapipe, 0,intel,", [0, 3, 4]),
        ("0,0,pci-01", [0]),
    ],
)
def test_selection(wanted, indices):
    assert select(MACHINE, wanted, allow_translated=False) == [MACHINE[index] for index in indices]


@pytest.mark.parametrize("wanted", ["9", "-1", "radeon", "0,radeon", ",", "*"])
def test_a_term_that_matches_nothing_lists_the_devices(wanted):
    with pytest.raises(NoMatch, match=r"(?s)no device matches.*4  llvmpipe"):
        select(MACHINE, wanted, allow_translated=False)


def test_a_translated_driver_needs_its_flag():
    with pytest.raises(NoMatch, match="--gpu-translated"):
        select(MACHINE, "dozen", allow_translated=False)
    assert select(MACHINE, "all", allow_translated=True) == MACHINE


@given(st.text(max_size=12))
def test_any_text_selects_something_or_says_why_not(wanted):
    try:
        assert select(MACHINE, wanted, allow_translated=False)
    except NoMatch as error:
        assert "The devices are" in str(error)  # noqa: PT017


def test_a_lock_belongs_to_the_hardware():
    assert lock_name(OLD_LAVAPIPE) == lock_name(NEW_LAVAPIPE)
    assert lock_name(TWINS[0]) == lock_name(device(pci="0000:01:00.0", driver="NVK", uuid="0"))
    assert len({lock_name(each) for each in (*TWINS, OLD_LAVAPIPE)}) == 3
