"""What a vertex or fragment shader takes in and gives out by location."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .layout import Types
from .spirv import Decoration, Module, Op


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
