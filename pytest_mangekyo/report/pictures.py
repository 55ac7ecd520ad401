"""The pictures that workloads left, small enough to go into a page."""

import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..text import printable

_LONGEST_SIDE = 640
_MOST_BYTES = 3 << 20


class Thumbnail(NamedTuple):
    workload: str
    device: str
    jpeg: bytes


def _shrunk(path: Path) -> bytes:
    with warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        with Image.open(path, formats=["PNG"]) as whole:
            picture = whole.convert("RGB")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(out := io.BytesIO(), "JPEG", quality=85)
    return out.getvalue()


def pictures_in(folder: Path, labels: Mapping[str, str], problems: list[str]) -> Iterator[Thumbnail]:
    """Those named `<workload>-<device>.png` for a device of the report. `labels` are by id."""
    room = _MOST_BYTES
    for path in sorted(folder.glob("*.[pP][nN][gG]")):
        if not (device := max((each for each in labels if path.stem.endswith(f"-{each}")), key=len, default="")):
            continue
        try:
            jpeg = _shrunk(path) if room > 0 else None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning):
            problems.append(printable(f"{path} is left out: it is damaged, not a PNG, or over 89 megapixels"))
            continue
        if jpeg is None:
            problems.append(printable(f"{path} and those after it are left out: a report holds 3 MiB of pictures"))
            return
        room -= len(jpeg)
        yield Thumbnail(printable(path.stem.removesuffix(f"-{device}")), labels[device], jpeg)
