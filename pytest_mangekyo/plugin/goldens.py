"""Makes syrupy's `snapshot` safe in a test that runs on whichever devices are present.

Stock syrupy keeps a snapshot for each device id, fails the run over an absent device's or a deselected tier's,
and deletes those on update. Here all devices share one golden, in a folder that syrupy does not sweep.
"""

import functools
import sysconfig
from pathlib import Path
from typing import Any

import pytest

from ..info import DeviceInfo
from .items import DEVICE, id_without, parameters, uses

FOLDER = "__goldens__"


class _SharedByDevices:
    @classmethod
    def get_snapshot_name(cls, *, test_location: Any, index: Any = 0) -> str:
        item = test_location.item
        own = id_without(item, parameters(item)[DEVICE].id)
        name = super().get_snapshot_name(test_location=test_location, index=index)  # type: ignore[misc]
        return str(name.replace(f"[{item.callspec.id}]", f"[{own}]" if own else "", 1))

    @classmethod
    def dirname(cls, *, test_location: Any) -> str:
        """Keeps the folder for each module that single-file extensions add."""
        usual = Path(super().dirname(test_location=test_location))  # type: ignore[misc]
        own_folder = [usual.name] * (usual.name == test_location.basename)
        return str(Path(test_location.filepath).parent.joinpath(FOLDER, *own_folder))

    def discover_snapshots(self, **_: Any) -> Any:
        from syrupy.data import SnapshotCollections

        return SnapshotCollections()


@functools.cache
def _shared_extension(extension: type) -> type:
    return type(extension.__name__, (_SharedByDevices, extension), {})


@functools.cache
def _shared_assertion(assertion: Any) -> type:
    """A subclass, so that use_extension() and snapshot(extension_class=) stay shared too."""

    def extension(self: Any) -> Any:
        chosen: Any = type(assertion.extension.fget(self))
        return _shared_extension(chosen)()

    return type(assertion.__name__, (assertion,), {"extension": property(extension)})


class Goldens:
    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest) -> Any:
        value = yield
        is_syrupys = fixturedef.argname == "snapshot" and fixturedef.func.__module__ == "syrupy"
        if is_syrupys and isinstance(parameters(request.node).get(DEVICE), DeviceInfo):
            value.__class__ = _shared_assertion(value.__class__)
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        is_ours = uses(item, DEVICE) or item.path.is_relative_to(Path(__file__).parents[1])
        if uses(item, "snapshot") and is_ours and item.config.getoption("update_snapshots", False):
            _refuse_unsafe_update(item)


def _refuse_unsafe_update(item: pytest.Item) -> None:
    if item.path.is_relative_to(sysconfig.get_path("purelib")):
        pytest.fail("--snapshot-update does not rewrite the goldens of an installed package", pytrace=False)
    devices = {parameters(other)[DEVICE].id for other in item.session.items if DEVICE in parameters(other)}
    if len(devices) > 1 and uses(item, DEVICE):
        pytest.fail(
            "all devices share a golden, so the last would overwrite the rest: select one for --snapshot-update",
            pytrace=False,
        )
