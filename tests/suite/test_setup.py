"""ci/install-packages, against stand-ins for the package managers."""

import shutil
import subprocess

import pytest

from ..support import ROOT, unix_only


def install(folder, manager, user_id):
    for tool in ("bash", "sh"):
        (folder / tool).symlink_to(shutil.which(tool))
    for name, body in {"id": f"echo {user_id}", manager: 'echo "ran $*"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    command = [folder / "bash", ROOT / "ci/install-packages", "lavapipe"]
    return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True)


@pytest.mark.parametrize(("manager", "driver"), [("apt-get", "mesa-vulkan-drivers"), ("pacman", "vulkan-swrast")])
@unix_only
def test_root_installs(tmp_path, manager, driver):
    done = install(tmp_path, manager, 0)
    assert done.returncode == 0
    assert done.stderr.splitlines()[-1].endswith(driver)


@unix_only
def test_without_the_rights_the_one_command_is_printed(tmp_path):
    done = install(tmp_path, "dnf", 1000)
    assert done.returncode == 1
    assert "sudo sh -c 'dnf install -qy vulkan-loader mesa-vulkan-drivers'" in done.stderr
    assert "ran" not in done.stderr


@unix_only
def test_an_unknown_system_is_told_what_to_install(tmp_path):
    done = install(tmp_path, "emerge", 0)
    assert done.returncode == 1
    assert "lavapipe" in done.stderr
