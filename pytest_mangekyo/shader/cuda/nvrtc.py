"""NVRTC, through cuda-bindings, in a child process. It needs no card."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import Unsupported

INSTALL = "pip install 'pytest-mangekyo[cuda]'"


class Output(NamedTuple):
    #: Blank if the source does not compile.
    ptx: str
    log: str
    #: The symbol of the kernel that was asked for.
    symbol: str = ""


class Nvrtc:
    def __init__(self, _notify: Callable[[Any], None]) -> None:
        pass

    def installed(self) -> tuple[tuple[int, int], list[int], list[str]]:
        """Its version, the architectures that it knows, and the folders of CUDA's own headers."""
        try:
            from cuda.bindings import nvrtc
            from cuda.pathfinder import find_nvidia_header_directory

            _, major, minor = nvrtc.nvrtcVersion()
        except (ImportError, RuntimeError, OSError):
            raise Unsupported(f"NVRTC: {INSTALL}") from None
        folders = dict.fromkeys(filter(None, map(find_nvidia_header_directory, ("cudart", "cccl"))))
        return (major, minor), list(nvrtc.nvrtcGetSupportedArchs()[1]), list(folders)

    def compile(self, texts: Mapping[str, str], options: Sequence[str], kernel: str | None) -> Output:
        """The first of `texts` is the source, and the others are headers. `kernel` is an expression of C++."""
        from cuda.bindings import nvrtc

        def fetched(what: str) -> str:
            content = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1])
            getattr(nvrtc, f"nvrtcGet{what}")(program, content)
            return content.rstrip(b"\0").decode(errors="replace")

        names, sources = ([text.encode() for text in each] for each in (texts, texts.values()))
        _, program = nvrtc.nvrtcCreateProgram(sources[0], names[0], len(names) - 1, sources[1:], names[1:])
        try:
            if kernel:
                nvrtc.nvrtcAddNameExpression(program, kernel.encode())
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
            if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
                return Output("", fetched("ProgramLog") or status.name)
            symbol = nvrtc.nvrtcGetLoweredName(program, kernel.encode())[1].decode() if kernel else ""
            return Output(fetched("PTX"), fetched("ProgramLog"), symbol)
        finally:
            nvrtc.nvrtcDestroyProgram(program)
