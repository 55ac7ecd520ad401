"""The stand-in's memory, its one queue of work, and its modules, which gcc compiles."""

import ctypes
import hashlib
import mmap
import os
import queue
import re
import struct
import subprocess
import threading
import traceback
from pathlib import Path

from .translation import Translation, variables_of

#: Of the card and of the host together. A kernel that reaches outside has an illegal address.
ARENA_BYTES = 2 << 30
#: As threads.c has them.
MOST_THREADS, _ROOM_BYTES = 1024, 1024 * (3 << 16) + 64
ARENA = mmap.mmap(-1, ARENA_BYTES, mmap.MAP_PRIVATE)
START = ctypes.addressof(ctypes.c_char.from_buffer(ARENA))
_GCC = "gcc -O1 -march=native -w -shared -fPIC -fwrapv -ffp-contract=off -fno-math-errno -U_FORTIFY_SOURCE -xc -"
#: Sizes by addresses. The threads' stacks come first.
allocations = {START: _ROOM_BYTES}


def allocate(size):
    """None if there is no room. What is new is never zeros."""
    address = START
    for start, taken in sorted(allocations.items()):
        if address + size <= start:
            break
        address = start + taken + -taken % 512
    if address + size > START + ARENA_BYTES:
        return None
    allocations[address] = size
    ctypes.memset(address, 0xA5, min(size, 1 << 20))
    return address


def built(command, source):
    """The file that a compiler makes, which is kept in STAND_IN_CUDA_CACHE."""
    folder = Path(os.environ["STAND_IN_CUDA_CACHE"])
    if not (file := folder / hashlib.sha256(repr((command, source)).encode()).hexdigest()).exists():
        draft = file.with_suffix(f".{threading.get_native_id()}")
        subprocess.run([*command, "-o", draft], input=source.encode(), capture_output=True, check=True)
        draft.replace(file)
    return file


class Queue:
    """All streams share it. After a fault it does nothing more."""

    def __init__(self):
        self.status, self._work = 0, queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def put(self, *steps):
        """A step returns a status, or None. The event is set when they are done."""
        self._work.put((steps, done := threading.Event()))
        self.last = done
        return done

    def _serve(self):
        try:
            while True:
                steps, done = self._work.get()
                for step in steps:
                    self.status = self.status or step() or 0
                done.set()
        except Exception:
            traceback.print_exc()
            os._exit(1)


class Module:
    def __init__(self, ptx):
        self.ptx, self.symbols = ptx, {}
        for space, type, name, size, values in variables_of(ptx):
            if space in ("const", "global"):
                numbers = [int(re.sub("^0[fd]", "0x", one), 0) for one in re.findall(r"-?\w+", values or "")]
                content = b"".join(struct.pack("<Q", n % 2**64)[: int(type[1:]) // 8] for n in numbers)
                self.symbols[name] = allocate(size), size
                ctypes.memmove(self.symbols[name][0], content.ljust(size, b"\0"), size)


class Function:
    def __init__(self, module, name):
        self.module, self.name, self.most_shared = module, name, 48 << 10
        #: The PTX timer's kernels need a clock, which timed.py has.
        self.is_timers = "trip_count" in module.ptx
        if not self.is_timers:
            translation = Translation(module.ptx, name, module.symbols)
            try:
                self._library = ctypes.CDLL(built([*_GCC.split(), "-lm", "-Wl,-z,defs"], translation.code))
            except subprocess.CalledProcessError as error:
                raise NotImplementedError(f"the stand-in for CUDA cannot run {name}: {error.stderr[:999]}") from None
            self._sizes = translation.parameter_bytes

    def launch(self, sizes, places, together):
        """The step that runs it. The parameters are copied at once."""
        pointers = (ctypes.c_void_p * len(self._sizes)).from_address(places)
        values = list(map(ctypes.create_string_buffer, map(ctypes.string_at, pointers, self._sizes)))
        given = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        symbols = (ctypes.c_void_p * len(self.module.symbols))(*(place for place, _ in self.module.symbols.values()))
        arguments = ((ctypes.c_uint32 * 6)(*sizes), given, symbols, *map(ctypes.c_uint64, (START, ARENA_BYTES, START)))
        return lambda _kept=values: self._library.launch(*arguments, together)
