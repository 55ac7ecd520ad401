"""The child's side: answers the parent's calls until the parent goes away."""

import os
import pickle
import queue
import sys
import threading
import traceback
from importlib import import_module
from typing import IO, Any

from ..errors import MangekyoError
from .hatch import Hatch


def _read_requests(stream: IO[bytes], requests: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        # The main thread may be stuck in a driver, so a dead parent ends the process from here.
        os._exit(0)


def serve(service_name: str, hatch: Hatch) -> None:
    # Drivers and layers print to stdout, so the replies move to a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(os.fdopen(os.dup(0), "rb"), requests), daemon=True).start()

    def reply(kind: str, payload: Any) -> None:
        pickle.dump((kind, payload), replies)
        replies.flush()

    service = None
    while True:
        method, args = requests.get()
        try:
            if service is None:
                module, name = service_name.split(":")
                service = getattr(import_module(module), name)(lambda note: reply("note", note))
            reply("result", hatch.put(getattr(service, method)(*map(hatch.take, args))))
        except MangekyoError as error:
            reply("error", error)
        except Exception:
            reply("error", RuntimeError(f"{service_name} failed:\n{traceback.format_exc()}"))


if __name__ == "__main__":
    serve(sys.argv[1], Hatch(sys.argv[2]))
