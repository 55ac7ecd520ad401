"""What gpu_benchmark and the gates print as they run: a timing line each second, and each gate's figures."""

import pytest

from ...measure.schedule import Pulse
from ...plugin.progress import PROGRESS
from ...text import printable
from ...units import number_text


def timing_line(pulse: Pulse) -> str:
    """Scripts read it, so no number has a comma."""
    if not pulse.parts:
        times = {"Wall clock": 1 / pulse.fps}
    elif pulse.parts.keys() <= {"compute", "render"}:
        times = {part.capitalize(): pulse.parts[part] for part in sorted(pulse.parts)}
    else:
        times = {"Total": sum(pulse.parts.values())}
    fields = [f"{name}: {number_text(1e3 * seconds)} ms" for name, seconds in times.items()]
    fields += [f"FPS: {number_text(pulse.fps)}", f"T: {pulse.at_seconds:.1f} s"]
    return f"[GPU Timing] {' | '.join(fields)}".replace(",", "") + " (warm-up)" * pulse.is_warm_up


class Commentary:
    """A plugin. Under -q it says nothing."""

    def __init__(self, *, is_gate: bool) -> None:
        self._is_gate = is_gate
        self._terminal: pytest.TerminalReporter | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        if config.get_verbosity() >= 0:
            self._terminal = config.pluginmanager.get_plugin("terminalreporter")
            config.stash[PROGRESS].pulse_text = timing_line

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._terminal and self._is_gate and report.when == "call":
            for line in report.capstdout.splitlines():
                self._terminal.write_line(f"  {printable(line)}".rstrip())
