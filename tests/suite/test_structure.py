import ast
import re
import subprocess
import sys
from collections import Counter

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


def sources(*outside):
    package = ROOT / "pytest_mangekyo"
    names = (path.relative_to(package).as_posix() for path in package.rglob("*.py"))
    return {name: (package / name).read_text() for name in names if not name.startswith(outside)}


def files_with(pattern, *outside):
    return sorted(name for name, text in sources(*outside).items() if re.search(pattern, text))


def test_each_class_has_a_name_of_its_own():
    names = Counter(name for text in sources().values() for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_plugin_skips_or_fails_a_test():
    assert files_with(r"pytest\.(skip|fail|xfail|importorskip)\(", "plugin/") == []


def test_only_the_formats_know_what_a_stored_score_looks_like():
    assert files_with(r"\bextra(_info)?\"?\]?(\[|\.get\()", "legacy/results/") == ["history/benchmark_rows.py"]


def test_the_core_knows_no_shipped_workload():
    names = r"\"(stream|gpu_burn|membw|nbody|cinematic_liquid)(_v\d\w*)?\""
    # `cpu.membw` is a public method, and a check takes the scores of a stored formal run as its baseline.
    assert files_with(names, "legacy/") == ["plugin/api/cpu.py", "qualify/measures.py"]


def test_a_devices_process_loads_no_numpy():
    """It would load the system's C++ library, which can be too old for a driver or a layer from elsewhere."""
    modules = ", ".join(f"pytest_mangekyo.{name}" for name in ("play.service", "backend.vulkan.backend"))
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "numpy" not in loaded.split()


def test_a_run_without_our_tests_loads_nothing_heavy():
    program = "import sys, pytest_mangekyo.plugin, pytest_mangekyo.legacy.plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "vulkan", "jinja2", "PIL"} & set(loaded.split())
