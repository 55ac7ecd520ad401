"""Coverage as a table for a terminal, and as lcov."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...errors import ShaderError
from ...text import printable, table
from ..source import read_text
from .coverage import Coverage, FileCoverage
from .uncalled import uncalled

_HEADS = ("Name", "Lines", "Miss", "Branch", "BrMiss", "Cover", "Missing")


class _Sums(NamedTuple):
    lines: int
    missed_lines: int
    arms: int
    missed_arms: int

    @property
    def share(self) -> float:
        return (self.lines + self.arms - self.missed_lines - self.missed_arms) / (self.lines + self.arms)

    def cells(self) -> list[str]:
        # Rounded down, so that 100% means all.
        return [*map(str, self), f"{int(round(100 * self.share, 9))}%"]


def _sums(files: Iterable[FileCoverage]) -> _Sums:
    lines: list[int] = []
    arms: list[int] = []
    for own in files:
        lines += own.lines.values()
        arms += own.arms.values()
    return _Sums(len(lines), lines.count(0), len(arms), arms.count(0))


class CoverageListing:
    def __init__(self, coverage: Coverage, root: Path) -> None:
        """Files below `root` are named from there."""
        root = root.resolve()

        def named(file: str) -> str:
            return printable(Path(file).relative_to(root).as_posix() if Path(file).is_relative_to(root) else file)

        texts, unmeasured = {}, dict(coverage.unmeasured)
        for file in coverage.files:
            try:
                texts[file] = read_text(Path(file))
            except ShaderError:
                unmeasured[file] = "is not a file that can be read"
        files = {file: replace(coverage.files[file], lines=dict(coverage.files[file].lines)) for file in sorted(texts)}
        for file, line in list(uncalled(texts, {file: own.lines for file, own in files.items()})):
            files[file].lines[line] = 0
        self._files = {named(file): own for file, own in files.items() if own.lines}
        self._unmeasured = {named(file): why for file, why in sorted(unmeasured.items())}

    def table(self) -> Iterator[str]:
        if self._files:
            rows = [[name, *_sums([own]).cells(), _missing(own)] for name, own in self._files.items()]
            head, *lines, total = table(
                _HEADS, [*rows, ["TOTAL", *_sums(self._files.values()).cells(), ""]], _HEADS[1:6]
            )
            yield from (head, "-" * len(head), *lines, "-" * len(head), total)
        elif not self._unmeasured:
            yield "no shader was used"
        yield from (f"not measured: {name} {why}" for name, why in self._unmeasured.items())

    def shortfall(self, least: float) -> str | None:
        gate = f"--gpu-cov-fail-under {100 * least:g}"
        if not self._files:
            return f"{gate} measured nothing: no shader with line information was used"
        share = _sums(self._files.values()).share
        return f"shader coverage is {int(10_000 * share) / 100:g}%, below {gate}" if share < least - 1e-12 else None

    def lcov(self) -> Iterator[str]:
        for name, own in self._files.items():
            sums = _sums([own])
            yield from ("TN:", f"SF:{name}")
            for line, on_line in itertools.groupby(sorted(own.arms), key=lambda arm: arm.line):
                for number, (_, each) in enumerate(
                    itertools.groupby(on_line, key=lambda arm: (arm.column, arm.branch))
                ):
                    arms = list(each)
                    was_reached = any(own.arms[arm] for arm in arms)
                    yield from (
                        f"BRDA:{line},{number},{arm.way},{own.arms[arm] if was_reached else '-'}" for arm in arms
                    )
            yield from (f"BRF:{sums.arms}", f"BRH:{sums.arms - sums.missed_arms}")
            yield from (f"DA:{number},{count}" for number, count in sorted(own.lines.items()))
            yield from (f"LF:{sums.lines}", f"LH:{sums.lines - sums.missed_lines}", "end_of_record")


def _missing(own: FileCoverage) -> str:
    """As coverage.py has it: runs of lines, and `from->to` for a branch that no missed line explains."""
    found: list[tuple[int, str]] = []
    for is_missed, run in itertools.groupby(sorted(own.lines), key=lambda number: not own.lines[number]):
        if is_missed:
            found.append(_span(list(run)))
    for arm, count in own.arms.items():
        to = own.leads_to[arm]
        if not count and own.lines.get(arm.line) != 0 and own.lines.get(to) != 0:
            found.append((arm.line, f"{arm.line}->{to or 'exit'}"))
    return ", ".join(dict.fromkeys(text for _, text in sorted(found)))


def _span(numbers: Sequence[int]) -> tuple[int, str]:
    return numbers[0], f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
