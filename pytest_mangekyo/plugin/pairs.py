"""The `gpu_pair` fixture. It rests on a private one, by which the plugin knows that a test means ours."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from ..device.selection import PairInfo
from ..errors import explains_itself
from .runtime import RUNTIME

if TYPE_CHECKING:
    from .api.gpu_pair import GpuPair

__tracebackhide__ = explains_itself


@pytest.fixture(scope="session")
def _mangekyo_pair(_mangekyo_device: PairInfo) -> PairInfo:
    return _mangekyo_device


@pytest.fixture(scope="session")
def gpu_pair(request: pytest.FixtureRequest, _mangekyo_pair: PairInfo) -> Iterator["GpuPair"]:
    """Runs the test on each pair of the selected devices. `gpu_pair.share(mode, make)` makes a job for both."""
    with request.config.stash[RUNTIME].lend_pair(_mangekyo_pair) as lent:
        yield lent
