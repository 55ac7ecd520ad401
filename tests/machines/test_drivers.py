"""What Vulkan lets a driver answer, though ours never do."""

import numpy as np
import pytest

from pytest_mangekyo import near
from pytest_mangekyo.device.discovery import discover
from pytest_mangekyo.errors import GpuError

from ..support import SAXPY

pytestmark = pytest.mark.of_api("vulkan")


@pytest.mark.parametrize("name", ["list shrinks", "list grows"])
def test_a_list_that_changes_between_the_two_calls_is_read_whole(devices, fault, name):
    fault.write_text(name)
    assert discover() == devices


@pytest.mark.parametrize(
    ("name", "message"),
    [("list never whole", "never gave a whole list"), ("no memory for formats", "out of device memory")],
)
def test_an_error_in_discovery_does_not_pass_for_a_lack(devices, fault, name, message):
    fault.write_text(name)
    with pytest.raises(GpuError, match=message):
        discover()


def doubles(gpu, write):
    x = np.ones(64, np.float32)
    return gpu.job(write(SAXPY), threads=x.size, x=x, y=x, a=1).run().y == near(2, ulp=0)


def test_a_device_without_a_local_heap_is_listed_and_works(variant, write, fault):
    fault.write_text("no local heap")
    assert doubles(variant(), write)


def test_calibrated_timestamps_are_turned_on(gpu, variant, write, fault):
    if gpu.info.driver != "llvmpipe":
        pytest.skip("only lavapipe is known to offer them")
    fault.write_text("tell extensions")
    assert doubles(variant(), write)
    assert "VK_EXT_calibrated_timestamps" in fault.read_text().split()
