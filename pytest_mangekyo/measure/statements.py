"""What the test's source does with a value.

An array carries no mark of where it came from, and a bool none of whether anybody looked at it. The statements that
are running can tell both. Where there is no source, they tell nothing.
"""

import ast
import functools
import linecache
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

_OURS = tuple(f"pytest_mangekyo.{name}." for name in ("device", "instruments", "job", "measure", "plugin", "proof"))
_OURS += ("contextlib",)
_RUNNERS = ("_pytest.", "pluggy.", "hypothesis.")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class SourceLine(NamedTuple):
    code: CodeType
    line: int

    def __str__(self) -> str:
        return f"{Path(self.code.co_filename).name}:{self.line}"


#: The test's own calls that are under way, the innermost first.
Stack = tuple[SourceLine, ...]
#: What the running test's discarded comparisons found wrong. The plugin empties it.
unheeded: list[str] = []


def stack() -> Stack:
    places = []
    frame: FrameType | None = sys._getframe(1)
    while frame and not (module := str(frame.f_globals.get("__name__"))).startswith(_RUNNERS):
        if not module.startswith(_OURS):
            places.append(SourceLine(frame.f_code, frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(places)


@dataclass(frozen=True, eq=False)
class Statement:
    """Of a compound statement, only the head."""

    node: ast.stmt
    parts: Sequence[ast.AST]
    #: The statements that hold it, the outermost first.
    around: tuple[ast.stmt, ...]

    @functools.cached_property
    def lines(self) -> range:
        ends = (getattr(part, "end_lineno", 0) for part in self.parts)
        return range(self.node.lineno, 1 + max(ends, default=self.node.lineno))

    @functools.cached_property
    def function(self) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        return next((node for node in reversed(self.around) if isinstance(node, _FUNCTIONS)), None)

    @functools.cached_property
    def loaded(self) -> set[str]:
        return {part.id for part in self.parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}

    @functools.cached_property
    def stored(self) -> set[str]:
        """With the containers that it fills, by `name[key] = ...` or `name.append(...)`."""
        holders = [part for part in self.parts if isinstance(getattr(part, "ctx", None), ast.Store)]
        holders += [part for part in self.parts if isinstance(part, ast.Attribute) and part.attr == "append"]
        return {name.id for part in holders if isinstance(name := getattr(part, "value", part), ast.Name)}

    @functools.cached_property
    def called(self) -> set[str]:
        return {name_of(part) for part in self.parts if isinstance(part, ast.Call)}

    @property
    def asserts(self) -> bool:
        return isinstance(self.node, ast.Assert) or any(name.startswith("assert") for name in self.called)


def name_of(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _flattened(node: ast.AST, around: tuple[ast.stmt, ...] = ()) -> Iterator[Statement]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            heads = (head for head in ast.iter_child_nodes(child) if isinstance(head, ast.expr | ast.withitem))
            yield Statement(child, [part for head in heads for part in ast.walk(head)], around)
            yield from _flattened(child, (*around, child))
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _flattened(child, around)


@functools.lru_cache(64)
def statements_in(file: str) -> list[Statement]:
    try:
        return list(_flattened(ast.parse("".join(linecache.getlines(file)))))
    except (SyntaxError, ValueError):
        return []


@functools.lru_cache(1024)
def statements_at(file: str, line: int) -> tuple[list[Statement], list[Statement]]:
    """The statements on a line, and all those of their function."""
    every = [one for one in statements_in(file) if not isinstance(one.node, (*_FUNCTIONS, ast.ClassDef))]
    here = [one for one in every if line in one.lines]
    return here, [one for one in every if here and one.function is here[-1].function]


@functools.lru_cache(1024)
def sources_of(calls: Stack) -> list[tuple[SourceLine, CodeType | None]]:
    """The lines that the running statement's values come from, each with the function that the line has called."""
    found: list[tuple[SourceLine, CodeType | None]] = []
    callee = None
    for code, line in calls:
        here, others = statements_at(code.co_filename, line)
        feeding, names = set(here), {name for one in here for name in one.loaded}
        while more := {one for one in others if one.stored & names and one.node.lineno < line} - feeding:
            feeding |= more
            names.update(*(one.loaded for one in more))
        found += [(SourceLine(code, number), callee) for one in feeding for number in one.lines]
        takes = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        # A comprehension or a lambda is part of its caller's statement.
        if not (names.intersection(takes) or code.co_name.startswith("<")):
            break
        callee = code
    return found


def _users_of(calls: Stack) -> Iterator[Statement]:
    """The running statement, and those that its value goes on to."""
    for code, line in calls:
        here, others = statements_at(code.co_filename, line)
        users, names = list(here), {name for one in here for name in one.stored}
        for one in others:
            if one.node.lineno > line and one.loaded & names:
                users.append(one)
                names |= one.stored
        yield from users
        if not (code.co_name.startswith("<") or any(isinstance(one.node, ast.Return) for one in users)):
            return


def is_asserted(calls: Stack) -> bool:
    return any(one.asserts for one in _users_of(calls))


def is_asserted_equal(calls: Stack) -> bool:
    return any(_demands_equality(one) for one in _users_of(calls))


def is_discarded(calls: Stack) -> bool:
    """Whether the running comparison is a statement by itself, or is returned to a call that is."""
    callee = None
    for code, line in calls:
        here = statements_at(code.co_filename, line)[0]
        if any(_only_calls(one.node, {callee}) if callee else _only_compares(one) for one in here):
            return True
        if not any(isinstance(one.node, ast.Return) and isinstance(one.node.value, ast.Compare) for one in here):
            break
        callee = code.co_name
    return False


def is_compared_in_vain(calls: Stack) -> bool:
    """Whether the running call's value goes on to a comparison that is a statement by itself."""
    return any(map(_only_compares, _users_of(calls))) or is_discarded(calls)


def may_be_false(calls: Stack) -> bool:
    """Whether a test that passes has meant the running comparison to fail, as `assert not a == b` does."""
    for code, line in calls:
        here = statements_at(code.co_filename, line)[0]
        contexts = (item for one in here for node in one.around if isinstance(node, ast.With) for item in node.items)
        if any("raises" in ast.unparse(item).lower() for item in contexts):
            return True
    if any(_stops_if_equal(one.node) for one in _users_of(calls)):
        return True
    if not any(one.asserts and not _always_holds(getattr(one.node, "test", None)) for one in _users_of(calls)):
        return False
    here, others = statements_at(calls[0].code.co_filename, calls[0].line)
    # A plain `assert a == b` has failed, and the test has swallowed that.
    return not any(_demands_equality(one) or _is_kept_for_an_assert(one, others) for one in here)


def _only_compares(statement: Statement) -> bool:
    """As `a == b` and `a == b, "why"` do."""
    node = statement.node
    is_bare = isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare | ast.Tuple)
    return is_bare and any(isinstance(part, ast.Compare) for part in statement.parts)


def _only_calls(node: ast.stmt, names: set[str]) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and name_of(node.value) in names


def _stops_if_equal(node: ast.stmt) -> bool:
    """Whether it is an `if a == b:` that ends the test."""
    if not (isinstance(node, ast.If) and _is_equality(node.test)):
        return False
    return isinstance(node.body[-1], ast.Raise) or _only_calls(node.body[-1], {"fail", "skip", "xfail"})


def _is_kept_for_an_assert(statement: Statement, others: Sequence[Statement]) -> bool:
    """Of `ok = a == b` or `oks.append(a == b)`, if nothing follows but `assert ok`, which then missed this one."""
    node = statement.node
    if isinstance(node, ast.Assign):
        is_kept = _is_equality(node.value) or _always_holds(node.value)
    else:
        is_kept = _only_calls(node, {"append"})
    users = [one.node for one in others if one is not statement and one.loaded & statement.stored]
    return is_kept and all(isinstance(one, ast.Assert) and isinstance(one.test, ast.Name) for one in users)


def _always_holds(test: ast.expr | None) -> bool:
    """A container is true whatever it holds: `assert (a == b, "why")`, or a list without its `all`."""
    if isinstance(test, ast.ListComp | ast.SetComp | ast.DictComp):
        return not any(loop.ifs for loop in test.generators)
    return isinstance(test, ast.Tuple | ast.List | ast.Set | ast.Dict)


def _is_equality(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return all(map(_is_equality, test.values))
    if not isinstance(test, ast.Compare):
        return False
    # Not `sum(row == near(...) for row in rows) == 3`.
    inner = [node for node in ast.walk(test) if isinstance(node, ast.Compare)]
    return len(inner) == 1 and all(isinstance(operator, ast.Eq) for operator in test.ops)


def _demands_equality(statement: Statement) -> bool:
    node = statement.node
    return _is_equality(node.test) if isinstance(node, ast.Assert) else "assertEqual" in statement.called
