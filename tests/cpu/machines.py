"""Writes the sysfs trees of machines that are not here."""

from pytest_mangekyo.instruments.cpu import sysfs

CPUS = "sys/devices/system/cpu"


def _listed(processors):
    return (
        f"{min(processors)}-{max(processors)}"
        if processors == list(range(processors[0], processors[-1] + 1))
        else ",".join(map(str, processors))
    )


def core(processors, caches=(), **files):
    """`caches` are sizes, from L1, each with the processors that share it if those are more than the core's."""
    tree = {}
    for processor in processors:
        own = {"topology/thread_siblings_list": _listed(processors)}
        own |= {name.replace("__", "/"): value for name, value in files.items()}
        described = [(level, "Data" if level == 1 else "Unified", cache) for level, cache in enumerate(caches, 1)]
        for index, (level, kind, cache) in enumerate(described + [(1, "Instruction", "64K")] * bool(caches)):
            size, shared = (cache, processors) if isinstance(cache, str) else cache
            told = {"level": level, "type": kind, "size": size, "shared_cpu_list": _listed(list(shared))}
            own |= {f"cache/index{index}/{name}": value for name, value in told.items()}
        tree |= {f"{CPUS}/cpu{processor}/{name}": value for name, value in own.items()}
    return tree


def machine(count, *cores):
    tree = {f"{CPUS}/{name}": f"0-{count - 1}" for name in ("present", "online")}
    return tree | {name: value for files in cores for name, value in files.items()}


#: Siblings are numbered apart, as on most x86 machines.
SMT = machine(8, *(core([n, n + 4], ["32K", "512K", ("16384K", range(8))]) for n in range(4)))
#: Two large cores with SMT, one of them favoured, and a cluster of four small ones.
HYBRID = machine(
    8,
    {"sys/devices/cpu_atom/cpus": "4-7"},
    *(
        core([n, n + 1], ["48K", "1280K", ("12288K", range(8))], cpufreq__cpuinfo_max_freq=top, cpu_capacity=1024)
        for n, top in ((0, 4_700_000), (2, 4_900_000))
    ),
    *(
        core([n], ["32K", ("2048K", range(4, 8)), ("12288K", range(8))], cpufreq__cpuinfo_max_freq=4_500_000)
        for n in range(4, 8)
    ),
)
#: A phone: three classes, the fastest last, and no word on caches.
NO_CACHES = machine(8, *(core([n], cpu_capacity=size) for n, size in enumerate([280] * 3 + [855] * 4 + [1024])))


def read(root, tree, allowed=range(8), spell=lambda text: f"{text}\n"):
    for name, value in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(spell(str(value)).encode())
    return sysfs.read(allowed, root)
