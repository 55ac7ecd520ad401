import os
from types import SimpleNamespace

from pytest_mangekyo.device.lock import DeviceLock
from pytest_mangekyo.plugin import progress

from ..support import described_device


def test_whoever_waits_is_told_who_holds_the_lock_even_in_a_quiet_log(monkeypatch, tmp_path, request):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    holder, waiter = DeviceLock(described_device()), DeviceLock(described_device())
    lines = []
    terminal = SimpleNamespace(isatty=False, write_line=lines.append, flush=lambda: None)
    plugins = SimpleNamespace(get_plugin={"terminalreporter": terminal}.get)
    display = progress.ProgressDisplay(SimpleNamespace(pluginmanager=plugins, get_verbosity=lambda: -1))
    display._name = "test_next"

    def show_and_give_way(waiting):
        display.show(waiting)
        holder.release()

    holder.acquire(display.show)
    waiter.acquire(show_and_give_way)
    waiter.release()
    (line,) = lines
    assert line.startswith(
        f"test_next: waiting for the device, held by process {os.getpid()} in {request.node.nodeid},"
    )
