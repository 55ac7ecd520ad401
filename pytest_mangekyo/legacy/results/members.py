"""The members of a record in results.json, in the order in which they are written."""

from typing import NamedTuple

Value = str | bool | int | float
#: Rises only when a member changes its meaning.
SCHEMA_VERSION = 4


class Member(NamedTuple):
    name: str
    #: Stands in when the member is absent. Its type is the member's.
    default: Value
    decimals: int = 0
    #: Whether the default also replaces an empty string or a zero.
    never_blank: bool = False
    #: A value gets more decimals where it would otherwise have fewer significant digits than this.
    digits: int = 0


def _plain(default: Value, names: str, decimals: int = 0) -> list[Member]:
    return [Member(name, default, decimals) for name in names.split()]


MEMBERS = (
    *_plain("", "id timestamp"),
    Member("resultSchemaVersion", 1, never_blank=True),
    Member("appVersion", "Unknown (legacy)", never_blank=True),
    Member("workload", "stream", never_blank=True),
    *_plain("", "workloadVersion workloadConfig graphicsApi deviceName driverVersion cpuName osVersion"),
    Member("platform", "Unknown (legacy)", never_blank=True),
    Member("osArchitecture", "Unknown", never_blank=True),
    Member("processArchitecture", "Unknown", never_blank=True),
    Member("deviceModel", ""),
    Member("systemMemoryMB", 0),
    Member("memory", ""),
    *_plain(0, "vramMB resWidth resHeight particleCount"),
    Member("difficulty", ""),
    *_plain(False, "vsync isSoftware headless"),
    Member("framesInFlight", 2),
    *_plain(0.0, "durationSec warmupSec", decimals=1),
    *_plain(0, "measuredFrames timingSamples"),
    *_plain(0.0, "avgComputeMs minComputeMs maxComputeMs avgRenderMs minRenderMs maxRenderMs", decimals=3),
    *_plain(0.0, "avgTotalGpuMs minTotalGpuMs maxTotalGpuMs", decimals=3),
    Member("avgFps", 0.0, decimals=1, digits=1),
    Member("avgFrameTimeMs", 0.0, decimals=3),
    Member("gpuUtilisation", 0.0, decimals=1),
    Member("score", 0.0, decimals=3, digits=3),
    *_plain("", "scoreUnit precision bottleneck"),
    Member("stableScore", 0.0, decimals=3, digits=3),
    *_plain(0.0, "stableVariancePct throttlePct", decimals=2),
)
PLACES = {member.name: place for place, member in enumerate(MEMBERS)}
