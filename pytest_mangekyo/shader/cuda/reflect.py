"""What a kernel takes, as blocks like those of any shader.

All that a launch is given lies in one run of bytes: the parameters, and then the variables in constant memory. A
buffer's binding number is the place of its pointer there.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...errors import ShaderError
from ..access import Access
from ..blocks import Block
from ..layout import OPEN, Field, transposed
from ..reflect import Constant, Interface
from .flow import PointerFlow
from .ptx import PtxKernel, Variable, module_of
from .signatures import SLANG_GLOBALS, Signature, Type, array_of, signature_of, size_of, told_apart

#: For a parameter of PTX from elsewhere: whether it was given memory, a float or a negative number, by its name.
Hints = tuple[tuple[str, str], ...]
_PLAIN = Field((), np.dtype(np.uint8), 0)
_OF_TEMPLATES = 'a template needs its arguments, as in entry="scale<float, 4>"'
#: Keywords that `gpu.job` keeps for itself.
_OF_THE_JOB = ("threads", "entry", "defines")
_LETTERS = {"u": "uint", "b": "uint", "s": "int", "f": "float"}


@dataclass(frozen=True, eq=False)
class Reflected:
    kernel: PtxKernel
    code: bytes
    #: Its group's size is zeros unless the source fixes it.
    interface: Interface
    constants: tuple[Constant, ...]
    #: By id, with its default.
    constant_places: Mapping[int, tuple[Field, float]]
    parameters: tuple[int, ...]
    #: The symbol, offset and size of each.
    variables: tuple[tuple[str, int, int], ...]
    nbytes: int
    #: By the place of a pointer that a count follows, the bytes of what is counted.
    counted: tuple[tuple[int, int], ...]
    uses_images: bool


_signature = functools.lru_cache(32)(signature_of)


def kernel_names(code: bytes) -> dict[str, str]:
    """By symbol, what `entry=` may say. Overloads share a name, and so go by their symbols."""
    if not (kernels := _signature(code).get("kernels")):
        return {one: one for one in module_of(code).entries}
    counts = Counter(kernel["name"] for kernel in kernels.values())
    return {one: kernel["name"] if counts[kernel["name"]] == 1 else one for one, kernel in kernels.items()}


def is_untyped(code: bytes) -> bool:
    return not _signature(code)


@functools.lru_cache(128)
def reflected(code: bytes, entry: str | None, hints: Hints = ()) -> Reflected:
    names = kernel_names(code)
    if not names:
        raise ShaderError(f"there is no kernel; {_OF_TEMPLATES}")
    wanted = entry and "".join(entry.split())
    found = [one for one, name in names.items() if wanted in (None, one, "".join(name.split()))]
    if len(found) != 1:
        choices = ", ".join(names.values())
        raise ShaderError(f"pass entry= one of its kernels: {choices}" + f"; {_OF_TEMPLATES}" * (not found))
    return _Reflector(module_of(code).kernel(found[0]), _signature(code), dict(hints)).finished(names[found[0]])


class _Reflector:
    def __init__(self, kernel: PtxKernel, signature: Signature, hints: Mapping[str, str]) -> None:
        self._kernel, self._signature = kernel, signature
        self._variables = [one for one in kernel.variables if one.space == "const" and not one.has_value]
        self._places: dict[str, range] = {}
        self._end = 0
        for one in (*kernel.parameters, *self._variables):
            start = self._end + -self._end % one.alignment
            self._places[one.name], self._end = range(start, start + one.nbytes), start + one.nbytes
        self._flow, self._hints = PointerFlow(kernel.functions, self._places), hints
        self._blocks: list[Block] = []
        self._counted: list[tuple[int, int]] = []
        self._uses_images = False

    def finished(self, name: str) -> Reflected:
        kernel, signature = self._kernel, self._signature
        constants = {own: (number, dtype, default) for own, number, dtype, default in signature.get("constants", ())}
        loose, constant_places = [], {}
        # A shader has the keywords that it has on Vulkan.
        for own, offset, type in told_apart(self._arguments(), () if "declared" in signature else _OF_THE_JOB):
            fields = list(
                self._walk(type["of"] if _is_block(type) else type, replace(_PLAIN, path=(own,), offset=offset))
            )
            if own in constants:
                constant_places[constants[own][0]] = (fields[0], constants[own][2])
            elif _is_block(type):
                self._add_values(own, [one.inner for one in fields])
            else:
                loose += fields
        self._add_values("parameters", loose)
        described = signature.get("kernels", {}).get(kernel.name, {})
        x, y, z = described.get("block") or kernel.bound("reqntid") or (0, 0, 0)
        shared, spare = kernel.shared_bytes, frozenset(signature.get("declared", ()))
        blocks = tuple(sorted(self._blocks, key=lambda block: block.kind == "push"))
        interface = Interface(name, (x, y, z), shared, blocks, frozenset(), False, (), (), False, Access.BOTH, spare)
        return Reflected(
            kernel,
            kernel.code.encode(),
            interface,
            tuple(
                Constant(own, number, np.dtype("uint32" if dtype == "bool" else dtype), dtype == "bool")
                for own, (number, dtype, _) in constants.items()
            ),
            constant_places,
            tuple(self._places[one.name].start for one in kernel.parameters),
            tuple((one.name, self._places[one.name].start, one.nbytes) for one in self._variables),
            self._end,
            tuple(self._counted),
            self._uses_images,
        )

    def _arguments(self) -> Iterator[tuple[str, int, Type]]:
        kernel, signature = self._kernel, self._signature
        described = signature["kernels"][kernel.name]["parameters"] if signature else ()
        for number, (one, known) in enumerate(itertools.zip_longest(kernel.parameters, described)):
            name, type = known or self._guessed(one, one.name.removeprefix(f"{kernel.name}_"))
            yield name or f"param_{number}", self._places[one.name].start, type
        for one in self._variables:
            name, type = signature.get("variables", {}).get(one.name) or self._guessed(one, one.name)
            start = self._places[one.name].start
            if name == SLANG_GLOBALS:
                yield from ((own, start + offset, inner) for own, offset, inner in type["members"])
            else:
                yield name, start, type

    def _guessed(self, variable: Variable, name: str) -> tuple[str, Type]:
        """PTX has no pointers, and its integers need not say whether they have a sign."""
        letter, bits, hint = variable.type[0], int(variable.type[1:]), self._hints.get(name)
        if variable.nbytes != bits // 8 or bits > 64:
            return name, array_of("uint8", variable.nbytes) | {"opaque": True}
        is_followed = self._flow.through(self._places[variable.name].start) != Access.NONE
        if variable.type in ("u64", "s64", "b64") and (hint == "memory" or (not hint and is_followed)):
            return name, {"kind": "pointer", "size": 8, "to": None, "constant": False}
        letter = {("b", "float"): "f", ("b", "negative"): "s", ("u", "negative"): "s"}.get((letter, hint or ""), letter)
        return name, f"{_LETTERS[letter]}{bits}"

    def _add_values(self, name: str, fields: list[Field]) -> None:
        if fields:
            number = len(self._blocks)
            self._blocks.append(Block("push", (name,), number, 0, number, Access.READ, tuple(fields)))

    def _walk(self, type: Type, at: Field) -> Iterator[Field]:
        """Buffers become blocks on the way."""
        kind = type if isinstance(type, str) else type["kind"]
        is_list = kind == "array" and isinstance(type["of"], dict) and type["of"]["kind"] == "buffer"
        if kind == "buffer" or is_list or (kind == "pointer" and len(at.path) == 1):
            self._add_buffer(at, type["of"] if is_list else type, type["length"] if is_list else None)
        elif kind == "struct":
            for name, offset, inner in type["members"]:
                yield from self._walk(inner, replace(at, path=(*at.path, name), offset=at.offset + offset))
        elif kind == "image":
            self._uses_images |= self._flow.reads(at.offset, at.offset + type["size"])
        else:
            for one in _fields(type, at):
                through = self._flow.through(one.offset) if not one.shape else Access.BOTH
                yield replace(one, is_read=self._flow.reads(one.offset, one.end), through=through)

    def _add_buffer(self, at: Field, pointer: Type, count: int | None) -> None:
        places = range(at.offset, at.offset + pointer["size"] * (count or 1), pointer["size"])
        fields, access = _elements(pointer["to"]), Access.NONE
        for place in places:
            access |= self._flow.through(place, is_constant=pointer["constant"])
            if pointer["kind"] == "buffer":
                self._counted.append((place, size_of(pointer["to"] or "uint8")))
        is_untyped = not fields
        words = _elements("uint32" if pointer["kind"] == "buffer" else "uint8")
        is_used = self._flow.reads(places.start, places.stop)
        block = Block("storage", (at.name,), len(self._blocks), 0, at.offset, access, fields or words, count=count)
        self._blocks.append(replace(block, is_used=is_used, is_untyped=is_untyped))


def _is_block(type: Type) -> bool:
    """Of uniforms, which Slang's output holds as an array of one."""
    is_one = isinstance(type, dict) and type["kind"] == "array" and type["length"] == 1
    return is_one and isinstance(type["of"], dict) and type["of"]["kind"] == "struct"


def _elements(type: Type) -> tuple[Field, ...]:
    """Of an open array. None at all if its type is not known."""
    if not type or (isinstance(type, dict) and type.get("opaque")):
        return ()
    first = Field(("elements",), np.dtype(np.uint8), 0, (OPEN,), (size_of(type),), (None,))
    return tuple(_fields(type, first))


def _fields(type: Type, at: Field) -> Iterator[Field]:
    match type if isinstance(type, str) else type["kind"]:
        case "array":
            shape, strides = (*at.shape, type["length"]), (*at.strides, size_of(type["of"]))
            inner = _fields(type["of"], replace(at, shape=shape, strides=strides, route=(*at.route, None)))
            yield from map(transposed, inner) if type.get("transposed") else inner
        case "struct":
            for number, (name, offset, member) in enumerate(type["members"]):
                place = replace(at, path=(*at.path, name), offset=at.offset + offset, route=(*at.route, number))
                yield from _fields(member, place)
        case "pointer":
            target = partial(_elements, type["to"]) if _elements(type["to"]) else None
            yield replace(at, dtype=np.dtype(np.uint64), target=target, through=Access.BOTH)
        case "buffer" | "image":
            raise ShaderError(f"on CUDA, pytest-mangekyo cannot bind a resource that lies as deep as {at.name}")
        case scalar:
            yield replace(at, dtype=np.dtype(scalar))
