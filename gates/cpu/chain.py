"""cpu_mixed's chain in plain Python."""

import ctypes
import functools
import struct

WORD = 1 << 64


def _rotated(word: int, bits: int) -> int:
    high, low = divmod(word << bits, WORD)
    return low + high


def _single(value: float) -> float:
    """A sum or product of two float32 values, rounded to float64 and then to float32, is rounded correctly."""
    return ctypes.c_float(value).value


@functools.cache
def checksum(units: int) -> int:
    a, b, x, y = 0x243F6A8885A308D3, 0x13198A2E03707344, 1 / 2, 1 / 4
    for index in range(units):
        a = (a * 6364136223846793005 + 1442695040888963407) % WORD
        b = (b ^ _rotated((a + b + index) % WORD, 17)) * 2685821657736338717 % WORD
        u, v = (a >> 56) / 256, (b >> 55) / 512
        if a % 2 != b % 2:
            x, y = _single(_single(x * (1 - 1 / 1024)) + u), y * (1 - 1 / 2048) + v
            a ^= _rotated(b, 23)
        else:
            x, y = _single(_single(x * (1 - 1 / 512)) - u), y * (1 - 1 / 4096) - v
            b ^= _rotated(a, 41)
    x_bits, y_bits = struct.unpack("<IQ", struct.pack("<fd", x, y))
    return ((a ^ b) + x_bits + y_bits) % WORD
