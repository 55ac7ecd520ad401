"""What a vertex or fragment shader takes in and gives out by location."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .layout import Types
from .spirv import BuiltIn, Decoration, Module, Op


@dataclass(frozen=True)
class Varying:
    name: str
    location: int
    #: None for anything but a scalar or a vector.
    dtype: np.dtype[Any] | None
    components: int


def varyings(module: Module, types: Types, variables: Iterable[int]) -> tuple[Varying, ...]:
    """Built-ins have no location, and are left out."""
    found = []
    for variable in variables:
        if (location := module.decorations[variable].get(Decoration.Location)) is None:
            continue
        scalar, components = module.pointee(variable), 1
        if module.definitions[scalar].op == Op.TypeVector:
            _, scalar, components = module.definitions[scalar].words
        is_plain = module.definitions[scalar].op in (Op.TypeInt, Op.TypeFloat)
        # Slang puts the name of the struct that a member came from before it.
        name = module.names.get(variable, "").rpartition(".")[2] or f"location_{location}"
        found.append(Varying(name, location, types.scalar(scalar) if is_plain else None, components))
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
