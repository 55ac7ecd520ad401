"""Counts the machine instructions in a cubin, which is an ELF file, without a disassembler."""

import struct

#: Since Volta.
_INSTRUCTION_BYTES = 16
_SECTION = struct.Struct("<I20xQQ")


def instruction_counts(cubin: bytes) -> dict[str, int]:
    """By the name of each function."""
    table, stride, count, names_index = struct.unpack_from("<40xQ10xHHH", cubin)
    sections = [_SECTION.unpack_from(cubin, table + stride * index) for index in range(count)]
    names = sections[names_index][1]
    counts = {}
    for name_at, start, size in sections:
        name = cubin[names + name_at : cubin.index(0, names + name_at)].decode(errors="replace")
        if name.startswith(".text."):
            code = [cubin[at : at + _INSTRUCTION_BYTES] for at in range(start, start + size, _INSTRUCTION_BYTES)]
            # The code is padded with NOPs, by an amount that depends on its length.
            padding = next((at for at, word in enumerate(reversed(code)) if word != code[-1]), 0)
            counts[name.removeprefix(".text.")] = len(code) - padding
    return counts
