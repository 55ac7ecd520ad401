"""The parent's handle on a child process."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import explains_itself
from .channel import HUNG_UP, Channel, ticket_for
from .hatch import Hatch
from .starting import ending, interpreter
from .system import usable_cores

__tracebackhide__ = explains_itself

_OUTPUT_TAIL_BYTES = 4000
_EXIT_WAIT_SECONDS = 1.0
_CORES_FOR_EAGERNESS = 4
#: It would push the panic's message out of the tail.
_RUST_BACKTRACE = re.compile(r"stack backtrace:\r?\n(?: +(?:\d+:|at) .*\n)*")


class ChildLost(Exception):
    """The child died or went silent. The message completes "the process ..."."""


class Child:
    """Runs an instance of `service` ("module:Class") in a new interpreter and calls its methods.

    The child is spawned, because a forked Vulkan driver never completes a submission.
    """

    def __init__(self, service: str, *, is_eager: bool = False) -> None:
        """Both ends of an eager one spend a little of a core to answer sooner, if the machine has cores to spare."""
        is_eager = is_eager and usable_cores() >= _CORES_FOR_EAGERNESS
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed by kill()
        self._output_read = 0
        self._hatch = Hatch()
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours, is_eager)
        program, environment = interpreter()
        self._process = subprocess.Popen(
            # -P: a numpy.py or queue.py in the user's folder must not shadow the real one.
            [program, "-P", "-X", "faulthandler", "-m", f"{__package__}.serve", service, self._hatch.key],
            pass_fds=() if sys.platform == "win32" else (*self._hatch.descriptors, theirs.fileno()),
            # The child ends when this closes.
            stdin=subprocess.PIPE,
            bufsize=0,
            stdout=self._output,
            stderr=self._output,
            env=environment,
            # Ctrl-C is the parent's to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._hatch.close_descriptors()
        assert self._process.stdin
        # The first call reports a child that is already dead.
        with theirs, contextlib.suppress(OSError):
            self._process.stdin.write(ticket_for(theirs, self.pid) + b" eager" * is_eager + b"\n")

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def killed(self) -> bool:
        return self._output.closed

    def call(
        self,
        method: str,
        *args: Any,
        patience: float,
        on_note: Callable[[Any], None] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> Any:
        """Returns or raises what the method does. `patience` is the longest silence allowed, in seconds.

        One argument may be a memoryview. So may the result, which then lasts only until the next call.
        """
        try:
            with self._listening(patience):
                self._channel.be_patient_for(patience)
                self._channel.send((method, tuple(map(self._hatch.put, args))))
            if meanwhile:
                meanwhile()
            kind, payload = self._reply(patience, on_note)
        except BaseException:
            # Interrupted or lost: the next reply could belong to this request.
            self.kill()
            raise
        if kind == "error":
            raise payload
        return self._hatch.take(payload)

    def new_output(self, most_bytes: int) -> str:
        """The start of what it has printed since the last call. It must be idle, as we share its place in the file."""
        self._output.seek(self._output_read)
        text = self._output.read(most_bytes).decode(errors="replace")
        self._output_read = self._output.seek(0, os.SEEK_END)
        return text

    def kill(self) -> None:
        if self.killed:
            return
        self._process.kill()
        # A process stuck inside a kernel driver cannot be reaped, and must not hold the run up.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT_SECONDS)
        assert self._process.stdin
        self._process.stdin.close()
        self._channel.close()
        self._output.close()

    def _reply(self, patience: float, on_note: Callable[[Any], None] | None) -> tuple[str, Any]:
        while True:
            with self._listening(patience):
                kind, payload = self._channel.receive()
            if kind != "note":
                return kind, payload
            if on_note:
                on_note(payload)

    @contextlib.contextmanager
    def _listening(self, patience: float) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise ChildLost(f"gave no sign of life for {patience:g} s{self._last_words()}") from None
        except HUNG_UP:
            raise ChildLost(f"{self._cause_of_death()}{self._last_words()}") from None

    def _cause_of_death(self) -> str:
        try:
            return ending(self._process.wait(_EXIT_WAIT_SECONDS))
        except subprocess.TimeoutExpired:
            return "hung up"

    def _last_words(self) -> str:
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 16 * _OUTPUT_TAIL_BYTES))
        text = _RUST_BACKTRACE.sub("", self._output.read().decode(errors="replace"))[-_OUTPUT_TAIL_BYTES:].strip()
        return f". Its last output:\n{text}" if text else ""
