"""A CUDA device as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CudaCard:
    ordinal: int
    name: str
    uuid: str
    pci: str
    memory_bytes: int
    is_integrated: bool
    #: As in sm_90.
    architecture: int
    #: Its highest clock.
    hertz: int
    #: The newest CUDA that its driver runs.
    cuda: tuple[int, int]
    #: As nvidia-smi shows it, where NVML can tell.
    release: str = ""

    @property
    def driver_version(self) -> str:
        return "{}.{}".format(*self.cuda) + f" ({self.release})" * bool(self.release)
