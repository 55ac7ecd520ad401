import pytest


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MANGEKYO_GPU"):
        monkeypatch.delenv(name, raising=False)
