"""Stands in for cuda-bindings' driver. ptxas judges the PTX, and card.py runs it.

STAND_IN_CUDA may hold JSON, with any of "ptxas", "cards", "version", "init", "costs", "edits" and "mishaps".
"""

import ctypes
import enum
import json
import math
import os
import re
import subprocess
import sysconfig
import time
from pathlib import Path
from types import SimpleNamespace

from . import card

SETTINGS = json.loads(os.environ.get("STAND_IN_CUDA", "{}"))
CARDS = SETTINGS.get("cards", [["NVIDIA Stand-in", 80]]) * (os.environ.get("CUDA_VISIBLE_DEVICES") != "")
_PTXAS = SETTINGS.get("ptxas") or str(Path(sysconfig.get_path("platlib"), "nvidia/cu13/bin/ptxas"))
_MEMORY_BYTES = 512 << 20
_ERRORS = dict(INVALID_VALUE=1, OUT_OF_MEMORY=2, NO_DEVICE=100, INVALID_PTX=218, UNSUPPORTED_PTX_VERSION=222)
_ERRORS |= dict(INVALID_HANDLE=400, NOT_READY=600, ILLEGAL_ADDRESS=700, ILLEGAL_INSTRUCTION=715, MISALIGNED_ADDRESS=716)
_ERRORS |= dict(LAUNCH_FAILED=719, COOPERATIVE_LAUNCH_TOO_LARGE=720, SYSTEM_DRIVER_MISMATCH=803)
CUresult = enum.IntEnum("CUresult", {"CUDA_SUCCESS": 0} | {f"CUDA_ERROR_{name}": n for name, n in _ERRORS.items()})
OK = CUresult.CUDA_SUCCESS
_ATTRIBUTES = dict(PCI_DOMAIN_ID=0, PCI_DEVICE_ID=0, INTEGRATED=0, CLOCK_RATE=2_000_000, TOTAL_CONSTANT_MEMORY=1 << 16)
_ATTRIBUTES |= dict(MAX_GRID_DIM_X=2**31 - 1, MAX_GRID_DIM_Y=65535, MAX_GRID_DIM_Z=65535, MAX_THREADS_PER_BLOCK=1024)
_ATTRIBUTES |= dict(MAX_BLOCK_DIM_X=1024, MAX_BLOCK_DIM_Y=1024, MAX_BLOCK_DIM_Z=64)
_ATTRIBUTES |= dict(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN=99 << 10)
_SEAM = b"\0the PTX follows\0"
_queue, _state = card.Queue(), SimpleNamespace(captured=None, on_card=set())


class _Names:
    """An enumeration whose members are their names."""

    def __getattr__(self, name):
        return name


CUjit_option = CUjitInputType = CUdevice_attribute = CUfunction_attribute = _Names()
CUstream_flags = CUevent_record_flags = CUstreamCaptureMode = _Names()
CU_MEMHOSTALLOC_DEVICEMAP = 2


def _done(*arguments):
    return (OK,)


cuCtxSetCurrent = cuLinkDestroy = cuEventDestroy = cuGraphDestroy = cuGraphExecDestroy = cuGraphUpload = _done


def _itself(first, *others):
    return OK, first


cuDeviceGet = cuDevicePrimaryCtxRetain = cuStreamCreate = cuGraphInstantiate = _itself


def cuInit(flags):
    return (CUresult[SETTINGS.get("init", "CUDA_SUCCESS" if CARDS else "CUDA_ERROR_NO_DEVICE")],)


def cuGetErrorString(status):
    return OK, b"an illegal memory access was encountered" if status == 700 else status.name.lower().encode()


def cuDriverGetVersion():
    return OK, SETTINGS.get("version", 13000)


def cuDeviceGetCount():
    return OK, len(CARDS)


def cuDeviceGetName(size, device):
    return OK, CARDS[device][0].encode().ljust(size, b"\0")


def cuDeviceGetUuid(device):
    return OK, SimpleNamespace(bytes=bytes([0xC0 + device] * 16))


def cuDeviceTotalMem(device):
    return OK, _MEMORY_BYTES


def cuDeviceGetAttribute(name, device):
    major, minor = divmod(CARDS[device][1], 10)
    own = dict(PCI_BUS_ID=0xF0 + device, COMPUTE_CAPABILITY_MAJOR=major, COMPUTE_CAPABILITY_MINOR=minor)
    return OK, (_ATTRIBUTES | own)[name.removeprefix("CU_DEVICE_ATTRIBUTE_")]


def cuMemGetInfo():
    return OK, _MEMORY_BYTES - sum(card.allocations[address] for address in _state.on_card), _MEMORY_BYTES


def cuMemHostAlloc(size, flags):
    return (OK, address) if (address := card.allocate(size)) else (CUresult.CUDA_ERROR_OUT_OF_MEMORY, 0)


def cuMemAlloc(size):
    if size > cuMemGetInfo()[1]:
        return CUresult.CUDA_ERROR_OUT_OF_MEMORY, 0
    _state.on_card.add(address := card.allocate(size))
    return OK, address


def cuMemFree(address):
    _state.on_card.discard(address)
    del card.allocations[address]
    return (OK,)


cuMemFreeHost = cuMemFree


def _give(*steps):
    if _state.captured is None:
        _queue.put(*steps)
    else:
        _state.captured += steps
    return (CUresult(_queue.status),)


def _on_memory(work, size, *addresses):
    for address in addresses:
        if not any(start <= address <= start + taken - size for start, taken in card.allocations.items()):
            return (CUresult.CUDA_ERROR_INVALID_VALUE,)
    return _give(lambda: work() and None)


def cuMemcpyAsync(target, source, size, stream):
    return _on_memory(lambda: ctypes.memmove(target, source, size), size, target, source)


def cuMemcpyHtoDAsync(target, content, size, stream):
    return _on_memory(lambda: ctypes.memmove(target, content, size), size, target)


def cuMemsetD8Async(target, byte, count, stream):
    return _on_memory(lambda: ctypes.memset(target, byte, count), count, target)


def cuMemsetD32Async(target, word, count, stream):
    return cuMemcpyHtoDAsync(target, word.to_bytes(4, "little") * count, 4 * count, stream)


def cuMemcpyHtoD(target, source, size):
    _give(lambda: ctypes.memmove(target, source, size) and None)
    return cuCtxSynchronize()


cuMemcpyDtoH = cuMemcpyHtoD


def cuCtxSynchronize(*stream):
    _queue.put().wait()
    return (CUresult(_queue.status),)


cuStreamSynchronize = cuCtxSynchronize


def _query(done):
    """Its short wait lets the queue's thread have the interpreter."""
    return (CUresult(_queue.status) if done.wait(1e-4) else CUresult.CUDA_ERROR_NOT_READY,)


def cuStreamQuery(stream):
    return _query(_queue.last)


def cuEventCreate(flags):
    return OK, SimpleNamespace(seconds=None, done=None)


def cuEventRecordWithFlags(event, stream, flags):
    return _give(lambda: setattr(event, "seconds", time.perf_counter()))


def cuEventRecord(event, stream):
    status, event.done = cuEventRecordWithFlags(event, stream, 0), _queue.last
    return status


def cuEventQuery(event):
    return _query(event.done)


def cuEventElapsedTime(earlier, later):
    return OK, ctypes.c_float(1e3 * (later.seconds - earlier.seconds)).value


def cuStreamBeginCapture(stream, mode):
    _state.captured = []
    return (OK,)


def cuStreamEndCapture(stream):
    graph, _state.captured = _state.captured, None
    return OK, graph


def cuGraphLaunch(graph, stream):
    return _give(*graph)


def cuLinkCreate(count, options, values):
    return OK, SimpleNamespace(log=values[options.index(CUjit_option.CU_JIT_ERROR_LOG_BUFFER)])


def _mishap(ptx, when):
    """A mishap is [a mnemonic, when it strikes, what happens]."""
    what = next((what for text, at, what in SETTINGS.get("mishaps", []) if text in ptx and at == when), None)
    if what == "crash":
        os._exit(139)
    time.sleep(3600 * (what == "hang"))
    if what == "error":
        _queue.status = CUresult.CUDA_ERROR_ILLEGAL_INSTRUCTION


def cuLinkAddData(link, kind, source, size, name, count, options, values):
    ptx = source[:size].rstrip(b"\0").decode()
    _mishap(ptx, "compile")
    # Only the timer looks at the machine code.
    options = [f"-arch={re.search('sm_[0-9]+a?', ptx)[0]}", *["-O0"] * ("trip_count" not in ptx)]
    try:
        cubin = card.built([_PTXAS, *options, "-"], ptx).read_bytes()
    except subprocess.CalledProcessError as refusal:
        log = refusal.stderr[: len(link.log) - 1]
        link.log[: len(log)] = log
        return (CUresult(_ERRORS["UNSUPPORTED_PTX_VERSION" if b"Unsupported .version" in log else "INVALID_PTX"]),)
    # What a compiler with a bug would run.
    for pattern, replacement in SETTINGS.get("edits", []):
        ptx = re.sub(pattern, replacement, ptx)
    link.image = ctypes.create_string_buffer(cubin + _SEAM + ptx.encode())
    return (OK,)


def cuLinkComplete(link):
    return OK, ctypes.addressof(link.image), len(link.image) - 1


def cuModuleLoadData(image):
    return OK, card.Module(image.partition(_SEAM)[2].decode())


def cuModuleUnload(module):
    for address, _ in module.symbols.values():
        cuMemFree(address)
    return (OK,)


def cuModuleGetGlobal(module, name):
    return OK, *module.symbols[name.decode()]


def cuModuleGetFunction(module, name):
    return OK, card.Function(module, name.decode())


def cuFuncGetAttribute(name, function):
    # A block has 64 Ki registers, and here a kernel uses all that it may.
    registers = re.search(r"\.maxnreg\s+(\d+)", function.module.ptx)
    threads = min(card.MOST_THREADS, (64 << 10) // int(registers[1] if registers else 1))
    known = dict(MAX_THREADS_PER_BLOCK=threads, MAX_DYNAMIC_SHARED_SIZE_BYTES=function.most_shared)
    return OK, known[name.removeprefix("CU_FUNC_ATTRIBUTE_")]


def cuFuncSetAttribute(function, name, value):
    function.most_shared = {"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES": value}[name]
    return (OK,)


def cuLaunchKernel(function, *launch, together=1):
    *sizes, shared, _stream, arguments, _extra = launch
    _mishap(function.module.ptx, "launch")
    if shared > function.most_shared or 0 in sizes or max(sizes[1:3]) > _ATTRIBUTES["MAX_GRID_DIM_Y"]:
        return (CUresult.CUDA_ERROR_INVALID_VALUE,)
    if not function.is_timers:
        return _give(function.launch(sizes, arguments, together))
    if not _queue.status:
        _time(function, sizes[3], *arguments[0])
    return (OK,)


def cuLaunchCooperativeKernel(function, *launch):
    if math.prod(launch[:6]) > card.MOST_THREADS:
        return (CUresult.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,)
    return cuLaunchKernel(function, *launch, 0, together=math.prod(launch[:3]))


def _time(function, threads, slots, clocks, *counts):
    import numpy as np

    from .timed import COSTS, Kernel

    ptx, values = function.module.ptx, (slots - card.START, clocks - card.START, *counts)
    parameters = dict(zip(re.findall(r"\.param \.u\d+ (\w+)", ptx), values, strict=False))
    kernel = Kernel(ptx, function.name, COSTS | SETTINGS.get("costs", {}))
    # The 32-bit clock wraps during every timing.
    kernel.run(threads, parameters, np.frombuffer(card.ARENA, np.uint8), (1 << 32) - 9000)
