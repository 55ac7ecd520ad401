"""Makes a shader's printf write to a buffer, and turns that buffer into text.

The buffer holds the number of calls, the number of words taken, and then each call's key and values.
"""

import functools
import re
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...errors import ShaderError
from ..spirv import Instruction, Module, Op, text
from .editor import Editor

_SET = "NonSemantic.DebugPrintf"
_CALLS, _TAKEN, _FIRST = range(3)
LOG_BYTES = 64 << 10
#: A function of SPIR-V has at most 255 parameters.
_MOST_WORDS = 254
_CONVERSION = re.compile(r"%(?:%|([-+ #0]*\d{0,3}(?:\.\d{0,2})?)(?:v\d)?(?:hh?|ll?)?([diuoxXaAeEfFgGcsp]))")


class Message(NamedTuple):
    format: str
    #: Of each argument, its numbers as the struct module spells them, or else its text after a quote.
    arguments: tuple[str, ...]

    @property
    def key(self) -> int:
        """Never zero, and the same in every shader, so that the passes of a job can share one buffer."""
        return zlib.crc32(repr(self).encode()) | 1


def prints(code: bytes) -> bool:
    return _SET.encode() in code


@functools.lru_cache(64)
def with_printing(code: bytes, binding: int) -> tuple[bytes, dict[int, Message]]:
    """With its messages by their keys."""
    module = Module(code)
    editor, messages = Editor(module), {}
    log = editor.add_words(binding)
    sets = {words[0] for words in module.every(Op.ExtInstImport) if text(words[1:]) == _SET}
    strings = {words[0]: text(words[1:]) for words in module.every(Op.String)}

    @functools.cache
    def appender(count: int) -> int:
        start, last = editor.number(0), editor.number(LOG_BYTES // 4 - _FIRST - count)
        with editor.function(count) as (function, words):
            log.atomic(Op.AtomicIAdd, start, _CALLS, editor.number(1))
            # Asked twice, so that the count stops growing before it can wrap round.
            with editor.when(Op.ULessThanEqual, log.atomic(Op.AtomicLoad, start, _TAKEN), last):
                place = log.atomic(Op.AtomicIAdd, start, _TAKEN, editor.number(count))
                with editor.when(Op.ULessThanEqual, place, last):
                    log.store(editor.value(Op.IAdd, editor.uint, place, editor.number(_FIRST)), words)
        return function

    def replace(instruction: Instruction) -> Instruction | None:
        op, words = instruction
        if op != Op.ExtInst or words[2] not in sets:
            return instruction
        arguments, values = [], []
        for argument in words[5:]:
            scalars = [] if argument in strings else list(_scalars(editor, argument))
            arguments.append("".join(letter for letter, _ in scalars) or "'" + strings.get(argument, "?"))
            values += [word for _, own in scalars for word in own]
        if len(values) > _MOST_WORDS:
            raise ShaderError(f"one printf can show {4 * _MOST_WORDS} bytes of values, and not {4 * len(values)}")
        message = Message(strings.get(words[4], "?"), tuple(arguments))
        messages[message.key] = message
        editor.call(appender(1 + len(values)), editor.number(message.key), *values)
        return None

    editor.rewrite(replace)
    return editor.code(), messages


def _scalars(editor: Editor, value: int) -> Iterator[tuple[str, list[int]]]:
    """Each number in the value: its letter, and its one or two words."""
    op, words = editor.types.get(editor.type_of.get(value, 0), (Op.TypeVoid, ()))
    if op in (Op.TypeVector, Op.TypeMatrix, Op.TypeStruct):
        for number, part in enumerate(words[1:] if op == Op.TypeStruct else [words[1]] * words[2]):
            yield from _scalars(editor, editor.value(Op.CompositeExtract, part, value, number))
    elif op == Op.TypeBool:
        yield "I", [editor.value(Op.Select, editor.uint, value, editor.number(1), editor.number(0))]
    elif op == Op.TypePointer or (op in (Op.TypeInt, Op.TypeFloat) and words[1] == 64):
        pair = editor.value(Op.Bitcast, editor.type(Op.TypeVector, editor.uint, 2), value)
        letter = "d" if op == Op.TypeFloat else "q" if op == Op.TypeInt and words[2] else "Q"
        yield letter, [editor.value(Op.CompositeExtract, editor.uint, pair, half) for half in range(2)]
    elif op == Op.TypeInt:
        yield "i" if words[2] else "I", [editor.as_uint(value)]
    elif op == Op.TypeFloat:
        single = value if words[1] == 32 else editor.value(Op.FConvert, editor.type(Op.TypeFloat, 32), value)
        yield "f", [editor.value(Op.Bitcast, editor.uint, single)]


def printed(log: bytes, messages: Mapping[int, Message]) -> tuple[list[str], int]:
    """The calls that found room, and the number of all."""
    lines, at = [], 4 * _FIRST
    while message := messages.get(int.from_bytes(log[at : at + 4], "little")):
        at += 4
        values: list[str | list[tuple[str, float]]] = []
        for letters in message.arguments:
            if letters.startswith("'"):
                values.append(letters[1:])
            else:
                values.append(list(zip(letters, struct.unpack_from(f"<{letters}", log, at), strict=True)))
                at += struct.calcsize(f"<{letters}")
        lines.append(_formatted(message.format, iter(values)))
    return lines, struct.unpack_from("<I", log, 4 * _CALLS)[0]


def _formatted(template: str, values: Iterator[str | list[tuple[str, float]]]) -> str:
    def filled(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        if (value := next(values, None)) is None:
            return found[0]
        if isinstance(value, str):
            return f"%{found[1]}s" % value
        return ", ".join(_number(found[1], found[2], *scalar) for scalar in value)

    return _CONVERSION.sub(filled, template)


def _number(flags: str, conversion: str, letter: str, value: float) -> str:
    """As in C, except that a number of the wrong kind is shown by its value, and not by its bits."""
    if conversion in "aA":
        return float(value).hex()
    if conversion in "eEfFgG":
        return f"%{flags}{conversion}" % value
    if isinstance(value, float):
        return f"%{flags}g" % value
    if conversion in "uoxXp":
        value %= 1 << 8 * struct.calcsize(f"<{letter}")
    if conversion == "c" and 0 < value < 128:
        return chr(int(value))
    return {"p": "%#x", "c": "%d", "s": "%d"}.get(conversion, f"%{flags}{conversion}") % value
