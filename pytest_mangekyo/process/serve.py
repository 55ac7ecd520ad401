"""The child's side: answers the parent's calls until the parent goes away."""

import os
import sys
import threading
import traceback
from importlib import import_module
from typing import IO

from ..errors import MangekyoError
from .channel import HUNG_UP, Channel, claim
from .hatch import Hatch


def _end_with_the_parent(lifeline: IO[bytes]) -> None:
    """The main thread may be stuck in a driver."""
    try:
        lifeline.read()
    finally:
        os._exit(0)


def _channel_to_the_parent() -> Channel:
    lifeline = os.fdopen(os.dup(0), "rb")
    # On Windows, a library that looks at standard input while a thread reads it never finishes loading.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    ticket, _, eager = lifeline.readline().decode().partition(" ")
    channel = claim(ticket, bool(eager.strip()))
    threading.Thread(target=_end_with_the_parent, args=(lifeline,), daemon=True).start()
    return channel


def serve(service_name: str, hatch: Hatch) -> None:
    channel, service = _channel_to_the_parent(), None
    while True:
        try:
            method, args = channel.receive()
        except HUNG_UP:
            os._exit(0)
        try:
            if service is None:
                module, name = service_name.split(":")
                service = getattr(import_module(module), name)(lambda note: channel.send(("note", note)))
            channel.send(("result", hatch.put(getattr(service, method)(*map(hatch.take, args)))))
        except MangekyoError as error:
            channel.send(("error", error))
        except Exception:
            channel.send(("error", RuntimeError(f"{service_name} failed:\n{traceback.format_exc()}")))


if __name__ == "__main__":
    if sys.platform == "win32":
        import msvcrt

        # After a crash, the process would otherwise live on behind a dialog.
        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    serve(sys.argv[1], Hatch(sys.argv[2]))
