"""Real processes that race, die and run out of room."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

from gates.results.samples import NEWEST
from pytest_mangekyo.legacy.results import store, writer

from ..support import unix_only

_PRELUDE = """\
import os, sys
from pytest_mangekyo import ResultsFile
from pytest_mangekyo.cli import main
file = ResultsFile()
"""
#: Root writes anywhere until it gives up its capabilities.
_LOSE_PRIVILEGES = """
import ctypes
if os.geteuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
"""


def program(*parts):
    return [sys.executable, "-c", _PRELUDE + "\n".join(map(textwrap.dedent, parts))]


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def before(file):
    file.append(*(NEWEST | {"id": str(number)} for number in range(12)))
    return file.path.read_bytes()


def leftovers(file):
    return {path.name for path in file.path.parent.iterdir()} - {"results.json", "results.json.lock"}


def test_eight_processes_appending_at_once_lose_nothing(file):
    command = program(
        """
        print(flush=True)
        sys.stdin.read()
        for number in range(50):
            file.append({"deviceName": sys.argv[1], "measuredFrames": number})
        """
    )
    writers = [subprocess.Popen([*command, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for name in "abcdefgh"]
    for process in writers:
        process.stdout.readline()
        process.stdout.close()
    for process in writers:
        process.stdin.close()
    while any(process.poll() is None for process in writers):
        assert file.read().damage is None
    assert [process.returncode for process in writers] == [0] * 8
    records = file.read().records
    for name in "abcdefgh":
        assert [entry["measuredFrames"] for entry in records if entry["deviceName"] == name] == list(range(50))
    assert len({entry["id"] for entry in records}) == 400
    assert not leftovers(file)


@pytest.mark.parametrize("cut", [0, 400], ids=["intact", "damaged"])
@unix_only
def test_a_kill_at_any_line_of_a_save_leaves_the_old_file_or_the_new(file, before, cut):
    file.path.write_bytes(before[: len(before) - cut])
    done = run(
        program(
            """
            import itertools, signal
            old = file.path.read_bytes()
            ResultsFile("warm.json").append({})
            record = {"id": "new", "timestamp": "now"}

            def save_and_die_at(step):
                lines = itertools.count()
                def trace(frame, event, _):
                    if frame.f_code.co_filename.endswith(("store.py", "atomic.py")):
                        if next(lines) == step:
                            os.kill(os.getpid(), signal.SIGKILL)
                        return trace
                sys.settrace(trace)
                file.append(record)
                os._exit(0)

            seen = []
            for step in itertools.count():
                file.path.write_bytes(old)
                for backup in file.path.parent.glob("*.bak-*"):
                    backup.unlink()
                if os.fork() == 0:
                    save_and_die_at(step)
                status = os.wait()[1]
                seen.append(file.path.read_bytes())
                backups = [path.read_bytes() for path in file.path.parent.glob("*.bak-*[0-9]")]
                assert backups in ([], [old])
                assert seen[-1] == old or backups or old.rstrip().endswith(b"]"), "replaced without a backup"
                if status != signal.SIGKILL:
                    break
            assert status == 0 and set(seen) == {old, seen[-1]}
            print(seen.count(old), seen.count(seen[-1]))
            """
        )
    )
    assert done.returncode == 0, done.stderr
    left_old, left_new = map(int, done.stdout.split())
    assert left_old > 100
    assert left_new > 5
    assert [entry["id"] for entry in file.read().records][-2:] == ["10" if cut else "11", "new"]


@pytest.mark.parametrize("cut", [0, 400], ids=["intact", "damaged"])
@unix_only
def test_a_full_disk_leaves_the_file_and_says_so(file, before, cut, tmp_path):
    file.path.write_bytes(before := before[: len(before) - cut])
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=32k none disk && exec "$@"', "-"]
    (tmp_path / "disk").mkdir()
    attempt = """
        open("disk/results.json", "wb").write(file.path.read_bytes())
        %s
        status = main(["--results-delete", "0", "--gpu-results", "disk/results.json"])
        assert open("disk/results.json", "rb").read() == file.path.read_bytes()
        assert set(os.listdir("disk")) <= {"results.json", "results.json.lock"}
        print(status)
        """
    if shutil.which("unshare") and run([*small_disk, "true"]).returncode == 0:
        done, cause = run([*small_disk, *program(attempt % "")]), "No space left on device"
    else:
        # Where no file system of our own can be mounted, a quota fails the same writes.
        quota = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
        done, cause = run(program(attempt % quota)), "File too large"
    assert done.stdout == "1\n", done.stderr
    assert f"results.json is unchanged: {cause}" in done.stderr


@pytest.mark.parametrize(
    ("what", "mode", "cause"), [("parent", 0o555, "Permission denied"), ("file", 0o444, "the file is read-only")]
)
@unix_only
def test_a_read_only_place_can_be_listed_and_says_why_it_cannot_be_changed(file, before, what, mode, cause):
    closed = file.path.parent if what == "parent" else file.path
    closed.chmod(mode)
    done = run(program(_LOSE_PRIVILEGES, 'print(main(["--results"]), main(["--results-delete", "0"]))'))
    closed.chmod(0o755)
    assert done.stdout.endswith(f"12 records in {file.path}\n0 1\n"), done.stderr
    assert f"{file.path} is unchanged: {cause}" in done.stderr
    assert (file.path.read_bytes(), leftovers(file)) == (before, set())


def test_a_save_by_a_program_without_the_lock_is_not_overwritten(file, before, monkeypatch):
    chunks, theirs = writer.chunks, [before.replace(b'"id": "11"', b'"id": "theirs"')]

    def interrupted(*arguments):
        yield from chunks(*arguments)
        if theirs:
            file.path.write_bytes(theirs.pop())

    monkeypatch.setattr(writer, "chunks", interrupted)
    file.append({"id": "ours"})
    assert [entry["id"] for entry in file.read().records][-2:] == ["theirs", "ours"]


def test_a_lock_that_is_never_released_is_an_error(file, before, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0.05)
    with file._locked(), pytest.raises(OSError, match="another process has held its lock"):
        file.append({})
    assert file.path.read_bytes() == before


def test_a_read_that_windows_refuses_during_a_save_is_tried_again(file, before, monkeypatch):
    refusals, read = [PermissionError(13, "Permission denied")] * 2, type(file)._bytes

    def busy(self):
        if refusals:
            raise refusals.pop()
        return read(self)

    monkeypatch.setattr("pytest_mangekyo.atomic._TRIES", 3)
    monkeypatch.setattr(type(file), "_bytes", busy)
    assert len(file.read().records) == 12


@unix_only
def test_the_data_is_synced_before_the_rename_and_the_folder_after(file, before, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, file.path.read_bytes() == before)))
    file.append({})
    assert synced == [(file.path.stat().st_ino, True), (file.path.parent.stat().st_ino, False)]
