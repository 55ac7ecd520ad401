"""Fuzzes the reader of results.json with atheris: `pip install atheris; python ci/fuzz_results.py -max_total_time=180`.

Whatever the bytes, reading must not raise, and a rewrite must be intact, hold the same values, and be final.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pytest_mangekyo"]):
    from pytest_mangekyo.legacy.results import export, importing, reader, views, writer
    from pytest_mangekyo.legacy.results.members import PLACES

SEEDS = (
    '[{"id": "a", "score": 1.5, "vramMB": 3, "vsync": true, "scoreUnit": "GB/s", "new": {"a": [1, "}"]}}, {}]',
    r'[{"deviceName": "\ud83d\ude00 \u007b\\ \q", "avgFps": -nan(ind), "headless": "1", "resWidth": 1e3},,1] x',
    '[{"workload": "membw", "workloadVersion": "membw_v3_streaming", "graphicsApi": "Vulkan", "timingSamples": 2,'
    ' "avgComputeMs": 1, "workloadConfig": "frameScale=2;writeCopyChecks=1;curve_read=1.0:2.5,2:3;case=a"}]',
)


def check(data: bytes) -> None:
    first = reader.parse(data)
    written = b"".join(writer.chunks(first.records, "\n"))
    second = reader.parse(written)
    assert second.damage is None, second.damage
    assert second.records == first.records
    assert [len(entry.unknown) for entry in second.records] == [len(entry.unknown) for entry in first.records]
    assert b"".join(writer.chunks(second.records, "\n")) == written
    records = first.records[:3]
    shown = [*views.listing(records), *views.comparison(records), *(views.pair(*records[:2]) if records[1:] else ())]
    assert all(line.strip("\n").isprintable() for line in shown)
    b"".join(export.chunks(records))
    for entry in records:
        importing._row(entry, str(entry.curves))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate([*SEEDS, *(f'[{{"{name}": 1}}]' for name in PLACES)]):
            Path(corpus, str(number)).write_text(seed)
        Path(corpus, "wide").write_text(SEEDS[0], "utf-16")
        atheris.Setup([*sys.argv, "-max_len=600", corpus], check)
        atheris.Fuzz()
