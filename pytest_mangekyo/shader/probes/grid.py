"""Lets a shader that reads the size of its grid run a few workgroups at a time."""

import functools

from ..spirv import BuiltIn, Instruction, Module, Op
from .editor import Editor


@functools.lru_cache(64)
def with_group_count(code: bytes, groups: tuple[int, int, int]) -> bytes:
    """It sees `groups`, however many a dispatch has."""
    module = Module(code)
    editor = Editor(module)

    def replace(instruction: Instruction) -> Instruction:
        op, words = instruction
        variable, indices = module.path(words[2]) if op == Op.Load else (0, ())
        if module.built_in(variable) != BuiltIn.NumWorkgroups:
            return instruction
        vector = editor.pointee(variable)
        parts = [editor.constant(Op.Constant, editor.types[vector].words[1], count) for count in groups]
        whole = editor.constant(Op.ConstantComposite, vector, *parts)
        return Instruction(Op.VectorExtractDynamic if indices else Op.CopyObject, (*words[:2], whole, *indices))

    editor.rewrite(replace)
    return editor.code()
