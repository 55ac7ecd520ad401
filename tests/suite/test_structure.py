import ast
import subprocess
import sys

import pytest

import pytest_mangekyo

from ..support import ROOT


def test_imports_run_one_way():
    pytest.importorskip("importlinter")
    program = "import sys; from importlinter.cli import lint_imports; sys.exit(lint_imports(no_cache=True))"
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_gates_use_only_what_a_user_can():
    for path in ROOT.glob("gates/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("pytest_mangekyo"):
                assert node.module == "pytest_mangekyo", path
            if isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
                assert ast.unparse(node.value) == "self", f"{path}:{node.lineno}"


def test_every_public_name_loads():
    assert [getattr(pytest_mangekyo, name).__name__ for name in pytest_mangekyo.__all__] == pytest_mangekyo.__all__
