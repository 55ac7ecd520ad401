"""The pictures that workloads left, or why there is none."""

import io
import os
import platform
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..history.runs import Run
from ..history.values import moment_text
from ..text import counted, printable
from .cards import Card, CardDevice, Cards
from .standings import Standing

_IN_CACHE = ".pytest_cache/d/gpu-artifacts"
_LONGEST_SIDE = 1280
_MOST_MIB = 8


class ShownPicture(NamedTuple):
    workload: str
    device: str
    #: Its size, its file and when that was written.
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Gallery:
    pictures: list[ShownPicture] = field(default_factory=list)
    #: A sentence on each lack.
    notes: list[str] = field(default_factory=list)


def usual_folders(runs: Sequence[Run]) -> list[Path]:
    """pytest's cache here, the folders that runs on this machine name, and the cache beside each storage."""
    told = sorted({Path(run.artifacts) for run in runs if run.artifacts and run.host == platform.node()})
    beside = sorted({folder for source in {run.source for run in runs} for folder in _beside(source)})
    found = {os.path.realpath(_IN_CACHE): Path(_IN_CACHE)}
    for folder in filter(os.path.isdir, (*told, *beside)):
        found.setdefault(os.path.realpath(folder), folder)
    return list(found.values())


def _beside(source: str) -> Iterator[Path]:
    return (folder.parent / _IN_CACHE for folder in Path(source).parents if folder.name == ".benchmarks")


def hosts_by_folder(runs: Iterable[Run], known: Cards) -> dict[str, set[str]]:
    """The cache beside a storage is of the hosts that saved runs there."""
    hosts = defaultdict(set)
    for source, host in {(run.source, known.hosts.of_run(run)) for run in runs}:
        for folder in _beside(source):
            hosts[os.path.realpath(folder)].add(host)
    return hosts


def gallery_of(
    folders: Sequence[Path],
    hosts: Mapping[str, Collection[str]],
    cards: Iterable[Card],
    standings: Iterable[Standing],
    problems: list[str],
) -> Gallery:
    """Of the files named `<workload>-<device>.png`. Of two with one name from one host, the newer counts."""
    devices = defaultdict(list)
    # Vulkan first, since the PTX timer's device has the same id and draws nothing.
    for device in sorted((each for card in cards for each in card.devices if each.id), key=lambda each: each.order):
        devices[device.id].append(device)
    paths = [path for folder in folders for path in folder.glob("*.[pP][nN][gG]") if path.is_file()]
    newest, strays = {}, []
    for path in sorted(paths, key=lambda path: (path.stem, path.stat().st_mtime)):
        if name := max((each for each in devices if path.stem.endswith(f"-{each}")), key=len, default=""):
            owners = _owners(devices[name], hosts.get(os.path.realpath(path.parent), ()))
            newest[printable(path.stem.removesuffix(f"-{name}")), name, tuple(owners)] = path
        else:
            strays.append(path)
    gallery, room = Gallery(), _MOST_MIB << 20
    seen: dict[CardDevice, list[str]] = defaultdict(list)
    for (workload, name, owners), path in newest.items():
        for owner in owners:
            seen[owner].append(workload)
        label = owners[0].title if len({each.card for each in owners}) == 1 else f"{name}, on one of several hosts"
        if room <= 0:
            problems.append(printable(f"{path} is left out: a report holds {_MOST_MIB} MiB of pictures"))
        elif picture := _picture(path, workload, label, problems):
            room -= len(picture.jpeg)
            gallery.pictures.append(picture)
    gallery.notes.extend(_lacks(standings, seen, folders))
    if strays:
        told = f"Not shown: {counted(len(strays), 'picture')}, such as {strays[0]}, whose name ends in no device"
        gallery.notes.append(printable(f"{told} of these runs. A run is saved with --benchmark-autosave."))
    return gallery


def _owners(devices: Sequence[CardDevice], hosts: Collection[str]) -> Sequence[CardDevice]:
    """A file's name has no host. If its folder does not tell, it was most likely drawn here."""
    devices = [each for each in devices if each.card.host in hosts] or devices
    return [each for each in devices if each.card.host == platform.node()] or devices


def _picture(path: Path, workload: str, label: str, problems: list[str]) -> ShownPicture | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=["PNG"]) as whole:
                image = whole.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning):
        problems.append(printable(f"{path} is left out: it is damaged, not a PNG, or over 89 megapixels"))
        return None
    written = moment_text(datetime.fromtimestamp(path.stat().st_mtime, UTC))
    caption = f"{image.width}x{image.height}, written {written}"
    # A small one is enlarged by whole pixels, since a browser would blur it and show JPEG's blocks.
    if (factor := _LONGEST_SIDE // 2 // max(image.size)) > 1:
        image = image.resize((factor * image.width, factor * image.height), Image.Resampling.NEAREST)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(out := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return ShownPicture(workload, label, caption, out.getvalue())


def _lacks(standings: Iterable[Standing], seen: dict[CardDevice, list[str]], folders: Sequence[Path]) -> Iterator[str]:
    lacking: dict[CardDevice, dict[str, None]] = defaultdict(dict)
    for each in standings:
        key = each.newest.key
        workload = key.workload.rpartition("::")[2].removeprefix("test_" * key.is_test)
        if each.newest.image and not any(
            name.startswith(workload) or workload.startswith(name) for name in seen.get(each.device, ())
        ):
            lacking[each.device][workload] = None
    for device, workloads in lacking.items():
        places = " or ".join(map(str, folders))
        why = f"there is no <workload>-{device.id}.png in {places}. The test saved none, or it was removed"
        if device.card.host not in ("", platform.node()):
            why = f"pictures stay on the host that drew them. Copy {_IN_CACHE} from there"
        yield printable(
            f"No picture of {', '.join(workloads)} from {device.title}: {why}; --gpu-artifacts names another folder."
        )
