"""Which devices of different APIs are one card, and what --gpu-api selects of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mangekyo.device.apis import ApiChoice, MissingApi, api_choice
from pytest_mangekyo.device.cards import by_card
from pytest_mangekyo.device.discovery import Found
from pytest_mangekyo.device.lock import lock_name
from pytest_mangekyo.device.naming import named
from pytest_mangekyo.device.selection import NoMatch, card_listing, pairs
from pytest_mangekyo.errors import GpuError, Unsupported

from ..support import described_device as device

H100 = dict(name="NVIDIA H100")
SOFT = dict(name="llvmpipe (LLVM 15.0.6, 256 bits)", kind="software")
VULKAN = named(
    [
        device(**H100, pci="0000:01:00.0", uuid="1" * 32),
        device(**H100, pci="0000:02:00.0", uuid="2" * 32),
        device(**SOFT, driver_version="Mesa 22.3.6"),
        device(**SOFT, driver_version="Mesa 26.2.3"),
    ]
)
OPENGL = [
    device(**H100, api="opengl", api_version=(4, 6, 0), uuid="2" * 32, kind="other", memory_bytes=0),
    device(**SOFT, api="opengl", api_version=(4, 6, 0), uuid="", driver_version="Mesa 26.2.3"),
]
WEBGPU = [
    device(**H100, api="webgpu", api_version=(0, 0, 0), uuid="", pci="0000:01:00.0", _route=route)
    for route in ("", "dx12")
]
MACHINE = by_card(VULKAN, [OPENGL, WEBGPU])
FIRST, SECOND = "nvidia-h100-pci-01-00", "nvidia-h100-pci-02-00"


def test_a_card_on_another_api_has_its_id_lock_and_sensors():
    assert [each.id for each in MACHINE] == [
        *(FIRST, f"{FIRST}-webgpu", f"{FIRST}-dx12-webgpu", SECOND, f"{SECOND}-opengl"),
        *("llvmpipe-1", "llvmpipe-2", "llvmpipe-2-opengl"),
    ]
    vulkan, opengl = MACHINE[3:5]
    assert (lock_name(opengl), opengl.uuid, opengl.kind) == (lock_name(vulkan), vulkan.uuid, "discrete")
    assert opengl._identity == OPENGL[0]._identity, "its back end finds it again by what it reported"
    assert len(pairs(MACHINE)) == len(pairs(VULKAN))


def test_the_listing_has_a_line_for_each_card():
    first, second, *others = card_listing(MACHINE)
    assert first.endswith("Vulkan 1.3, WebGPU, WebGPU on DX12, 24 GiB")
    assert second.startswith(f"1  {SECOND}  ")
    assert len(others) == 2


@pytest.mark.parametrize(
    ("stranger", "name"),
    [
        (dict(**H100, uuid="3" * 32), "nvidia-h100-opengl"),
        (dict(**SOFT, driver_version="Mesa 24.0.1"), "llvmpipe-opengl"),
        (dict(name="AMD Radeon", uuid=""), "amd-radeon-opengl"),
    ],
)
def test_a_card_that_vulkan_does_not_list_comes_last_and_has_its_own_lock(stranger, name):
    *listed, last = by_card(VULKAN, [[device(**stranger, api="opengl")]])
    assert (listed, last.id) == (VULKAN, name)
    assert last.software or lock_name(last) not in ("gpu-", *map(lock_name, VULKAN))


@given(st.permutations(OPENGL))
def test_the_order_of_enumeration_does_not_matter(opengl):
    assert by_card(VULKAN, [opengl, WEBGPU]) == MACHINE


def chosen(apis, wanted, problems=None):
    choice = api_choice(apis, "--gpu-api") if apis else ApiChoice()
    return [MACHINE.index(each) for each in choice.select(Found(MACHINE, problems or {}), wanted, False)]


@pytest.mark.parametrize(
    ("apis", "wanted", "indices"),
    [
        (None, None, [0]),
        (None, "all", [0, 3, 5, 6]),
        (None, f"0,{SECOND}-opengl", [0, 4]),
        (None, "opengl", [4, 7]),
        ("all", None, [0, 1, 2]),
        ("opengl", None, [4]),
        ("opengl", "3", [7]),
        (" OpenGL,\n'Vulkan' ", "1", [3, 4]),
        ("all", "llvmpipe-2", [6, 7]),
        ("webgpu,all", "hardware", [0, 1, 2, 3, 4]),
    ],
)
def test_selection(apis, wanted, indices):
    assert chosen(apis, wanted) == indices


@pytest.mark.parametrize(
    ("apis", "wanted", "problems", "message"),
    [
        ("opengl", "0", {}, "no device that matches '0' has OpenGL"),
        ("vulkan,opengl", None, {}, "--gpu-api opengl: no selected card has OpenGL"),
        ("opengl", None, {"opengl": Unsupported("pip install it")}, "--gpu-api opengl: pip install it"),
        ("all", None, {"opengl": GpuError("it crashed")}, "--gpu-api all: it crashed"),
    ],
)
def test_an_api_that_is_named_and_missing_or_that_is_broken_stops_the_run(apis, wanted, problems, message):
    with pytest.raises(MissingApi, match=message):
        chosen(apis, wanted, problems)


def test_all_does_without_an_api_that_is_not_installed():
    assert chosen("all", "2", {"webgpu": Unsupported("pip install it")}) == [5]


@pytest.mark.parametrize(
    ("text", "message"), [("", "not ''"), ("vulkan,gl", "nearest is opengl"), ("glide", "'glide'$")]
)
def test_an_unknown_api(text, message):
    with pytest.raises(NoMatch, match=message):
        api_choice(text, "--gpu-api")
