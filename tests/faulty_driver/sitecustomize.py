"""Loaded into a device's real child process, where it makes the Vulkan library misbehave on request.

DRIVER_FAULT_FILE holds the fault's name. The fatal ones delete the file, so that they strike once.
"""

import ctypes
import faulthandler
import os
import sys
import time
from collections import Counter
from pathlib import Path

FILE = Path(os.environ.get("DRIVER_FAULT_FILE", "no fault"))
DEVICE_LOST, OUT_OF_DEVICE_MEMORY, INCOMPLETE, MOLTENVK = -4, -2, 5, 14
#: Video decoding, transfer and compute, each with transfer and sparse binding. All lead to the one real queue.
EXTRA_QUEUE_FLAGS = (44, 12, 14)
NOT_READY, SUBOPTIMAL, UNKNOWN, SURFACE_LOST, OUT_OF_DATE = 1, 1000001003, -13, -1000000000, -1000001004
#: FE_TOWARDZERO of Linux on x86-64.
TOWARD_ZERO = 0xC00


def wanted():
    return FILE.read_text() if FILE.exists() else None


def strikes(name):
    if wanted() != name:
        return False
    FILE.unlink()
    return True


def crash():
    """On Windows, ctypes would turn a bad read into an exception."""
    faulthandler._read_null()


def stop_cudas_clock():
    """Only in CUDA's own process, since its binding brings in a libstdc++ that the validation layer cannot use."""
    from pytest_mangekyo import backend

    def load(api, real=backend.load):
        if api == "cuda":
            from cuda.bindings import driver

            driver.cuEventElapsedTime = lambda *events: (driver.CUresult.CUDA_SUCCESS, 0.0)
        return real(api)

    backend.load = load


class FaultyLibrary:
    def __init__(self, real, ffi):
        self._real, self._ffi = real, ffi
        self._given_queues, self._has_extra_queues = set(), False
        self._first_device, self._devices = None, {}
        self._calls = Counter()

    def __getattr__(self, name):
        return getattr(self._real, name)

    def vkEnumeratePhysicalDevices(self, instance, count, devices):
        if wanted() == "crash in discovery":
            crash()
        result = self._real.vkEnumeratePhysicalDevices(instance, count, devices)
        if not devices:
            # As if a card were unplugged, or plugged in, before the second call.
            count[0] += 2 * (wanted() == "list shrinks")
        elif strikes("list grows") or wanted() == "list never whole":
            count[0], devices[0] = 0, self._ffi.NULL
            return INCOMPLETE
        return result

    def vkGetPhysicalDeviceMemoryProperties(self, device, memory):
        self._real.vkGetPhysicalDeviceMemoryProperties(device, memory)
        if wanted() == "no local heap":
            for heap, kind in zip(memory.memoryHeaps, memory.memoryTypes, strict=False):
                heap.flags, kind.propertyFlags = 0, kind.propertyFlags & ~1

    def vkGetPhysicalDeviceImageFormatProperties(self, *args):
        if wanted() == "no memory for formats":
            return OUT_OF_DEVICE_MEMORY
        return self._real.vkGetPhysicalDeviceImageFormatProperties(*args)

    def vkCreateShaderModule(self, device, info, *args):
        if (wanted() or "").startswith("maths "):
            from loose_maths import loosened

            code = self._ffi.from_buffer(loosened(self._ffi.buffer(info.pCode, info.codeSize)[:], wanted().split()[1]))
            info.pCode, info.codeSize = self._ffi.cast("uint32_t*", code), len(code)
        return self._real.vkCreateShaderModule(device, info, *args)

    def vkQueueSubmit(self, *args):
        if strikes("crash"):
            crash()
        if strikes("freeze"):
            time.sleep(3600)
        return self._real.vkQueueSubmit(*args)

    def vkWaitForFences(self, *args):
        return DEVICE_LOST if strikes("lost") else self._real.vkWaitForFences(*args)

    def vkAllocateMemory(self, *args):
        return OUT_OF_DEVICE_MEMORY if strikes("no memory") else self._real.vkAllocateMemory(*args)

    def vkCmdPipelineBarrier(self, *args):
        if wanted() != "no barriers":
            self._real.vkCmdPipelineBarrier(*args)

    def vkAllocateCommandBuffers(self, device, *args):
        self._first_device = self._first_device or device
        result = self._real.vkAllocateCommandBuffers(device, *args)
        self._devices[args[-1][0]] = device
        return result

    def vkCmdCopyImageToBuffer(self, commands, *args):
        if not (self._devices[commands] != self._first_device and wanted() == "second delivers nothing"):
            self._real.vkCmdCopyImageToBuffer(commands, *args)

    def vkCmdCopyBufferToImage(self, commands, buffer, image, layout, count, region):
        if wanted() == "halves swapped":
            # Of an image with an odd number of rows, the lower half has one more.
            region.imageOffset.y = 0 if region.imageOffset.y else region.imageExtent.height + 1
        self._real.vkCmdCopyBufferToImage(commands, buffer, image, layout, count, region)

    def _is_fickle(self, call, period):
        """Now and then, a window's calls answer as real drivers' do and software drivers' never."""
        self._calls[call] += 1
        return wanted() == "fickle display" and self._calls[call] % period == 0

    def vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self, device, surface, offer):
        result = self._real.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(device, surface, offer)
        if self._is_fickle("no extent", 3):
            offer.currentExtent = offer.minImageExtent = offer.maxImageExtent = (0, 0)
        elif self._is_fickle("any extent", 2):
            offer.currentExtent = (0xFFFFFFFF, 0xFFFFFFFF)
        self._calls["offer"] += 1
        if self._has_no_room:
            offer.currentExtent = (0xFFFFFFFF, 0xFFFFFFFF)
            offer.minImageExtent = offer.maxImageExtent = (0, 0)
        return result

    @property
    def _has_no_room(self):
        """At first the size is the program's to choose, but none is allowed."""
        return wanted() == "no room yet" and self._calls["offer"] <= 2

    def vkCreateSwapchainKHR(self, *args):
        if strikes("resized meanwhile"):
            from Xlib.display import Display

            server = Display()
            for window in server.screen().root.query_tree().children:
                window.configure(width=99)
            server.sync()
            return UNKNOWN
        return UNKNOWN if self._has_no_room or strikes("no swapchain") else self._real.vkCreateSwapchainKHR(*args)

    def vkAcquireNextImageKHR(self, *args):
        self._calls["acquire"] += 1
        if self._calls["acquire"] > 20 and strikes("display stalls"):
            time.sleep(1.2)
        if strikes("surface lost"):
            return SURFACE_LOST
        if self._is_fickle("busy", 5):
            return NOT_READY
        if self._is_fickle("stale", 11):
            return OUT_OF_DATE
        return self._real.vkAcquireNextImageKHR(*args) or SUBOPTIMAL * self._is_fickle("suboptimal", 2)

    def vkQueuePresentKHR(self, *args):
        result = self._real.vkQueuePresentKHR(*args)
        return OUT_OF_DATE if self._is_fickle("refused", 17) or wanted() == "always out of date" else result

    def vkGetPhysicalDeviceProperties(self, device, properties):
        self._real.vkGetPhysicalDeviceProperties(device, properties)
        properties.limits.timestampPeriod *= {"clock stopped": 0, "clock slow": 0.6, "clock fast": 1.5}.get(wanted(), 1)

    def vkCmdWriteTimestamp(self, commands, stage, pool, query):
        for written in ([], [0, 1])[query] if wanted() == "clock late" else [query]:
            self._real.vkCmdWriteTimestamp(commands, stage, pool, written)

    def vkGetPhysicalDeviceQueueFamilyProperties(self, device, count, families):
        self._real.vkGetPhysicalDeviceQueueFamilyProperties(device, count, families)
        if wanted() == "more queues" and (count[0] == 1 or device in self._given_queues):
            self._given_queues.add(device)
            count[0] = 1 + len(EXTRA_QUEUE_FLAGS)
            for number, flags in enumerate(EXTRA_QUEUE_FLAGS if families else (), 1):
                families[number].queueFlags = flags
        if families and wanted() == "no timestamps":
            for family in families:
                family.timestampValidBits = 0

    def vkCreateDevice(self, device, info, *args):
        if wanted() == "tell extensions":
            names = info.ppEnabledExtensionNames[0 : info.enabledExtensionCount]
            FILE.write_bytes(b" ".join(map(self._ffi.string, names)))
        self._has_extra_queues = device in self._given_queues
        if self._has_extra_queues:
            assert [info.pQueueCreateInfos[n].queueFamilyIndex for n in range(info.queueCreateInfoCount)] == [0, 2, 3]
            info.queueCreateInfoCount = 1
        if wanted() != "rounds toward zero":
            return self._real.vkCreateDevice(device, info, *args)
        # Lavapipe starts its threads here, and they inherit the mode.
        maths = ctypes.CDLL("libm.so.6")
        maths.fesetround(TOWARD_ZERO)
        result = self._real.vkCreateDevice(device, info, *args)
        maths.fesetround(0)
        return result

    def vkGetDeviceQueue(self, device, family, *args):
        self._real.vkGetDeviceQueue(device, 0 if self._has_extra_queues else family, *args)

    def vkCreateCommandPool(self, device, info, *args):
        if self._has_extra_queues:
            info.queueFamilyIndex = 0
        return self._real.vkCreateCommandPool(device, info, *args)

    def vkCreateBuffer(self, device, info, *args):
        if self._has_extra_queues:
            assert list(info.pQueueFamilyIndices[0 : info.queueFamilyIndexCount]) == [0, 2, 3]
            info.sharingMode = self._real.VK_SHARING_MODE_EXCLUSIVE
        return self._real.vkCreateBuffer(device, info, *args)

    def vkGetPhysicalDeviceProperties2(self, device, properties):
        self._real.vkGetPhysicalDeviceProperties2(device, properties)
        driver = self._ffi.cast("VkPhysicalDeviceDriverProperties*", properties.pNext)
        if wanted() == "translated" and driver.sType == self._real.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES:
            driver.driverID = MOLTENVK


def keep_pipelines(folder):
    """Saves what each is built from, for ci/amd_pipelines.py."""
    import hashlib
    import pickle

    from pytest_mangekyo.backend.vulkan import pipelines

    def build(self, owner, step, *layout):
        key = pipelines._state_of(step) if hasattr(step, "vertex") else step.program
        (folder / hashlib.sha256(repr(key).encode()).hexdigest()).write_bytes(pickle.dumps((step, *layout)))
        return real(self, owner, step, *layout)

    real, pipelines.Pipelines._build = pipelines.Pipelines._build, build


if any(argument.endswith((":DeviceService", ":Runner")) for argument in sys.orig_argv):
    if wanted() == "no loader":
        import _cffi_backend

        class NoLoader(_cffi_backend.FFI):
            def dlopen(self, name, *flags):
                return super().dlopen(f"absent-{name}", *flags)

        _cffi_backend.FFI = NoLoader
    else:
        import faulty_opengl
        import faulty_webgpu
        import vulkan

        faulty_opengl.install(wanted, strikes)
        faulty_webgpu.install(wanted, strikes)
        vulkan.lib = FaultyLibrary(vulkan.lib, vulkan.ffi)
        if wanted() == "clock stopped":
            stop_cudas_clock()
        if wanted() == "least device":
            from least_device import LeastLibrary

            vulkan.lib = LeastLibrary(vulkan.lib, vulkan.ffi)
        # Last, since the back end holds on to the library that it finds.
        if folder := os.environ.get("KEEP_PIPELINES_IN"):
            keep_pipelines(Path(folder))
        if wanted() == "eager canary":
            from pytest_mangekyo.play import canary

            canary._PERIOD_SECONDS = 0.03
