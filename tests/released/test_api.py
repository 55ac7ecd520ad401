"""Every call that a release offered can still be made. ci/test-released runs that release's own tests."""

import ast
from pathlib import Path

import pytest

from ..suite.test_public_api import public_api

RELEASED = sorted(Path(__file__).parent.glob("*/public_api.txt"))


def calls_of(line):
    """Each way to give an argument, with its default: by its place, by its name, or among the rest."""
    signature = "(" + line.partition("(")[2].replace("<class '", "").replace("'>", "")
    given = ast.parse(f"def _{signature}: pass").body[0].args
    placed = given.posonlyargs + given.args
    defaults = [None] * (len(placed) - len(given.defaults)) + given.defaults + given.kw_defaults
    ways = {}
    for number, (argument, default) in enumerate(zip(placed + given.kwonlyargs, defaults, strict=True)):
        keys = [number] * (number < len(placed)) + [argument.arg] * (number >= len(given.posonlyargs))
        ways |= dict.fromkeys(keys, default and ast.unparse(default))
    # Two arguments that swapped places would take each other's values.
    ways |= {(number, argument.arg): "placed" for number, argument in enumerate(given.args, len(given.posonlyargs))}
    return ways | {stars: "rest" for stars, rest in (("*", given.vararg), ("**", given.kwarg)) if rest}


def still_serves(old, new):
    if "(" not in old or "(" not in new:
        return old == new
    before, now = calls_of(old), calls_of(new)
    added = {key: default for key, default in now.items() if key not in before}
    # A new keyword would take a name away from the user's own, and a new place from the rest.
    takes_away = any(("**" if isinstance(key, str) else "*") in before for key in added)
    is_kept = all(key in now and default in (None, now[key]) for key, default in before.items())
    return is_kept and None not in added.values() and not takes_away


@pytest.mark.parametrize("pinned", RELEASED, ids=lambda path: path.parent.name)
def test_the_released_api_is_still_offered(pytestconfig, pinned):
    offered = {line.partition("(")[0]: line for line in public_api(pytestconfig)}
    released = pinned.read_text().splitlines()
    assert [line for line in released if not still_serves(line, offered.get(line.partition("(")[0], ""))] == []


@pytest.mark.parametrize(
    ("old", "new", "serves"),
    [
        ("f(a, *, b=1)", "f(a, *, b=1, c=2)", True),
        ("f(a, *, b)", "f(a, *, b=1)", True),
        ("f(a, /)", "f(other, /)", True),
        ("f(a)", "f(other)", False),
        ("f(a, b)", "f(b, a=1)", False),
        ("f(a, *, b=1)", "f(a, *, b=2)", False),
        ("f(a)", "f(a, *, b)", False),
        ("f(a, **names)", "f(a, *, b=1, **names)", False),
        ("f(a, **names)", "f(a)", False),
        ("Buffer.shape", "", False),
    ],
)
def test_a_break_is_noticed(old, new, serves):
    assert still_serves(old, new) == serves
