"""From Python's numbers, dicts and dataclasses to arrays of a block's types."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import ShaderError
from ..shader.layout import Field, inside

#: Gives the numbers that stand for addresses in a field, or None if the value is no address.
Addresser = Callable[[Any, Field, str], np.ndarray | None]


class about:
    """Puts a keyword before an error's message. A generator would cost a small job a tenth of its time."""

    def __init__(self, keyword: str | None) -> None:
        self._keyword = keyword

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, ShaderError):
            raise ShaderError(f"{self._keyword}: {error}" if self._keyword else str(error)) from None


def as_dicts(value: Any) -> Any:
    """A dataclass stands for a struct, as a dict does. Unlike `dataclasses.asdict`, this copies no buffer."""
    if isinstance(value, np.ndarray | int | float):
        return value
    if _is_record(value) and not isinstance(value, Mapping):
        value = {member.name: getattr(value, member.name) for member in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {name: as_dicts(part) for name, part in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(as_dicts, value))
    if isinstance(value, list | tuple) and value and (_is_record(value[0]) or isinstance(value[0], list | tuple)):
        return [part if _is_row(part) else as_dicts(part) for part in value]
    return value


def _is_row(value: Any) -> bool:
    return isinstance(value, tuple) and not (value and _is_record(value[0]))


def _is_record(value: Any) -> bool:
    is_ours = type(value).__module__.startswith(f"{__package__}.")
    return isinstance(value, Mapping) or (
        dataclasses.is_dataclass(value) and not isinstance(value, type) and not is_ours
    )


def converted(value: Any, dtype: np.dtype[Any]) -> np.ndarray:
    """Numbers in the shader's type. Rounding a float is fine; losing a fraction or overflowing is not."""
    if type(value) in (int, float) and _surely_fits(value, dtype):
        return np.array(value, dtype)
    try:
        given = np.asarray(value)
    except ValueError:
        raise ShaderError(f"{brief(value)} is not a regular array") from None
    if given.dtype.kind in "fO" and dtype.kind in "iu" and not isinstance(value, np.ndarray):
        # numpy makes floats of a list that has both small integers and ones past 2**63.
        exact = np.array(value, object)
        if exact.size and all(isinstance(number, int) for number in exact.flat):
            if not np.iinfo(dtype).min <= exact.min() <= exact.max() <= np.iinfo(dtype).max:
                raise ShaderError(f"{brief(value)} is out of the range of {dtype}")
            return exact.astype(dtype)
    if given.dtype.kind not in ("biuf" if dtype.kind == "f" else "biu"):
        raise ShaderError(f"the shader takes {dtype}, not {brief(value)}")
    with np.errstate(over="ignore"):
        result = given.astype(dtype)
    fits = np.isfinite(result) == np.isfinite(given) if dtype.kind == "f" else result == given
    if not np.all(fits):
        raise ShaderError(f"{brief(value)} is out of the range of {dtype}")
    return result


def plainly_packed(value: Any, fields: Sequence[Field]) -> bytes | None:
    """A block of lone numbers, all given as Python's own: the commonest case, which needs none of numpy's work."""
    if type(value) is not dict or len(value) != len(fields):
        return None
    memory = bytearray(max(one.offset + one.dtype.itemsize for one in fields) + 3 & ~3)
    for one in fields:
        number = value.get(one.path[0]) if len(one.path) == 1 and not one.shape else None
        # A number of 64 bits may be an address.
        if type(number) not in (int, float) or one.dtype.char in "LQ" or not _surely_fits(number, one.dtype):
            return None
        memory[one.offset : one.offset + one.dtype.itemsize] = one.dtype.type(number).tobytes()
    return bytes(memory)


def _surely_fits(number: Any, dtype: np.dtype[Any]) -> bool:
    """Spares the commonest values the checks."""
    if dtype.kind == "f":
        return abs(number) < 65504
    return isinstance(number, int) and dtype.kind in "iu" and 0 <= number < 1 << (8 * dtype.itemsize - 1)


def as_array(
    value: Any, fields: Sequence[Field], *, convert_arrays: bool, address: Addresser | None = None, path: str = ""
) -> np.ndarray:
    """Turns dicts, lists of dicts and Python numbers into an array of the fields' types."""

    def inner(part: Any, own: Sequence[Field], own_path: str) -> np.ndarray:
        return as_array(part, own, convert_arrays=convert_arrays, address=address, path=own_path)

    if address and len(fields) == 1 and not fields[0].path and (tokens := address(value, fields[0], path)) is not None:
        return tokens
    value = _by_name(value, {one.path[0] for one in fields if one.path})
    if isinstance(value, Mapping):
        members = {}
        for name, part in value.items():
            if not (own := inside(fields, name)):
                raise ShaderError(f"there is no member {name!r}")
            with about(name):
                members[name] = inner(part, own, f"{path}.{name}".lstrip("."))
        record = np.zeros((), [(name, part.dtype, part.shape) for name, part in members.items()])
        for name, part in members.items():
            record[name] = part
        return record
    if _holds_dicts(value):
        parts = (dict(sorted(part.items())) if isinstance(part, Mapping) else part for part in value)
        element = [dataclasses.replace(one, shape=one.shape[1:], strides=one.strides[1:]) for one in fields]
        records = [inner(part, element, f"{path}[{number}]") for number, part in enumerate(parts)]
        if len({(record.dtype, record.shape) for record in records}) > 1:
            raise ShaderError("the dicts in the list do not all have the same members")
        return np.stack(records)
    if isinstance(value, np.ndarray) and (value.dtype.names or not convert_arrays):
        return value
    if len({one.dtype for one in fields}) > 1:
        raise ShaderError("its members differ in type, so it takes a structured array or a dict")
    return converted(value, fields[0].dtype)


def _by_name(value: Any, members: set[str]) -> Any:
    """A named tuple of a struct's members is a dict, whatever their order. Any other is a row of numbers."""
    if not members or not isinstance(value, list | tuple):
        return value
    if hasattr(value, "_asdict"):
        return named if members.issuperset(named := value._asdict()) else value
    return [_by_name(part, members) for part in value] if value and isinstance(value[0], list | tuple) else value


def _holds_dicts(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and bool(value)
    return is_list and all(isinstance(part, Mapping) or _holds_dicts(part) for part in value)


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
