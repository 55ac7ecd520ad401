"""A baked shader's PTX lies beside its SPIR-V, and names the SPIR-V that it stands for."""

import functools
import hashlib
from pathlib import Path

from ..recipe import Compiled
from ..source import read_text
from .signatures import signature_of, signed


def as_twin(ptx: bytes, spirv: bytes) -> bytes:
    return signed(ptx.decode().partition("\n")[2], signature_of(ptx) | {"twin": hashlib.sha256(spirv).hexdigest()})


def twin_of(path: Path, spirv: bytes) -> Compiled | None:
    twin = path.with_suffix(".ptx")
    return _twin(twin, twin.stat().st_mtime_ns, spirv) if twin.is_file() else None


@functools.lru_cache(32)
def _twin(path: Path, _changed: int, spirv: bytes) -> Compiled | None:
    code = read_text(path).encode()
    return (
        Compiled(code, language="PTX") if signature_of(code).get("twin") == hashlib.sha256(spirv).hexdigest() else None
    )
