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
from .items import DEVICE, id_without, parameters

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
        return str(Path(test_location.filepath).parent / FOLDER)

    def discover_snapshots(self, **_: Any) -> Any:
        from syrupy.data import SnapshotCollections

        return SnapshotCollections()


@functools.cache
def _shared(extension: type) -> type:
    return type(extension.__name__, (_SharedByDevices, extension), {})


class Goldens:
    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        snapshot: Any = pyfuncitem.funcargs.get("snapshot")
        if not isinstance(parameters(pyfuncitem).get(DEVICE), DeviceInfo) or not hasattr(snapshot, "use_extension"):
            return
        if snapshot.update_snapshots:
            _refuse_unsafe_update(pyfuncitem)
        pyfuncitem.funcargs["snapshot"] = snapshot.use_extension(_shared(snapshot.extension_class))


def _refuse_unsafe_update(item: pytest.Function) -> None:
    if item.path.is_relative_to(sysconfig.get_path("purelib")):
        pytest.fail("--snapshot-update does not rewrite the goldens of an installed package", pytrace=False)
    devices = {parameters(other)[DEVICE].id for other in item.session.items if DEVICE in parameters(other)}
    if len(devices) > 1:
        pytest.fail(
            "all devices share a golden, so the last would overwrite the rest: select one for --snapshot-update",
            pytrace=False,
        )
