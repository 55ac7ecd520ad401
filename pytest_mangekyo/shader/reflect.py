"""What a shader declares: blocks, constants, its group size and what it needs of a device."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..errors import ShaderError
from .access import Access, accesses
from .khronos import ExecutionMode, ExecutionModel
from .layout import Field, Types
from .spirv import BuiltIn, Decoration, Module, Op, Storage, text
from .varyings import Varying, varyings, writes_point_size

_MODELS = {"vertex": ExecutionModel.Vertex, "fragment": ExecutionModel.Fragment, "compute": ExecutionModel.GLCompute}
# Names that a compiler made up, which a user would neither know nor want listed.
_GENERATED = re.compile(
    r"__member\d+|@data|_?|type\..*|\$Globals?|(RW)?(Structured|ByteAddress)Buffer.*|SLANG_ParameterGroup_.*"
    r"|([Gg]lobal|[Ee]ntryPoint)Params(_std\d+)?"
)


@dataclass(frozen=True)
class Block:
    kind: Literal["storage", "uniform", "push", "vertex"]
    #: Every keyword that names the block, the most natural first.
    names: tuple[str, ...]
    variable: int
    set: int
    binding: int
    access: Access
    fields: tuple[Field, ...]

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(field.path[0] for field in self.fields))


@dataclass(frozen=True)
class Constant:
    name: str
    id: int
    dtype: np.dtype[Any]
    is_bool: bool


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


def specialization_constants(module: Module) -> tuple[Constant, ...]:
    types = Types(module, {})
    found = []
    for type_id, value, *rest in module.every(Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
        number = module.decorations[value].get(Decoration.SpecId)
        if number is not None:
            name = module.names.get(value) or f"constant_{number}"
            found.append(Constant(name, number, types.scalar(type_id), is_bool=not rest))
    return tuple(found)


def reflect(module: Module, entry: str | None, constants: Mapping[int, int], stage: str = "compute") -> Interface:
    """`constants` holds the integer specialization values by SpecId, which sizes may depend on."""
    types = Types(module, constants)
    function, entry, listed = _entry_point(module, entry, stage)
    variables = _variables_of(module, function)
    storages = {words[1]: words[2] for words in module.every(Op.Variable) if words[1] in listed}
    inputs, outputs = (
        varyings(module, types, (variable for variable, storage in storages.items() if storage == wanted))
        for wanted in (Storage.Input, Storage.Output)
    )
    return Interface(
        entry=entry,
        group_size=_group_size(module, types, function) if stage == "compute" else (1, 1, 1),
        shared_bytes=_shared_bytes(module, types, variables),
        blocks=tuple(_blocks(module, types, variables)),
        capabilities=frozenset(words[0] for words in module.every(Op.Capability)),
        reads_group_count=any(module.built_in(variable) == BuiltIn.NumWorkgroups for variable in variables),
        inputs=inputs,
        outputs=outputs,
        writes_point_size=stage == "vertex" and writes_point_size(module),
    )


def _entry_point(module: Module, wanted: str | None, stage: str) -> tuple[int, str, tuple[int, ...]]:
    """Its function, its name, and the variables that it lists."""
    entries = {text(w[2:]): w for w in module.every(Op.EntryPoint) if w[0] == _MODELS[stage]}
    if not entries:
        raise ShaderError(f"there is no {stage} entry point")
    if wanted is None and len(entries) == 1:
        (wanted,) = entries
    if wanted is None or wanted not in entries:
        raise ShaderError(f"pass entry= one of its {stage} entry points: {', '.join(entries)}")
    name_words = len(wanted.encode()) // 4 + 1
    return entries[wanted][1], wanted, entries[wanted][2 + name_words :]


def _variables_of(module: Module, entry_function: int) -> dict[int, int]:
    """Global variables with their storage classes, less those that only other entry points use."""
    variables = {w[1]: w[2] for w in module.every(Op.Variable) if w[2] != Storage.Function}
    if len(list(module.every(Op.EntryPoint))) == 1:
        return variables
    mentions: dict[int, set[int]] = {}
    current: set[int] = set()
    for op, words in module.instructions:
        if op == Op.Function:
            current = mentions[words[1]] = set()
        elif op in (Op.Load, Op.ArrayLength):
            current.add(words[2])
        elif op == Op.Store:
            current.update(words[:2])
        # Instructions with literal operands are left out, since a literal can equal an id.
        elif op in (
            Op.AccessChain,
            Op.InBoundsAccessChain,
            Op.FunctionCall,
            Op.CopyObject,
            Op.Select,
            Op.Phi,
        ):
            current.update(words)
    reached: set[int] = set()
    pending = [entry_function]
    while pending:
        new = mentions[pending.pop()] - reached
        reached |= new
        pending += new & mentions.keys()
    return {variable: storage for variable, storage in variables.items() if variable in reached}


def _group_size(module: Module, types: Types, function: int) -> tuple[int, int, int]:
    # The built-in constant, where there is one, overrides the execution mode.
    for _, value, *parts in module.every(Op.ConstantComposite, Op.SpecConstantComposite):
        if module.built_in(value) == BuiltIn.WorkgroupSize:
            x, y, z = map(types.integer, parts)
            return x, y, z
    for target, mode, *parts in module.every(Op.ExecutionMode, Op.ExecutionModeId):
        if target == function and mode in (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId):
            x, y, z = parts if mode == ExecutionMode.LocalSize else map(types.integer, parts)
            return x, y, z
    raise ShaderError("the entry point has no workgroup size")


def _shared_bytes(module: Module, types: Types, variables: Mapping[int, int]) -> int:
    """It serves only to skip early, so an array whose length cannot be worked out is left to the driver."""
    total = 0
    for variable, storage in variables.items():
        if storage == Storage.Workgroup:
            with contextlib.suppress(ShaderError):
                total += types.packed_size(module.pointee(variable))
    return total


def _blocks(module: Module, types: Types, variables: Mapping[int, int]) -> Iterator[Block]:
    used = accesses(module)
    for variable, storage in variables.items():
        if storage not in (
            Storage.Uniform,
            Storage.StorageBuffer,
            Storage.PushConstant,
            Storage.UniformConstant,
        ):
            continue
        struct = module.pointee(variable)
        op, words = module.definitions[struct]
        if op != Op.TypeStruct:
            raise ShaderError(
                f"{module.names.get(variable) or 'a resource'} is an image, a sampler or an array of "
                "descriptors; a job binds only buffers and constants"
            )
        own = module.decorations[variable]
        is_storage = storage == Storage.StorageBuffer or Decoration.BufferBlock in module.decorations[struct]
        read_only = Decoration.NonWritable in own or all(
            Decoration.NonWritable in module.decorations[struct, number] for number in range(len(words) - 1)
        )
        set_number, binding = own.get(Decoration.DescriptorSet, 0), own.get(Decoration.Binding, 0)
        fields = types.fields(struct)
        # Slang prefixes an entry point's parameters.
        names = [
            module.names.get(variable, "").removeprefix("entryPointParams."),
            module.names.get(struct, ""),
        ]
        if is_storage and len(words) == 2 and (struct, 0) in module.names:
            names.insert(1, module.names[struct, 0])
        names = [name for name in names if not _GENERATED.fullmatch(name)]
        if storage != Storage.PushConstant:
            names.append(f"binding_{binding}" if set_number == 0 else f"binding_{set_number}_{binding}")
        yield Block(
            kind="push" if storage == Storage.PushConstant else "storage" if is_storage else "uniform",
            names=tuple(dict.fromkeys(names)) or ("push_constants",),
            variable=variable,
            set=set_number,
            binding=binding,
            access=used[variable] & (Access.BOTH if is_storage and not read_only else Access.READ),
            fields=fields,
        )
