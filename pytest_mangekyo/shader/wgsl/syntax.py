"""WGSL as a tree. It keeps what reflection needs, and leaves all checks of meaning to wgpu."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ...errors import ShaderError
from .tokens import Token, error_at, tokens

STAGES = ("compute", "vertex", "fragment")
#: From the loosest to the tightest.
_OPERATORS = ("||", "&&", "|", "^", "&", "== != < > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: rank for rank, signs in enumerate(_OPERATORS) for sign in signs.split()}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_Item = TypeVar("_Item")


class Node(NamedTuple):
    """An expression, a type or a statement.

    An expression's kind is number, name (whose parts are its template's), call, member, index, unary or binary.
    A statement's is block, assign, or let, var or const; any other is a block of its expressions.
    """

    kind: str
    text: str
    parts: tuple["Node", ...]
    start: int


class WgslAttribute(NamedTuple):
    arguments: tuple[Node, ...]
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Declaration:
    #: var, override, const, alias, struct or fn; or member, for a struct's and for a parameter or a result.
    kind: str
    name: Token
    attributes: Mapping[str, WgslAttribute]
    type: Node | None = None
    #: A function's is its body.
    value: Node | None = None
    #: A variable's address space and access, and where its keyword begins.
    space: tuple[str, ...] = ()
    start: int = 0
    members: tuple["Declaration", ...] = ()
    result: "Declaration | None" = None


@dataclass(frozen=True, eq=False)
class WgslModule:
    source: str
    declarations: dict[str, Declaration] = field(default_factory=dict)
    #: Each extension that is enabled, with the span of its directive.
    enabled: dict[str, tuple[int, int]] = field(default_factory=dict)

    def every(self, kind: str) -> list[Declaration]:
        return [one for one in self.declarations.values() if one.kind == kind]

    def entry_points(self) -> list[tuple[str, str]]:
        """The stage and the name of each."""
        return [(stage, one.name.text) for one in self.every("fn") for stage in STAGES if stage in one.attributes]

    def error(self, at: Node | Token, problem: str) -> ShaderError:
        return error_at(self.source, at.start, problem)


@functools.lru_cache(64)
def parsed(source: str) -> WgslModule:
    try:
        return _Parser(source).module()
    except RecursionError:
        raise ShaderError("it nests too deeply") from None


class _Parser:
    def __init__(self, source: str) -> None:
        self._module, self._tokens, self._at = WgslModule(source), tokens(source), 0

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self, *wanted: str) -> Token | None:
        """Template brackets go by their kinds, in angle brackets, and all else by its text."""
        token = self._next
        if (f"<{token.kind}>" if token.kind in ("open", "close") else token.text) not in wanted:
            return None
        self._at += 1
        return token

    def _expect(self, wanted: str) -> Token:
        if token := self._take(wanted):
            return token
        raise self._unexpected(repr(wanted.replace("<close>", ">")))

    def _unexpected(self, wanted: str) -> ShaderError:
        found = {"": "the end of the file", "<": "a '<' that never closes"}.get(self._next.text, repr(self._next.text))
        return self._module.error(self._next, f"expected {wanted}, not {found}")

    def _name(self) -> Token:
        if (token := self._next).kind != "name":
            raise self._unexpected("a name")
        self._at += 1
        return token

    def _listed(self, item: Callable[[], _Item], end: str) -> tuple[_Item, ...]:
        items = []
        while not self._take(end):
            items.append(item())
            if not self._take(","):
                self._expect(end)
                break
        return tuple(items)

    def module(self) -> WgslModule:
        module = self._module
        while self._next.kind != "end":
            if directive := self._take("enable", "requires"):
                names = [name.text for name in self._listed(self._name, ";")] * (directive.text == "enable")
                module.enabled.update(dict.fromkeys(names, (directive.start, self._tokens[self._at - 1].end)))
            elif self._next.text in ("diagnostic", "const_assert", ";"):
                self._statement()
            elif (one := self._declaration(self._attributes())).name.text in module.declarations:
                raise module.error(one.name, f"{one.name.text} is declared twice")
            else:
                module.declarations[one.name.text] = one
        return module

    def _attributes(self) -> dict[str, WgslAttribute]:
        found = {}
        while at := self._take("@"):
            name = self._name().text
            arguments = self._listed(self._expression, ")") if self._take("(") else ()
            found[name] = WgslAttribute(arguments, at.start, self._tokens[self._at - 1].end)
        return found

    def _declaration(self, attributes: dict[str, WgslAttribute]) -> Declaration:
        if self._take("struct"):
            name = self._name()
            self._expect("{")
            return Declaration("struct", name, attributes, members=self._listed(self._member, "}"))
        if self._take("fn"):
            name = self._name()
            self._expect("(")
            parameters = self._listed(self._member, ")")
            result = Declaration("member", name, self._attributes(), self._type()) if self._take("->") else None
            return Declaration("fn", name, attributes, value=self._block(), members=parameters, result=result)
        if self._next.text not in ("var", "override", "const", "alias"):
            raise self._unexpected("a declaration")
        declared = self._variable(attributes)
        self._expect(";")
        return declared

    def _variable(self, attributes: dict[str, WgslAttribute]) -> Declaration:
        keyword = self._name()
        space = tuple(word.text for word in self._listed(self._name, "<close>")) if self._take("<open>") else ()
        name = self._name()
        own_type = self._type() if self._take(":") else None
        value = self._expression() if self._take("=") else None
        if not (own_type or value):
            raise self._unexpected(f"a type or a value for {name.text}")
        return Declaration(keyword.text, name, attributes, own_type, value, space, keyword.start)

    def _member(self) -> Declaration:
        attributes, name = self._attributes(), self._name()
        self._expect(":")
        return Declaration("member", name, attributes, self._type())

    def _type(self) -> Node:
        name = self._name()
        parts = self._listed(self._expression, "<close>") if self._take("<open>") else ()
        return Node("name", name.text, parts, name.start)

    def _block(self, item: Callable[[], Node] | None = None) -> Node:
        self._attributes()
        start, parts = self._expect("{").start, []
        while not self._take("}"):
            parts.append((item or self._statement)())
        return Node("block", "", tuple(parts), start)

    def _statement(self) -> Node:
        self._attributes()
        start, parts = self._next.start, []
        if self._next.text == "{" or self._take("loop", "continuing"):
            return self._block()
        if self._take("if", "while"):
            parts += [self._expression(), self._block()]
            while self._take("else"):
                parts += [self._expression(), self._block()] if self._take("if") else [self._block()]
        elif self._take("switch"):
            parts += [self._expression(), self._block(self._case)]
        elif self._take("for"):
            self._expect("(")
            parts += [self._simple(";"), self._simple(";"), self._simple(")"), self._block()]
        else:
            return self._simple(";")
        return Node("block", "", tuple(parts), start)

    def _case(self) -> Node:
        if self._take("case"):
            # `default` passes for a name.
            self._expression()
            while self._take(",") and self._next.text not in (":", "{", "@"):
                self._expression()
        else:
            self._expect("default")
        self._take(":")
        return self._block()

    def _simple(self, end: str) -> Node:
        """A statement that holds no block."""
        start = self._next.start
        if self._next.text in ("let", "var", "const"):
            local = self._variable({})
            node = Node(local.kind, local.name.text, (local.value,) if local.value else (), start)
        else:
            self._take("return", "break", "continue", "discard", "const_assert")
            self._take("if")
            node = Node("block", "", () if self._next.text == end else (self._expression(),), start)
            if node.parts and (sign := self._take(*_ASSIGNMENTS, "++", "--")):
                value = (self._expression(),) if sign.text in _ASSIGNMENTS else ()
                node = Node("assign", sign.text, node.parts + value, start)
        self._expect(end)
        return node

    def _expression(self, loosest: int = 0) -> Node:
        node = self._unary()
        while self._next.kind == "sign" and (rank := _PRECEDENCE.get(self._next.text, -1)) >= loosest:
            sign = self._expect(self._next.text).text
            node = Node("binary", sign, (node, self._expression(rank + 1)), node.start)
        return node

    def _unary(self) -> Node:
        if sign := self._take("-", "!", "~", "*", "&"):
            return Node("unary", sign.text, (self._unary(),), sign.start)
        node = self._primary()
        while sign := self._take(".", "["):
            if sign.text == ".":
                node = Node("member", self._name().text, (node,), node.start)
            else:
                node = Node("index", "", (node, self._expression()), node.start)
                self._expect("]")
        return node

    def _primary(self) -> Node:
        if self._take("("):
            node = self._expression()
            self._expect(")")
            return node
        if self._next.kind == "number":
            token = self._expect(self._next.text)
            return Node("number", token.text, (), token.start)
        if self._next.kind != "name":
            raise self._unexpected("an expression")
        name = self._type()
        if self._take("("):
            return Node("call", name.text, (name, *self._listed(self._expression, ")")), name.start)
        return name
