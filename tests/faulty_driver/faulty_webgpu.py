"""The same faults for WebGPU. They are put in when its back end is loaded, since importing wgpu is slow."""

import ctypes
import time
from dataclasses import replace

from faulty_opengl import CLOCK_RATES

from pytest_mangekyo import backend


def install(wanted, strikes):
    load = backend.load

    def faulty_load(api):
        loaded = load(api)
        if api == "webgpu":
            backend.load = load
            _install(loaded, wanted, strikes)
        return loaded

    backend.load = faulty_load


def _install(loaded, wanted, strikes):
    from pytest_mangekyo.backend.webgpu import device, native, steps

    submit, call, wait, timer = native.submit, steps.call, device.WebGpuSubmission.wait, loaded.timer.fget

    def faulty_submit(handle, commands):
        if strikes("crash"):
            ctypes.string_at(0)
        if strikes("panic"):
            native.lib.wgpuQueueSubmit(native.ffi.NULL, 0, native.ffi.NULL)
        if strikes("lost"):
            handle.destroy()
        return submit(handle, commands)

    def faulty_call(name, *arguments):
        function, given = call(name, *arguments)
        if not name.endswith("DispatchWorkgroups"):
            return function, given
        if wanted() == "slow dispatches":
            return lambda *all_given: (time.sleep(0.6), function(*all_given)), given
        return function, (2**32 - 1, 1, 1) if strikes("bad call") else given

    def faulty_wait(submission):
        reading = wait(submission)
        ticks = reading.ticks and [int(tick * CLOCK_RATES.get(wanted(), 1)) for tick in reading.ticks]
        return replace(reading, ticks=ticks and [ticks[-1] - 1, ticks[-1]] if wanted() == "clock late" else ticks)

    def faulty_timer(backend):
        return timer(backend)._replace(bits=0) if wanted() == "no timestamps" else timer(backend)

    native.submit, steps.call = faulty_submit, faulty_call
    device.WebGpuSubmission.wait, loaded.timer = faulty_wait, property(faulty_timer)
