"""Records of every age. Their figures are made up."""

from typing import Any

#: Names its own id, time and machine, so it is written the same everywhere.
NEWEST: dict[str, Any] = {
    "id": "20261201-101500-250",
    "timestamp": "2026-12-01 10:15:00",
    "resultSchemaVersion": 4,
    "appVersion": "0.2.6",
    "workload": "stream",
    "workloadVersion": "stream_v1",
    "workloadConfig": "particles=4194304;bytesPerParticle=40;timingMode=gpu_timestamp_query",
    "graphicsApi": "Vulkan",
    "deviceName": "Example GPU 900",
    "driverVersion": "Example 1.2/3",
    "cpuName": "Example CPU",
    "osVersion": "Example Linux (kernel 6.1)",
    "platform": "Linux",
    "osArchitecture": "x64",
    "processArchitecture": "x86",
    "deviceModel": "Example Tower",
    "systemMemoryMB": 32000,
    "memory": "Device-local",
    "vramMB": 8192,
    "resWidth": 1280,
    "resHeight": 720,
    "particleCount": 4194304,
    "difficulty": "Heavy",
    "vsync": False,
    "isSoftware": False,
    "headless": True,
    "framesInFlight": 3,
    "durationSec": 13.0,
    "warmupSec": 2.0,
    "measuredFrames": 26000,
    "timingSamples": 25999,
    "avgComputeMs": 0.4,
    "minComputeMs": 0.375,
    "maxComputeMs": 0.61,
    "avgRenderMs": 0.002,
    "minRenderMs": 0.001,
    "maxRenderMs": 0.004,
    "avgTotalGpuMs": 0.402,
    "minTotalGpuMs": 0.376,
    "maxTotalGpuMs": 0.614,
    "avgFps": 2000.0,
    "avgFrameTimeMs": 0.5,
    "gpuUtilisation": 0.8,
    "score": 419.43,
    "scoreUnit": "GB/s",
    "precision": "",
    "bottleneck": "GPU-bound",
    "stableScore": 420.125,
    "stableVariancePct": 0.25,
    "throttlePct": -0.0,
}

OLDEST = """[
  {"id": "20260315-080000-001", "timestamp": "2026-03-15 08:00:00", "graphicsApi": "DX11",
   "deviceName": "Example GPU 100", "particleCount": 65536, "avgFps": 144.5}
]"""

#: Each name with the text of its value.
UNKNOWN = (
    ("fanRpm", "1.50e3"),
    ("onBattery", "false"),
    ("note", "null"),
    ("clocks", "[1,  2.0,\n        []]"),
    ("rig", '{"id": "a } and a ]", "score": {"deep": 1}}'),
    ("path", r'"C:\\bench\/\u00E9\""'),
)
_UNKNOWN_TEXTS = [f'"{name}": {text}' for name, text in UNKNOWN]
NEWER = (
    f'[{{{_UNKNOWN_TEXTS[0]}, "id": "from-the-future", "resultSchemaVersion": 9, '
    f'{", ".join(_UNKNOWN_TEXTS[1:])}, "score": 7.5}}]'
)

JUNK = (
    *("null", "42", '"text"', "]", "}{", "[", "[{", '[{"id"', '[{"id":', '[{"id": "open', '[{"id" "no colon"}]'),
    *('[{"a": [1}]}]', "[{id: 1}]", "<html></html>", "\0" * 64, "[" * 5000),
)
