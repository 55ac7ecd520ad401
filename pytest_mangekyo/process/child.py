"""The parent's handle on a child process."""

import contextlib
import os
import pickle
import queue
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any

from ..errors import explains_itself
from .hatch import Hatch

__tracebackhide__ = explains_itself

_OUTPUT_TAIL_BYTES = 4000
_EXIT_WAIT_SECONDS = 1.0
#: It would push the panic's message out of the tail.
_RUST_BACKTRACE = re.compile(r"stack backtrace:\r?\n(?: +(?:\d+:|at) .*\n)*")


class ChildLost(Exception):
    """The child died or went silent. The message completes "the process ..."."""


class Child:
    """Runs an instance of `service` ("module:Class") in a new interpreter and calls its methods.

    The child is spawned, because a forked Vulkan driver never completes a submission.
    """

    def __init__(self, service: str) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed by kill()
        self._hatch = Hatch()
        self._process = subprocess.Popen(
            # -P: a numpy.py or queue.py in the user's folder must not shadow the real one.
            [sys.executable, "-P", "-X", "faulthandler", "-m", f"{__package__}.serve", service, self._hatch.key],
            pass_fds=self._hatch.descriptors,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            # Idle BLAS threads spin, and would take cores from a software device.
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C is the parent's to handle.
            start_new_session=True,
        )
        self._hatch.close_descriptors()
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._read_replies, args=(self._process.stdout,), daemon=True).start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def killed(self) -> bool:
        return self._output.closed

    def call(self, method: str, *args: Any, patience: float, on_note: Callable[[Any], None] | None = None) -> Any:
        """Returns or raises what the method does. `patience` is the longest silence allowed, in seconds.

        One argument may be a memoryview. So may the result, which then lasts only until the next call.
        """
        try:
            kind, payload = self._exchange((method, tuple(map(self._hatch.put, args))), patience, on_note)
        except BaseException:
            # Interrupted or lost: the next reply could belong to this request.
            self.kill()
            raise
        if kind == "error":
            raise payload
        return self._hatch.take(payload)

    def kill(self) -> None:
        if self.killed:
            return
        self._process.kill()
        # A process stuck inside a kernel driver cannot be reaped, and must not hold the run up.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT_SECONDS)
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._output.close()

    def _exchange(
        self, request: tuple[str, Any], patience: float, on_note: Callable[[Any], None] | None
    ) -> tuple[str, Any]:
        # A frozen child stops reading, and a large write would then block past any timeout.
        threading.Thread(target=self._write, args=(pickle.dumps(request),), daemon=True).start()
        while True:
            try:
                kind, payload = self._replies.get(timeout=min(patience, threading.TIMEOUT_MAX))
            except queue.Empty:
                raise ChildLost(f"gave no sign of life for {patience:g} s{self._last_words()}") from None
            if kind == "gone":
                raise ChildLost(f"{self._cause_of_death()}{self._last_words()}")
            if kind != "note":
                return kind, payload
            if on_note:
                on_note(payload)

    def _write(self, message: bytes) -> None:
        assert self._process.stdin
        # The reader reports a dead child.
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(message)
            self._process.stdin.flush()

    def _read_replies(self, stream: IO[bytes]) -> None:
        with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(("gone", None))

    def _cause_of_death(self) -> str:
        try:
            status = self._process.wait(_EXIT_WAIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its pipe"
        if status >= 0:
            return f"exited with status {status}"
        name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
        if name == "SIGKILL":
            return "was killed by SIGKILL, which often means that the host ran out of memory"
        return f"crashed with {name}"

    def _last_words(self) -> str:
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 16 * _OUTPUT_TAIL_BYTES))
        text = _RUST_BACKTRACE.sub("", self._output.read().decode(errors="replace"))[-_OUTPUT_TAIL_BYTES:].strip()
        return f". Its last output:\n{text}" if text else ""
