"""What a contract's pin is made of: its code with all that the code brings in, and its formal sizes."""

import ast
import hashlib
import re

from pytest_mangekyo.plugin.cases import cases

_COMMENTS = {".py": r'"""[\s\S]*?"""|#.*', "shader": r"//.*|/\*[\s\S]*?\*/"}


def _uncommented(path):
    return re.sub(_COMMENTS.get(path.suffix, _COMMENTS["shader"]), "", path.read_text())


def _imported(path):
    """Only relative imports, since the others are libraries."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                choices = (package / f"{name.name}.py", package / "__init__.py")
                yield next((each for each in choices if each.exists()), package.with_suffix(".py"))


def _included(path):
    """A macro that is defined as a string is taken for a file's name, as in `#include PALETTE`."""
    code = _uncommented(path)
    for name in re.findall(r'(?m)^\s*(?:#\s*include|#\s*define\s+\w+|import|__include)\s*["<](.+?\.\w+)[">]', code):
        yield path.parent / name
    for name in re.findall(r"(?m)^\s*(?:import|__include)\s+([\w.]+)\s*;", code):
        yield path.parent / f"{name.replace('.', '/')}.slang"


def reached(paths):
    """The files, and all that they include or import, however indirectly."""
    found, pending = set(), list(paths)
    while pending:
        if (path := pending.pop().resolve()) not in found:
            found.add(path)
            pending += _imported(path) if path.suffix == ".py" else _included(path)
    return found


def code_of(paths):
    """Comments, docstrings and layout are not part of a contract."""
    return [re.sub(r"\s+", "", _uncommented(path)) for path in sorted(reached(paths), key=lambda path: path.parts)]


def workloads(module):
    """Each of its test functions that has a contract, with the marker."""
    for test in vars(module).values():
        yield from ((test, mark) for mark in getattr(test, "pytestmark", ()) if mark.name == "workload")


def cases_of(mark, tier):
    """The marker's other keywords are no part of the sizes."""
    tiers = {name: value for name, value in mark.kwargs.items() if name in ("quick", "formal", "allowed")}
    return [case for case in cases({}, *mark.args, **tiers) if case.tier == tier]


def pin(mark, *made_of):
    sizes = [case.values_text for case in cases_of(mark, "formal")]
    return hashlib.sha256(repr((*made_of, sizes)).encode()).hexdigest()[:12]
