"""What a shader declares: blocks, constants, its group size and what it needs of a device."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ShaderError
from .access import Access
from .blocks import Block, blocks
from .features import exact_features
from .khronos import ExecutionModel
from .layout import Types
from .recipe import not_run
from .spirv import MODELS, BuiltIn, Decoration, Module, Op, Storage, group_size_words, text
from .usage import Usage
from .varyings import Varying, varyings, writes_point_size

_OTHER_MODELS: dict[int, str] = {
    ExecutionModel.Geometry: "geometry",
    **dict.fromkeys((ExecutionModel.TessellationControl, ExecutionModel.TessellationEvaluation), "tessellation"),
    **dict.fromkeys((ExecutionModel.TaskNV, ExecutionModel.MeshNV), "mesh"),
    **dict.fromkeys((ExecutionModel.TaskEXT, ExecutionModel.MeshEXT), "mesh"),
    **dict.fromkeys(range(ExecutionModel.RayGenerationKHR, ExecutionModel.CallableKHR + 1), "ray tracing"),
}


@dataclass(frozen=True)
class Constant:
    name: str
    id: int
    dtype: np.dtype[Any]
    is_bool: bool
    #: An override of WGSL may have no default.
    is_required: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """A negative id is one that the source did not give."""
        return tuple(dict.fromkeys((self.name, *[f"constant_{self.id}"] * (self.id >= 0))))


@dataclass(frozen=True)
class Interface:
    entry: str
    group_size: tuple[int, int, int]
    shared_bytes: int
    blocks: tuple[Block, ...]
    capabilities: frozenset[int]
    reads_group_count: bool
    inputs: tuple[Varying, ...]
    outputs: tuple[Varying, ...]
    writes_point_size: bool
    #: What it does to memory whose address it finds through another address.
    access_further_on: Access
    #: The keywords of the module's other entry points.
    foreign: frozenset[str]
    #: Of the features that a capability may stand for, those that it uses.
    features: tuple[str, ...] = ()


def specialization_constants(module: Module) -> tuple[Constant, ...]:
    types = Types(module, {})
    found = []
    for type_id, value, *rest in module.every(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
        number = module.decorations[value].get(Decoration.SpecId)
        if number is not None:
            name = module.names.get(value) or f"constant_{number}"
            found.append(Constant(name, number, types.scalar(type_id), is_bool=not rest))
    return tuple(found)


#: Its analysis is the dear part, and is the same for all constants.
_usage = functools.lru_cache(64)(Usage)


def reflect(module: Module, entry: str | None, constants: Mapping[int, int], stage: str = "compute") -> Interface:
    """`constants` holds the integer specialization values by SpecId, which sizes may depend on."""
    types = Types(module, constants)
    function, entry, listed = _entry_point(module, entry, stage)
    usage = _usage(module, function)
    variables = {words[1]: words[2] for words in module.every(Op.Variable) if words[2] != Storage.Function}
    declared = tuple(blocks(module, types, usage, variables, stage))
    if len(entry_points(module)) > 1:
        variables = {variable: storage for variable, storage in variables.items() if variable in usage.variables}
    foreign = [block for block in declared if block.variable not in variables]
    storages = {words[1]: words[2] for words in module.every(Op.Variable) if words[1] in listed}
    inputs, outputs = (
        varyings(module, types, (variable for variable, storage in storages.items() if storage == wanted), usage)
        for wanted in (Storage.Input, Storage.Output)
    )
    return Interface(
        entry=entry,
        group_size=group_size_of(module, types, function) if stage == "compute" else (1, 1, 1),
        shared_bytes=_shared_bytes(module, types, variables),
        blocks=tuple(block for block in declared if block.variable in variables),
        capabilities=frozenset(words[0] for words in module.every(Op.Capability)),
        reads_group_count=any(module.built_in(variable) == BuiltIn.NumWorkgroups for variable in variables),
        inputs=inputs,
        outputs=outputs,
        writes_point_size=stage == "vertex" and writes_point_size(module),
        access_further_on=usage.access_further_on,
        foreign=frozenset(name for block in foreign for name in block.names + block.members),
        features=exact_features(module),
    )


def entry_points(module: Module) -> list[tuple[str, str]]:
    """The stage and the name of each."""
    stages = _OTHER_MODELS | {model: stage for stage, model in MODELS.items()}
    return [(stages.get(words[0], "kernel"), text(words[2:])) for words in module.every(Op.EntryPoint)]


def _entry_point(module: Module, wanted: str | None, stage: str) -> tuple[int, str, tuple[int, ...]]:
    """Its function, its name, and the variables that it lists."""
    entries = {text(w[2:]): w for w in module.every(Op.EntryPoint) if w[0] == MODELS[stage]}
    if not entries:
        others = sorted({other for other, _ in entry_points(module)})
        if others and MODELS.keys().isdisjoint(others):
            raise ShaderError(not_run(others[0]))
        raise ShaderError(f"there is no {stage} entry point" + f", only {' and '.join(others)}" * bool(others))
    if wanted is None and len(entries) == 1:
        (wanted,) = entries
    if wanted is None or wanted not in entries:
        raise ShaderError(f"pass entry= one of its {stage} entry points: {', '.join(entries)}")
    name_words = len(wanted.encode()) // 4 + 1
    return entries[wanted][1], wanted, entries[wanted][2 + name_words :]


def group_size_of(module: Module, types: Types, function: int) -> tuple[int, int, int]:
    sizes, are_ids = group_size_words(module, function)
    x, y, z = map(types.integer, sizes) if are_ids else sizes
    return x, y, z


def _shared_bytes(module: Module, types: Types, variables: Mapping[int, int]) -> int:
    """It serves only to skip early, so an array whose length cannot be worked out is left to the driver."""
    total = 0
    for variable, storage in variables.items():
        if storage == Storage.Workgroup:
            with contextlib.suppress(ShaderError):
                total += types.packed_size(module.pointee(variable))
    return total
