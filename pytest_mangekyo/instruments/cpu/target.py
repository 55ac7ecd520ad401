"""What machine code is made for: an architecture, a CPU and a width of vectors."""

from dataclasses import dataclass, replace

from ...errors import Unsupported

#: By width in bits: Mangekyo's name, the feature that it needs, and the one that a narrower width must do without.
_X86_VECTORS = {512: ("AVX-512", "avx512f", ""), 256: ("AVX2", "avx2", "avx512f"), 128: ("SSE2", "sse2", "avx512f")}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: frozenset[str]
    vector_bits: int = 128

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def vector_name(self) -> str:
        return "NEON" if self.is_arm else _X86_VECTORS[self.vector_bits][0]

    @property
    def feature_text(self) -> str:
        """For LLVM. Turning a feature off also turns off those that build on it."""
        unwanted = "" if self.is_arm else _X86_VECTORS[self.vector_bits][2]
        return ",".join([*(f"+{name}" for name in sorted(self.features)), *[f"-{unwanted}"] * bool(unwanted)])

    def at(self, bits: int | None) -> "Target":
        """With vectors of that width, or else the widest that it has."""
        if not self.is_arm and not self.triple.startswith("x86_64"):
            raise Unsupported(f"the CPU kernels are for x86-64 and ARM64, not {self.triple}")
        has = [128] if self.is_arm else [width for width, row in _X86_VECTORS.items() if row[1] in self.features]
        if bits and bits not in has:
            raise Unsupported(f"this CPU lacks {bits}-bit vectors; its widest have {has[0]} bits")
        return replace(self, vector_bits=bits or has[0])


def host() -> Target:
    """By its features and not its name, which promises some that a virtual machine may withhold."""
    import llvmlite.binding as llvm

    try:
        features = frozenset(name for name, is_there in llvm.get_host_cpu_features().items() if is_there)
    except RuntimeError:
        features = frozenset({"sse2"} if llvm.get_process_triple().startswith("x86_64") else ())
    return Target(llvm.get_process_triple(), "generic", features)
