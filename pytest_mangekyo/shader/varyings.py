"""What a vertex or fragment shader takes in and gives out by location."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .layout import Types
from .spirv import BuiltIn, Decoration, Module, Op
from .usage import Usage


@dataclass(frozen=True)
class Varying:
    name: str
    location: int
    #: None for a block or a struct.
    dtype: np.dtype[Any] | None
    components: int
    #: Of a matrix or an array, each of whose vectors takes a location.
    lengths: tuple[int, ...] = ()
    is_used: bool = True
    #: Another variable has a part of its location.
    is_partial: bool = False

    @property
    def type_text(self) -> str:
        lengths = (*self.lengths, *[self.components] * (self.components > 1))
        return f"{self.dtype or 'struct'}{''.join(f'[{length}]' for length in lengths)}"


def varyings(module: Module, types: Types, variables: Iterable[int], usage: Usage) -> tuple[Varying, ...]:
    """Built-ins have no location, and are left out."""
    found = []
    for variable in variables:
        own, scalar, components = module.decorations[variable], module.pointee(variable), 1
        if (location := own.get(Decoration.Location, module.decorations[scalar, 0].get(Decoration.Location))) is None:
            continue
        lengths: tuple[int, ...] = ()
        while (outer := module.definitions[scalar]).op in (Op.TypeArray, Op.TypeMatrix):
            _, scalar, length = outer.words
            lengths += (types.integer(length) if outer.op == Op.TypeArray else length,)
        if module.definitions[scalar].op == Op.TypeVector:
            _, scalar, components = module.definitions[scalar].words
        dtype = types.scalar(scalar) if module.definitions[scalar].op in (Op.TypeInt, Op.TypeFloat) else None
        # Slang puts the name of the struct that a member came from before it, and DXC puts out.var.
        name = module.names.get(variable, "").rpartition(".")[2]
        name = f"location_{location}" if not name or name.startswith(("entryPointParam_", "@")) else name
        is_partial = Decoration.Component in own or bool(own.get(Decoration.Index))
        found.append(Varying(name, location, dtype, components, lengths, variable in usage.variables, is_partial))
    return tuple(found)


def writes_point_size(module: Module) -> bool:
    """To a variable of its own, or to a member of GLSL's gl_PerVertex, which declares it whether or not it is used."""
    for pointer, *_ in module.every(Op.Store):
        variable, indices = module.path(pointer)
        if module.built_in(variable) == BuiltIn.PointSize:
            return True
        member = module.literal(indices[0]) if indices and variable in module.definitions else None
        decorations = {} if member is None else module.decorations[module.pointee(variable), member]
        if decorations.get(Decoration.BuiltIn) == BuiltIn.PointSize:
            return True
    return False
