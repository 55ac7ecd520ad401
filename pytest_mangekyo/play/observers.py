"""Those who watch a score's frames, a window and a frame debugger, and the pauses that they ask for."""

import math
import time
from collections.abc import Callable

from ..backend.extras import Screen
from ..backend.protocol import Backend
from ..job.viewing import Capturing
from ..measure.conditions import Shown
from ..measure.schedule import Progress


class Observers:
    """With neither a screen nor captures, it never asks for anything."""

    def __init__(
        self,
        report: Callable[[Progress], None],
        screen: Screen | None = None,
        backend: Backend | None = None,
        capturing: Capturing | None = None,
    ) -> None:
        self._report, self._screen = report, screen
        self._backend, self._capturing = backend, capturing
        self._key_was_pressed = False
        self._due = math.inf
        self._play: Callable[[], None] = lambda: None
        self._files: list[str] = []

    @property
    def presents(self) -> bool:
        return self._screen is not None

    @property
    def is_closed(self) -> bool:
        return bool(self._screen and self._screen.is_closed)

    def start(self, play: Callable[[], None] = lambda: None) -> None:
        """`play` runs one frame outside the clock, for a capture."""
        self._play = play
        if screen := self._screen:
            # One picture must get through before the clock starts: a driver may compile a shader for the first copy.
            screen.present()
            while screen.needs_care:
                self._recover(screen)
                screen.present()
            screen.settle()
        if self._capturing and self._capturing.at_seconds is not None:
            self._due = time.perf_counter() + self._capturing.at_seconds

    def next_phase(self) -> None:
        """Only what befalls the window in the last phase bears on the score."""
        if self._screen:
            self._screen.restart()

    @property
    def wants_pause(self) -> bool:
        screen = self._screen
        needs_care = bool(screen and screen.needs_care)
        if screen and screen.take_capture_key():
            self._key_was_pressed = bool(self._capturing)
            screen.hint = screen.hint if self._capturing else " - this run takes no captures: see --gpu-capture"
        return needs_care or self._key_was_pressed or time.perf_counter() >= self._due

    def pause(self) -> None:
        """Call it with the queue drained, and leave its time out of the score."""
        screen, began = self._screen, time.perf_counter()
        if screen and screen.needs_care:
            self._recover(screen)
        if self._key_was_pressed:
            self._key_was_pressed = False
            self._capture()
        self._due += time.perf_counter() - began
        if time.perf_counter() >= self._due:
            self._due = math.inf
            self._capture()

    def poll(self) -> None:
        """During a long wait, so that the desktop does not take the window for hung."""
        if self._screen:
            self._screen.poll()

    def present(self) -> None:
        if self._screen:
            self._screen.present()

    def finish(self) -> None:
        """A run that ended before its capture was due gets it now."""
        if self._due < math.inf and not self.is_closed:
            self._due = math.inf
            self._capture()

    def close(self) -> tuple[Shown | None, list[str]]:
        return self._screen.close() if self._screen else None, self._files

    def _recover(self, screen: Screen) -> None:
        screen.recover(lambda: self._report(Progress("paused while the window is minimised")))

    def _capture(self) -> None:
        if not (self._backend and self._capturing):
            return
        self._report(Progress("capturing"))
        screen = self._screen

        def one_frame() -> None:
            self._play()
            if screen:
                screen.present()
                screen.settle()

        if screen:
            screen.settle()
        self._files.append(self._backend.capture(self._capturing.stem, one_frame))
        if screen:
            screen.hint = f" - capture {len(self._files)} saved"
