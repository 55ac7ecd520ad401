"""What runs in a device's process: one session, or two for a pair."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from .. import backend
from ..backend.settings import Settings
from ..errors import GpuError
from ..info import DeviceInfo
from ..measure.schedule import Progress
from .session import Session

#: A member of a session, by its dotted path, and the arguments to call it with.
Request = tuple[str, tuple[Any, ...]]


class DeviceService:
    def __init__(self, notify: Callable[[Progress], None]) -> None:
        def notify_and_poll(progress: Progress) -> None:
            """The window is the first device's, and must also answer while the second works alone."""
            self._sessions[0].observers.poll()
            notify(progress)

        second = Session(notify_and_poll)
        self._sessions: list[Session] = [Session(notify, partner=second), second]

    def devices(self, api: str, settings: Settings) -> list[DeviceInfo]:
        return backend.load(api).devices(settings)

    def call(self, seat: int, earlier: Iterable[Request], method: str, *args: Any) -> Any:
        session = self._sessions[seat]
        try:
            for own, own_args in (*earlier, (method, args)):
                result = attrgetter(own)(session)(*own_args)
        except GpuError as error:
            # What validation saw is likely to be the cause.
            try:
                self._check()
            except GpuError as objections:
                raise GpuError(f"{error}, after {objections}") from None
            raise
        self._check()
        return result

    def _check(self) -> None:
        for session in self._sessions:
            session.check()
