"""The results_compat gate must fail when the reader or the writer is subtly wrong."""

import inspect
import json
import os
import sys

import pytest

from pytest_mangekyo import text
from pytest_mangekyo.legacy.results import reader, store, tokens, writer

from ..support import ROOT

#: The group that must catch it, the function, and an edit of its source.
FAULTS = {
    "no default": ("TestOldestFiles", tokens.meaning, "return member.default\n", "return type(member.default)()\n"),
    "rounds on rewrite": ("TestOldestFiles", tokens.respelled, "if kind is float and", "if False and"),
    "other indentation": ("TestOwnFiles", writer._record, r"\n    }}", r"\n  }}"),
    "line ends lost": ("TestOwnFiles", reader.parse, r'"\r\n" if', r'"\n" if'),
    "unknown members dropped": ("TestNewerFiles", writer._record, "in entry.unknown", "in ()"),
    "surrogates not joined": ("TestEscapes", tokens._unescaped, "high + low", "high"),
    "bare braces": ("TestTheOldReader", tokens.quoted, "(_ESCAPED)", "(_ESCAPED | {125: 125})"),
    "bare last backslash": ("TestTheOldReader", tokens.quoted, "if text.endswith(", "if False and text.endswith("),
    "bare member name": ("TestTheOldReader", tokens.quoted, "ending in PLACES", "False"),
    "nan written": ("TestTheOldReader", writer.written_tokens, "token and is_fine(token)", "token"),
    "last duplicate wins": ("TestOddValues", reader._record, "tokens[PLACES[name]] is None", "True"),
    "trailing text unnoticed": ("TestDamage", reader._read_array, "< len(text)", "< 0"),
    "backup incomplete": ("TestOnDisk", store._back_up, "backup, chunks", "backup, [each[:-1] for each in chunks]"),
    "quotes not doubled": ("TestCsv", text.csv_cell, """'""')""", """'"')"""),
    "formulas": ("TestCsv", text.csv_cell, '''sub("'"''', 'sub(""'),
}
_PLANTER = """
import importlib, json, os
module, name, source = json.loads(os.environ["PLANTED"])
function = getattr(importlib.import_module(module), name)
edited = dict(function.__globals__)
exec(source, edited)
function.__code__ = edited[name].__code__
"""


@pytest.mark.parametrize(("group", "function", "old", "new"), FAULTS.values(), ids=FAULTS)
def test_the_gate_catches(pytester, monkeypatch, group, function, old, new):
    source = inspect.getsource(function)
    assert old in source, "the function has changed; plant this fault again"
    monkeypatch.setenv("PLANTED", json.dumps([function.__module__, function.__name__, source.replace(old, new, 1)]))
    monkeypatch.setenv("PYTHONPATH", str(pytester.path), prepend=os.pathsep)
    pytester.makepyfile(planter=_PLANTER)
    gate = f"{ROOT}/gates/results/test_results_compat.py::{group}"
    only = ("--disable-plugin-autoload", "-psyrupy", "-pmangekyo", "-pplanter", "-pno:cacheprovider", "--tb=line")
    # Where CI is set, pytest would spend a minute on the difference between two whole files.
    result = pytester.run(sys.executable, "-m", "pytest", gate, "-x", "--assert=plain", *only)
    assert result.parseoutcomes().get("failed") == 1
    assert "NameError" not in result.stdout.str()
