"""The socket over which a parent and its child exchange messages.

Unlike a pipe it has a timeout on every system, so neither side needs a thread to wait for the other.
"""

import pickle
import selectors
import socket
import sys
import time
from typing import Any

#: What either side gets when the other has gone.
HUNG_UP = (EOFError, OSError, pickle.UnpicklingError)
#: A core that has slept takes a good part of a small job's time to wake, and comes back with cold caches.
_EAGER_SECONDS = 0.001


class Channel:
    def __init__(self, end: socket.socket, is_eager: bool = False) -> None:
        """An eager one keeps looking for a while before it sleeps."""
        self._is_eager = is_eager
        if sys.platform == "win32":
            # There a pair of sockets is a TCP connection.
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._end, self._incoming = end, end.makefile("rb")
        self._selector = selectors.DefaultSelector()
        self._selector.register(end, selectors.EVENT_READ)

    def be_patient_for(self, seconds: float) -> None:
        """After a longer silence, `send` and `receive` raise TimeoutError."""
        # The system's calls count milliseconds in 32 bits.
        if (seconds := min(seconds, 2e6)) != self._end.gettimeout():
            self._end.settimeout(seconds)

    def send(self, message: Any) -> None:
        self._end.sendall(pickle.dumps(message))

    def receive(self) -> Any:
        until = time.perf_counter() + _EAGER_SECONDS * self._is_eager
        while time.perf_counter() < until and not self._selector.select(0):
            pass
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._selector.close()
        self._incoming.close()
        self._end.close()


def ticket_for(end: socket.socket, pid: int) -> bytes:
    """With this, the process that was started with the socket's descriptor can `claim` it."""
    if sys.platform == "win32":
        return end.share(pid).hex().encode()
    return str(end.fileno()).encode()


def claim(ticket: str, is_eager: bool) -> Channel:
    if sys.platform == "win32":
        end = socket.fromshare(bytes.fromhex(ticket))
    else:
        end = socket.socket(fileno=int(ticket))
    end.set_inheritable(False)
    end.settimeout(None)
    return Channel(end, is_eager)
