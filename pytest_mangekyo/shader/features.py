"""The one feature that a shader needs, where its capability could stand for any of several.

A card may, for example, add floats atomically in shared memory and not in a buffer.
"""

from collections.abc import Iterator

from .khronos import ExecutionMode, Scope
from .spirv import Module, Op, Storage
from .usage import result_and_ids

_PLACES: dict[int, str] = {Storage.Workgroup: "Shared", Storage.Image: "Image"}
_FLOAT_ATOMICS: dict[int, str] = {Op.AtomicFAddEXT: "Add", Op.AtomicFMinEXT: "MinMax", Op.AtomicFMaxEXT: "MinMax"}
_FLOAT_MODES = (
    *(ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero, ExecutionMode.SignedZeroInfNanPreserve),
    *(ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ),
)


def exact_features(module: Module) -> tuple[str, ...]:
    found = list(_of_atomics(module))
    for _, mode, *width in module.every(Op.ExecutionMode):
        if mode in _FLOAT_MODES:
            found.append(f"shader{ExecutionMode(mode).name}Float{width[0]}")
    for _, _, scope in module.every(Op.ReadClockKHR):
        found.append("shaderDeviceClock" if module.literal(scope) == Scope.Device else "shaderSubgroupClock")
    return tuple(dict.fromkeys(found))


def _of_atomics(module: Module) -> Iterator[str]:
    pointer_types = {words[0]: words[1:] for words in module.every(Op.TypePointer)}
    pointers: dict[int, tuple[int, ...]] = {}
    for instruction in module.instructions:
        op, words = instruction
        if op in _FLOAT_ATOMICS or Op.AtomicLoad <= op <= Op.AtomicXor:
            storage, pointee = pointers[result_and_ids(instruction)[1][0]]
            place, (kind, (_, width, *_)) = _PLACES.get(storage, "Buffer"), module.definitions[pointee]
            if op in _FLOAT_ATOMICS:
                yield f"shader{place}Float{width}Atomic{_FLOAT_ATOMICS[op]}"
            elif (kind, width) == (Op.TypeInt, 64):
                yield f"shader{place}Int64Atomics"
        elif words[1:] and words[0] in pointer_types and result_and_ids(instruction)[0] == words[1]:
            pointers[words[1]] = pointer_types[words[0]]
