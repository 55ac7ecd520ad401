"""Whether the test's source checks all of an output, or cuts a part out of it first."""

import ast
from collections.abc import Iterator, Sequence

from .statements import Stack, Statement, name_of, statements_at, statements_in

_NOT_VALUES = ("shape", "dtype", "size", "ndim", "nbytes")
_NOT_CHECKS = {"print", "len", "repr", "str"}
_DEEPEST_CALL = 3


def is_checked_whole(calls: Stack, name: str, *, must_show: bool, or_a_part: bool = False) -> bool:
    """Of the output `name` that `calls` is reading. Unless it `must_show`, a call that cannot be followed counts."""
    callee = None
    for code, line in calls:
        here, others = statements_at(code.co_filename, line)
        if not here:
            return not must_show
        reads = _reads(here, name) if callee is None else [node for node in _calls(here) if name_of(node) == callee]
        walk = _Walk(code.co_filename, must_show, or_a_part)
        walk.follow([*here, *(one for one in others if one.node.lineno > line and one not in here)], reads, set())
        if walk.is_checked or not walk.is_returned:
            return walk.is_checked
        callee = code.co_name
    return not must_show


def _reads(here: Sequence[Statement], name: str) -> list[ast.AST]:
    """`result.name` or `result["name"]`, or else what may be `result[buffer]`."""
    parts = [part for one in here for part in one.parts]
    keyed = [part for part in parts if isinstance(part, ast.Subscript)]
    named: list[ast.AST] = [part for part in parts if isinstance(part, ast.Attribute) and part.attr == name]
    named += [part for part in keyed if getattr(part.slice, "value", None) == name]
    by_buffer = [part for part in keyed if isinstance(part.slice, ast.Name | ast.Attribute)]
    return named or [*sorted(by_buffer, key=lambda part: (part.end_lineno, part.end_col_offset))[:1]]


def _calls(statements: Sequence[Statement]) -> Iterator[ast.Call]:
    return (part for one in statements for part in one.parts if isinstance(part, ast.Call))


def _takes_all(index: ast.expr) -> bool:
    """A struct's field counts as all of it."""
    if isinstance(index, ast.Tuple):
        return all(map(_takes_all, index.elts))
    if isinstance(index, ast.Slice):
        return not (index.lower or index.upper or index.step)
    return isinstance(index, ast.Constant) and not isinstance(index.value, int)


class _Walk:
    """Follows a whole array through assignments, and into the functions of the same file."""

    def __init__(self, file: str, must_show: bool, or_a_part: bool, depth: int = 0) -> None:
        self._file, self._must_show, self._or_a_part, self._depth = file, must_show, or_a_part, depth
        self.is_checked = self.is_returned = False

    def follow(self, statements: Sequence[Statement], reads: Sequence[ast.AST], names: set[str]) -> None:
        for one in statements:
            parents = {child: part for part in one.parts for child in ast.iter_child_nodes(part)}
            loads = (part for part in one.parts if isinstance(getattr(part, "ctx", None), ast.Load))
            uses = [*(part for part in one.parts if part in reads), *(x for x in loads if getattr(x, "id", 0) in names)]
            # Each is tried, since a helper may check what it is given and return nothing of it.
            if any([self._goes_on_whole(use, parents) for use in uses]):  # noqa: C419
                names = names | one.stored
                self.is_returned |= isinstance(one.node, ast.Return)
                is_call = isinstance(one.node, ast.Expr | ast.If) and not self._must_show
                # The regions of a comparison by near() are known exactly.
                self.is_checked |= (one.asserts or is_call) and not (self._must_show and "near" in one.called)
            elif isinstance(one.node, ast.Assign):
                names = names - {target.id for target in one.node.targets if isinstance(target, ast.Name)}

    def _goes_on_whole(self, node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
        while parent := parents.get(node):
            if isinstance(parent, ast.Subscript) and not (self._or_a_part or _takes_all(parent.slice)):
                return False
            if isinstance(parent, ast.Attribute) and parent.attr in _NOT_VALUES:
                return False
            is_argument = isinstance(parent, ast.Call) and node is not parent.func
            if isinstance(parent, ast.Call) and is_argument and not self._passes_through(parent, node):
                return False
            node = parent
        return True

    def _passes_through(self, call: ast.Call, argument: ast.AST) -> bool:
        body = [one for one in statements_in(self._file) if one.function and one.function.name == name_of(call)]
        if not (body and (function := body[0].function)) or self._depth == _DEEPEST_CALL:
            return name_of(call) not in _NOT_CHECKS
        parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args) if each.arg != "self"]
        given = dict(zip(call.args, parameters, strict=False)) | {each: each.arg for each in call.keywords}
        if not (parameter := given.get(argument)):  # type: ignore[call-overload]
            return True
        inner = _Walk(self._file, self._must_show, self._or_a_part, self._depth + 1)
        inner.follow([one for one in body if one.function is function], (), {parameter})
        self.is_checked |= inner.is_checked
        return inner.is_returned
