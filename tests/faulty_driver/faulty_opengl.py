"""The same faults for OpenGL, whose functions are looked up by name when they are first called."""

import ctypes
import time

from pytest_mangekyo.backend.opengl import api
from pytest_mangekyo.backend.opengl.khronos import GL

WAIT_FAILED = 0x911D
CLOCK_RATES = {"clock stopped": 0, "clock slow": 0.6, "clock fast": 1.5}


def install(wanted, strikes):
    look_up, waiting = type(api.gl).__getattr__, []

    def dispatch(real, *groups):
        if strikes("crash"):
            ctypes.string_at(0)
        if wanted() == "slow dispatches":
            time.sleep(0.6)
        real(*(2**32 - 1, 1, 1) if strikes("bad call") else groups)

    def wait(real, *args):
        return WAIT_FAILED if strikes("lost") else real(*args)

    def read_timestamp(real, query, what, answer):
        real(query, what, answer)
        answer._obj.value = int(answer._obj.value * CLOCK_RATES.get(wanted(), 1))

    def read_bits(real, target, what, answer):
        if wanted() != "no timestamps":
            real(target, what, answer)

    def stamp(real, *args):
        """A late clock takes both of a submission's timestamps at its end."""
        waiting.append(args)
        if wanted() != "clock late" or len(waiting) == 2:
            while waiting:
                real(*waiting.pop(0))

    def read_limit(real, name, answer):
        if wanted() == "OpenGL crashes in discovery":
            ctypes.string_at(0)
        real(name, answer)
        if wanted() == "few storage blocks" and name == GL.MAX_FRAGMENT_SHADER_STORAGE_BLOCKS:
            answer._obj.value = 0

    faults = {
        "DispatchCompute": dispatch,
        "ClientWaitSync": wait,
        "GetQueryObjectui64v": read_timestamp,
        "GetQueryiv": read_bits,
        "QueryCounter": stamp,
        "GetInteger64v": read_limit,
    }

    def faulty(functions, name):
        real = look_up(functions, name)
        if name in faults:
            vars(functions)[name] = lambda *args: faults[name](real, *args)
        return vars(functions)[name]

    type(api.gl).__getattr__ = faulty
