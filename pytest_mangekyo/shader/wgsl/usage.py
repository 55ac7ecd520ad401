"""What an entry point does with each of its resources. The proof of a score rests on this.

References are followed through pointers and calls. What is handed to an unknown function counts as read and written.
"""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..access import Access
from .syntax import Declaration, Node, WgslModule

#: What these do to a pointer or a texture. Any other function that starts with `texture` reads it.
_EFFECTS = {
    **dict.fromkeys(("arrayLength", "textureDimensions", "textureNumLayers"), Access.NONE),
    **dict.fromkeys(("textureNumLevels", "textureNumSamples"), Access.NONE),
    **dict.fromkeys(("atomicLoad", "workgroupUniformLoad"), Access.READ),
    **dict.fromkeys(("atomicStore", "textureStore"), Access.WRITE),
}


class _Place(NamedTuple):
    variable: str
    #: The members on the way. An index is left out, and so stands for every element.
    path: tuple[str, ...] = ()
    #: A pointer, a texture or a sampler, which is passed on without reading anything.
    is_handle: bool = False


_Scope = ChainMap[str, _Place | None]


class WgslUsage:
    def __init__(self, module: WgslModule, entry: Declaration) -> None:
        self._module = module
        #: All declarations that the entry point mentions, and the built-in functions and types.
        self.mentioned: set[str] = set()
        #: Textures and samplers that are used together, each with its partners.
        self.partners: dict[str, set[str]] = defaultdict(set)
        self._accesses: dict[str, dict[tuple[str, ...], Access]] = defaultdict(dict)
        self._called: set[tuple[str, tuple[_Place | None, ...]]] = set()
        for size in entry.attributes["workgroup_size"].arguments if "workgroup_size" in entry.attributes else ():
            self._read(size, ChainMap())
        self._call(entry, (None,) * len(entry.members))

    def access(self, variable: str, path: Sequence[str] = ()) -> Access:
        found = Access.NONE
        for taken, access in self._accesses[variable].items():
            if all(own == other for own, other in zip(taken, path, strict=False)):
                found |= access
        return found

    def _note(self, place: _Place | None, access: Access) -> None:
        if place:
            own = self._accesses[place.variable]
            own[place.path] = own.get(place.path, Access.NONE) | access

    def _call(self, function: Declaration, arguments: tuple[_Place | None, ...]) -> None:
        if function.value and (function.name.text, arguments) not in self._called:
            self._called.add((function.name.text, arguments))
            names = (parameter.name.text for parameter in function.members)
            self._read(function.value, ChainMap(dict(zip(names, arguments, strict=False))))

    def _read(self, node: Node, scope: _Scope) -> _Place | None:
        """Takes its value. Returns it if that is a handle."""
        place = self._place(node, scope)
        if place and place.is_handle:
            return place
        self._note(place, Access.READ)
        return None

    def _place(self, node: Node, scope: _Scope) -> _Place | None:
        """What it refers to, if that is a variable of the module."""
        kind, text, parts, _ = node
        if kind == "name":
            return scope[text] if text in scope else self._global(node, scope)
        if kind in ("member", "index") or (kind == "unary" and text in "*&"):
            place = self._place(parts[0], scope)
            for index in parts[1:]:
                self._read(index, scope)
            return place and _Place(place.variable, place.path + (text,) * (kind == "member"), text == "&")
        if kind == "call":
            self._apply(parts[0], tuple(self._read(argument, scope) for argument in parts[1:]), scope)
        elif kind == "assign":
            self._note(self._place(parts[0], scope), Access.WRITE if text == "=" else Access.BOTH)
            for value in parts[1:]:
                self._read(value, scope)
        elif kind in ("let", "var", "const"):
            scope[text] = self._read(parts[0], scope) if parts else None
        else:
            inner = scope.new_child() if kind == "block" else scope
            # A long sum leans far to the left.
            while parts and parts[0].kind == "binary":
                parts = parts[0].parts + parts[1:]
            for part in parts:
                self._read(part, inner)
        return None

    def _global(self, name: Node, scope: _Scope) -> _Place | None:
        declared = self._module.declarations.get(name.text)
        for part in name.parts:
            self._read(part, scope)
        if name.text not in self.mentioned:
            self.mentioned.add(name.text)
            if declared and declared.kind != "fn":
                for part in filter(None, (declared.type, declared.value, *(one.type for one in declared.members))):
                    self._read(part, ChainMap())
        return _Place(name.text, is_handle=not declared.space) if declared and declared.kind == "var" else None

    def _apply(self, name: Node, arguments: tuple[_Place | None, ...], scope: _Scope) -> None:
        self._global(name, scope)
        if declared := self._module.declarations.get(name.text):
            if declared.kind == "fn":
                self._call(declared, arguments)
            return
        handles = [place for place in arguments if place]
        is_reading = name.text.startswith("texture") and not name.text.startswith("textureAtomic")
        for place in handles:
            self._note(place, _EFFECTS.get(name.text, Access.READ if is_reading else Access.BOTH))
            self.partners[place.variable] |= {other.variable for other in handles if other != place}
