import os

import pytest

pytest.importorskip("llvmlite", reason='the CPU kernels need llvmlite: pip install "pytest-mangekyo[cpu]"')

from pytest_mangekyo.instruments.cpu import detect, source, target
from pytest_mangekyo.instruments.cpu.native import NativeProgram


@pytest.fixture(scope="session")
def host():
    return target.host().at(None)


@pytest.fixture(scope="session")
def topology():
    """Of at most two processors, so that no test takes longer on a larger machine."""
    if not hasattr(os, "sched_getaffinity"):
        return detect.unpinned(2, 2, {})
    return detect.sysfs.read(sorted(os.sched_getaffinity(0))[:2])


@pytest.fixture
def planted(host, monkeypatch):
    """Compiles a program in this process, after one edit to one template. No edit may leave its buffers."""

    def build(edit, *parts):
        file, old, new = edit if len(edit) == 3 else ("drive", *edit)
        sound = source.template
        assert old in sound(file), "the kernel has changed; plant this fault again"
        monkeypatch.setattr(source, "template", lambda name: sound(name).replace(old, new, int(name == file)))
        return NativeProgram(host, *parts)

    return build
