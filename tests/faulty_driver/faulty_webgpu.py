"""The same faults for WebGPU. They are put in when its back end is loaded, since importing wgpu is slow."""

import ctypes
import time

from pytest_mangekyo import backend


def install(wanted, strikes):
    load = backend.load

    def faulty_load(api):
        loaded = load(api)
        if api == "webgpu":
            backend.load = load
            _install(wanted, strikes)
        return loaded

    backend.load = faulty_load


def _install(wanted, strikes):
    from pytest_mangekyo.backend.webgpu import frame, native, steps

    submit, call, frame_call = native.submit, steps.call, frame.call

    def faulty_submit(device, commands):
        if strikes("crash"):
            ctypes.string_at(0)
        if strikes("panic"):
            native.lib.wgpuQueueSubmit(native.ffi.NULL, 0, native.ffi.NULL)
        if strikes("lost"):
            device.destroy()
        return submit(device, commands)

    def faulty_call(name, *arguments):
        function, given = call(name, *arguments)
        if not name.endswith("DispatchWorkgroups"):
            return function, given
        if wanted() == "slow dispatches":
            return lambda *all_given: (time.sleep(0.6), function(*all_given)), given
        return function, (2**32 - 1, 1, 1) if strikes("bad call") else given

    def without_timestamps(name, *arguments):
        is_dropped = name.endswith("ResolveQuerySet") and wanted() == "clock stopped"
        return (lambda _: None, ()) if is_dropped else frame_call(name, *arguments)

    native.submit, steps.call, frame.call = faulty_submit, faulty_call, without_timestamps
