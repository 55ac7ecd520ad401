"""Stands in for cuda-bindings' driver. ptxas is its compiler, and machine.py its card.

STAND_IN_CUDA holds JSON: "ptxas", and optionally "cards", "init", "costs", "edits" and "mishaps".
"""

import ctypes
import enum
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

SETTINGS = json.loads(os.environ["STAND_IN_CUDA"])
CARDS = SETTINGS.get("cards", [["NVIDIA Stand-in", 90]])
CUresult = enum.IntEnum(
    "CUresult",
    dict(
        CUDA_SUCCESS=0,
        CUDA_ERROR_NO_DEVICE=100,
        CUDA_ERROR_INVALID_PTX=218,
        CUDA_ERROR_ILLEGAL_INSTRUCTION=715,
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH=803,
    ),
)
CUjit_option = enum.IntEnum("CUjit_option", dict(CU_JIT_ERROR_LOG_BUFFER=5, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES=6))
CUjitInputType = enum.IntEnum("CUjitInputType", dict(CU_JIT_INPUT_PTX=1))
_ATTRIBUTES = dict(PCI_DOMAIN_ID=0, PCI_DEVICE_ID=0, INTEGRATED=0, CLOCK_RATE=2_000_000)
_NAMES = [*_ATTRIBUTES, "PCI_BUS_ID", "COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR"]
CUdevice_attribute = SimpleNamespace(**{f"CU_DEVICE_ATTRIBUTE_{name}": name for name in _NAMES})
OK = CUresult.CUDA_SUCCESS
_SEAM = b"\0the PTX follows\0"
_state = SimpleNamespace(used=8, status=OK, memory=bytearray(1 << 18))


def _done(*arguments):
    return (OK,)


cuCtxSetCurrent = cuLinkDestroy = cuModuleUnload = _done


def cuInit(flags):
    return (CUresult[SETTINGS.get("init", "CUDA_SUCCESS")],)


def cuDriverGetVersion():
    """Newer than any ptxas that the tests run with, as CUDA 12.6 was than its PTX."""
    return OK, 13020


def cuDeviceGetCount():
    return OK, len(CARDS)


def cuDeviceGet(ordinal):
    return OK, ordinal


def cuDevicePrimaryCtxRetain(device):
    return OK, device


def cuDeviceGetName(size, device):
    return OK, CARDS[device][0].encode().ljust(size, b"\0")


def cuDeviceGetUuid(device):
    return OK, SimpleNamespace(bytes=bytes([0xC0 + device] * 16))


def cuDeviceTotalMem(device):
    return OK, 80 << 30


def cuDeviceGetAttribute(name, device):
    major, minor = divmod(CARDS[device][1], 10)
    own = dict(PCI_BUS_ID=0xF0 + device, COMPUTE_CAPABILITY_MAJOR=major, COMPUTE_CAPABILITY_MINOR=minor)
    return OK, (_ATTRIBUTES | own)[name]


def cuMemAlloc(size):
    _state.used += size
    return OK, _state.used - size


def cuMemcpyHtoD(memory, address, size):
    _state.memory[memory : memory + size] = ctypes.string_at(address, size)
    return (OK,)


def cuMemcpyDtoH(address, memory, size):
    ctypes.memmove(address, bytes(_state.memory[memory : memory + size]), size)
    return (OK,)


def cuLinkCreate(count, options, values):
    return OK, SimpleNamespace(log=values[options.index(CUjit_option.CU_JIT_ERROR_LOG_BUFFER)])


def _mishap(ptx, when):
    """A mishap is [a mnemonic, when it strikes, what happens]."""
    what = next((what for text, at, what in SETTINGS.get("mishaps", []) if text in ptx and at == when), None)
    if what == "crash":
        os._exit(139)
    time.sleep(3600 * (what == "hang"))
    if what == "error":
        _state.status = CUresult.CUDA_ERROR_ILLEGAL_INSTRUCTION


def cuLinkAddData(link, kind, source, size, name, count, options, values):
    ptx = source[:size].rstrip(b"\0").decode()
    _mishap(ptx, "compile")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_text(ptx)
        command = [SETTINGS["ptxas"], f"-arch={re.search('sm_[0-9]+', ptx)[0]}", "in.ptx", "-o", "out.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
        if done.returncode:
            log = done.stderr[: len(link.log) - 1]
            link.log[: len(log)] = log
            return (CUresult.CUDA_ERROR_INVALID_PTX,)
        # What a compiler with a bug would run.
        for pattern, replacement in SETTINGS.get("edits", []):
            ptx = re.sub(pattern, replacement, ptx)
        link.image = ctypes.create_string_buffer(Path(folder, "out.cubin").read_bytes() + _SEAM + ptx.encode())
    return (OK,)


def cuLinkComplete(link):
    return OK, ctypes.addressof(link.image), len(link.image) - 1


def cuModuleLoadData(image):
    return OK, image.partition(_SEAM)[2].decode()


def cuModuleGetFunction(module, name):
    return OK, (module, name.decode())


def cuLaunchKernel(function, gx, gy, gz, threads, by, bz, shared, stream, arguments, extra):
    import numpy as np

    from .machine import COSTS, Kernel

    _mishap(function[0], "launch")
    if _state.status == OK:
        parameters = dict(zip(re.findall(r"\.param \.u\d+ (\w+)", function[0]), arguments[0], strict=False))
        kernel = Kernel(*function, COSTS | SETTINGS.get("costs", {}))
        # The 32-bit clock wraps during every timing.
        kernel.run(threads, parameters, np.frombuffer(_state.memory, np.uint8), (1 << 32) - 9000)
    return (OK,)


def cuCtxSynchronize():
    return (_state.status,)
