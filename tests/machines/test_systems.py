"""What differs on Windows and macOS, as far as any system can check it."""

import ast
import errno
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_mangekyo import terminal
from pytest_mangekyo.device import lock
from pytest_mangekyo.folders import shared_temporary_folder
from pytest_mangekyo.process.child import Child
from pytest_mangekyo.process.starting import ending, interpreter

from ..support import ROOT, described_device

UNIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}


def test_a_child_has_the_null_device_for_input_and_the_process_id_that_we_know(tmp_path, monkeypatch):
    """On Windows, numpy never finishes loading while a thread waits on standard input."""
    (tmp_path / "curious.py").write_text(
        "import os\nclass Service:\n    def __init__(self, notify): pass\n"
        "    def look(self): return os.read(0, 1), os.getpid()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=";" if sys.platform == "win32" else ":")
    child = Child("curious:Service")
    try:
        assert child.call("look", patience=30) == (b"", child.pid)
    finally:
        child.kill()


def test_on_macos_a_child_looks_for_the_loader_where_homebrew_and_the_sdk_put_it(tmp_path):
    kits = [tmp_path / f"VulkanSDK/{version}/macOS/lib" for version in ("1.4.304.0", "1.4.99.0")]
    for kit in kits:
        kit.mkdir(parents=True)
    own = {"HOME": str(tmp_path), "VULKAN_SDK": "/sdk", "DYLD_FALLBACK_LIBRARY_PATH": "/mine"}
    searched = interpreter(own, "darwin")[1]["DYLD_FALLBACK_LIBRARY_PATH"]
    assert searched.startswith("/mine:/sdk/lib:/opt/homebrew/lib:/usr/local/lib:")
    assert searched.endswith(f":/usr/lib:{kits[0]}:{kits[1]}")
    assert "DYLD_FALLBACK_LIBRARY_PATH" not in interpreter({}, "linux")[1]


@pytest.mark.parametrize(
    ("status", "told"),
    [
        (3221225477, "crashed with STATUS_ACCESS_VIOLATION (0xC0000005)"),
        (0xE06D7363, "crashed with an exception (0xE06D7363)"),
        (-11, "crashed with SIGSEGV"),
        (3, "exited with status 3"),
    ],
)
def test_a_crash_has_a_name(status, told):
    assert ending(status) == told


@pytest.mark.parametrize(
    ("system", "environment", "folder"),
    [
        ("win32", {"PUBLIC": "C:/Users/Public", "TEMP": "C:/Users/ann/AppData/Local/Temp"}, "C:/Users/Public"),
        ("darwin", {"TMPDIR": "/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/"}, "/tmp"),
        ("win32", {"PUBLIC": "C:/Users/Public", "TMPDIR": "D:/chosen"}, None),
        ("darwin", {"TMPDIR": "/var/folders/zz/zyx/T/chosen"}, None),
        ("linux", {"PUBLIC": "/srv"}, None),
    ],
)
def test_all_users_lock_in_one_folder(system, environment, folder):
    assert shared_temporary_folder(environment, system) == Path(folder or tempfile.gettempdir())


def test_the_lock_is_taken_in_that_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "shared_temporary_folder", lambda: tmp_path)
    with lock.DeviceLock(described_device()).held(lambda progress: None):
        assert list(tmp_path.glob("*/*.lock"))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_checkout_with_crlf_leaves_each_script_the_line_ends_of_its_shell(tmp_path):
    scripts = [file for folder in ("ci", ".ci") for file in (ROOT / folder).iterdir() if file.suffix in ("", ".cmd")]
    names = [script.relative_to(ROOT).as_posix() for script in scripts if script.is_file()]
    shutil.copy(ROOT / ".gitattributes", tmp_path)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    told = subprocess.check_output(["git", "check-attr", "eol", *names], cwd=tmp_path, text=True)
    ends = dict(line.split(": eol: ") for line in told.splitlines())
    assert ends == dict.fromkeys(names, "lf") | {"ci/pytest.cmd": "crlf"}


def test_a_closed_pipe_as_windows_reports_it_ends_a_listing_quietly(tmp_path, monkeypatch):
    class Failing(io.FileIO):
        number = errno.EINVAL

        def write(self, text):
            raise OSError(self.number, "refused")

    with Failing(tmp_path / "pipe", "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        terminal.show(["nobody reads this"])
        pipe.number = errno.ENOSPC
        with pytest.raises(OSError, match="refused"):
            terminal.show(["a full disk is an error"])


def test_no_file_needs_unix_to_be_imported():
    files = [file for folder in ("pytest_mangekyo", "gates", "tests") for file in (ROOT / folder).rglob("*.py")]
    texts = {file: file.read_text("utf-8") for file in files}
    suspects = [file for file, text in texts.items() if any(f"import {name}" in text for name in UNIX_ONLY)]
    assert not [
        file
        for file in suspects
        for line in ast.parse(texts[file]).body
        if isinstance(line, ast.Import) and UNIX_ONLY & {name.name for name in line.names}
    ]
