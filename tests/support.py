"""Constants and plain helpers that several test modules share."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_mangekyo.history.benchmark_rows import to_row
from pytest_mangekyo.info import DeviceInfo, Limits

ROOT = Path(__file__).parents[1]
#: What a bad read of memory is called here.
SEGFAULT = "STATUS_ACCESS_VIOLATION" if sys.platform == "win32" else "SIGSEGV"
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's signals, shell or special files")

SAXPY = """\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Scalars { float a; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) y[i] += a * x[i];
}
"""

_LIMITS = Limits((65535,) * 3, (1024, 1024, 64), 1024, 32768, 1 << 27, 16, 32, 65536, 15, 128, 8, 1 << 31)
_CARD = DeviceInfo(
    "vulkan", "NVIDIA GeForce RTX 4090", "discrete", "NVIDIA", "580.1", (1, 3, 0), "ab" * 16, None, None, 24 << 30, 32,
    frozenset(), _LIMITS,
)  # fmt: skip


def described_device(**changes):
    """A description of a device that does not exist."""
    return replace(_CARD, **changes)


def stored(record):
    """A score's `extra_info`, as a saved run has it."""
    return json.loads(json.dumps(to_row(record)["extra_info"]))
