"""Output to a pipe whose reader may leave, as `head` does. The running case is still saved, and no other starts."""

import contextlib
import io
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any, TextIO

import pytest

from ...terminal import is_closed_pipe

#: The exit status, as a shell gives it for SIGPIPE.
NO_READER = 141


class _Pipe(io.FileIO):
    has_reader = True

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as problem:
            if not is_closed_pipe(problem):
                raise
        self.has_reader = False
        return len(data)


def _tolerant(stream: TextIO) -> TextIO:
    # The stream may be absent, or no file.
    with contextlib.suppress(AttributeError, OSError):
        if stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
            stream.flush()
            pipe = _Pipe(stream.fileno(), "w", closefd=False)
            return io.TextIOWrapper(pipe, stream.encoding, stream.errors, write_through=True)
    return stream


@contextlib.contextmanager
def tolerated() -> Iterator[None]:
    """Meanwhile, a write that nobody reads is dropped. It would otherwise raise inside any hook of pytest's."""
    with contextlib.redirect_stdout(_tolerant(sys.stdout)), contextlib.redirect_stderr(_tolerant(sys.stderr)):
        yield


class Watch:
    """A plugin that ends the run once stdout has lost its reader."""

    def __init__(self) -> None:
        self._output = getattr(sys.stdout, "buffer", None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        if isinstance(self._output, _Pipe) and not self._output.has_reader:
            pytest.exit("the output has no reader", NO_READER)
