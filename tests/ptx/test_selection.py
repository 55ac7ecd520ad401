import re
import subprocess
import sys

import pytest

from pytest_mangekyo.backend.cuda.card import CudaCard
from pytest_mangekyo.device.lock import lock_name
from pytest_mangekyo.device.naming import named
from pytest_mangekyo.device.selection import NoMatch
from pytest_mangekyo.errors import Unsupported
from pytest_mangekyo.instruments.ptx import cards

from ..support import ROOT, described_device

GEFORCE = CudaCard(0, "NVIDIA GeForce RTX 4090", "ab" * 16, "0000:01:00.0", 24 << 30, False, 89, 10**9, (13, 0))
HOPPER = CudaCard(1, "NVIDIA H100", "cd" * 16, "0000:02:00.0", 80 << 30, False, 90, 10**9, (13, 0))
#: Vulkan lists the GeForce, without its address, and not the H100.
VULKAN = named([described_device(name="llvmpipe", kind="software", uuid="00" * 16), described_device()])


@pytest.mark.parametrize(
    ("wanted", "ordinals"),
    [
        *[(None, [1]), ("all", [0, 1]), ("hardware", [0, 1]), ("0", [0]), ("2", [1]), ("lavapipe,h100", [1])],
        *[("cuda", [0, 1]), ("nvidia-geforce-rtx-4090-cuda", [0]), ("nvidia-h100-cuda", [1])],
    ],
)
def test_a_selection_means_the_same_cards_as_under_vulkan(wanted, ordinals):
    assert [each.card.ordinal for each in cards.among([GEFORCE, HOPPER], VULKAN, wanted)] == ordinals


def test_a_card_has_one_id_and_one_lock_under_both():
    (device,) = cards.among([GEFORCE], VULKAN, None)
    assert (device.id, lock_name(device.info)) == (VULKAN[0].id, lock_name(VULKAN[0]))


def test_selecting_other_devices_skips_but_selecting_nothing_is_an_error():
    with pytest.raises(Unsupported, match="'software' selects none of nvidia-geforce-rtx-4090"):
        cards.among([GEFORCE], VULKAN, "software")
    with pytest.raises(NoMatch, match=r"(?s)no device matches 'radeon'.*nvidia-h100"):
        cards.among([GEFORCE, HOPPER], VULKAN, "radeon")


def test_without_the_extra_the_reason_is_the_line_that_installs_it(monkeypatch):
    monkeypatch.setattr(cards, "_has_bindings", lambda: False)
    with pytest.raises(Unsupported, match=r'pip install "pytest-mangekyo\[cuda\]"'):
        cards.choose(None)


def test_the_real_bindings_have_every_name_that_we_use():
    """The stand-in cannot show that."""
    program = "import sys; from cuda.bindings import driver as cu; [eval(name) for name in sys.argv[1:]]"
    if not cards._has_bindings():
        pytest.skip('cuda-bindings is not installed: pip install "pytest-mangekyo[cuda]"')
    files = [*ROOT.glob("pytest_mangekyo/backend/cuda/*.py"), ROOT / "pytest_mangekyo/instruments/ptx/context.py"]
    source = "".join(file.read_text() for file in files)
    spelled = {
        r"\b(cu[A-Z]\w+)": "cu.{}",
        r"\b(CUDA_\w+)": "cu.CUresult.{}",
        r"option\.(\w+)": "cu.CUjit_option.{}",
        r"\bcu\.(CU[\w.]+)": "cu.{}",
        r"about\.(CU\w+)": "cu.CUfunction_attribute.{}",
        r'(?:attribute\(ordinal, |limit\()"([A-Z_]+)"': "cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_{}",
    }
    names = [form.format(name) for pattern, form in spelled.items() for name in re.findall(pattern, source)]
    assert len(names) > 30
    subprocess.run([sys.executable, "-c", program, *names], check=True)
