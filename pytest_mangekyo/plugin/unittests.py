"""Runs the methods of a unittest.TestCase on each device. pytest itself parametrizes none of them."""

from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.unittest import TestCaseFunction

from .items import DEVICE, uses


class _OnDevice(TestCaseFunction):
    def _getinstance(self) -> Any:
        # Its own name ends in the device's.
        return self.parent.obj(self.originalname)  # type: ignore[union-attr]


def for_each_device(collector: pytest.Class, item: Any) -> Iterator[Any]:
    if not isinstance(item, TestCaseFunction) or not uses(item, DEVICE):
        yield item
        return
    for case in collector._genfunctions(item.name, getattr(collector.obj, item.name)):
        yield _OnDevice.from_parent(
            collector, name=case.name, originalname=item.name, callspec=case.callspec, fixtureinfo=case._fixtureinfo
        )
