"""The connection to one device's process, which is replaced after any failure."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from ..backend.settings import Settings
from ..errors import GpuError, MangekyoError, Unsupported, explains_itself
from ..info import DeviceInfo
from ..measure.schedule import Progress
from ..process.child import Child, ChildLost

if TYPE_CHECKING:
    from ..play.service import Request
    from ..play.session import Session

__tracebackhide__ = explains_itself

SERVICE = "pytest_mangekyo.play.service:DeviceService"
START_SECONDS = 60.0
#: The child enforces the timeout itself. This is added for one that is stuck inside a driver call.
_GRACE_SECONDS = 10.0
_MOST_WAITING = 64
_MOST_SAID_BYTES, _MOST_PRINTED_BYTES = 1 << 10, 1 << 20


class _Remote:
    """Stands for an object in the child: calling a member of it, however deep, calls that one."""

    def __init__(self, call: Callable[..., Any], path: tuple[str, ...] = ()) -> None:
        self._call, self._path = call, path

    def __getattr__(self, name: str) -> "_Remote":
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, member := _Remote(self._call, (*self._path, name)))
        return member

    def __call__(self, *args: Any) -> Any:
        return self._call(".".join(self._path), *args)


class Connection:
    def __init__(
        self,
        info: DeviceInfo,
        settings: Settings,
        on_progress: Callable[[Progress], None],
        beside: "Connection | None" = None,
    ) -> None:
        """The second device of a pair shares a process with the one that it is `beside`."""
        self.info = info
        self.settings = settings
        self.child: Child | None = None
        self.session = cast("Session", _Remote(self._call))
        #: Calls of this return nothing, and travel with the next call of `session`, which raises their errors.
        self.later = cast("Session", _Remote(self._postpone))
        self._waiting: list[Request] = []
        #: Done once, while the child works on the next message.
        self.meanwhile: Callable[[], object] | None = None
        self._on_progress = on_progress
        self._partner, self._seat = beside, int(beside is not None)
        if beside:
            beside._partner = self

    @property
    def is_open(self) -> bool:
        return self.child is not None and not self.child.killed

    def open(self) -> None:
        shared = self._partner.child if self._partner and self._partner.is_open else None
        # A software device needs every core for itself.
        self.child = shared or Child(SERVICE, is_eager=not self.info.software)
        self._waiting, self.meanwhile = [], None
        self.session.open(self.info, self.settings)

    def close(self) -> None:
        """Of a pair, the last one ends the process."""
        if self.is_open:
            self.session.backend.close()
            if self._partner and self._partner.is_open:
                self.child = None
            self.kill()

    def kill(self) -> None:
        if self.child:
            self.child.kill()

    def printed(self) -> list[str]:
        """The lines that CUDA's printf has written since the last call."""
        assert self.child
        self.session.backend.flush_prints()
        return self.child.new_output(_MOST_PRINTED_BYTES).splitlines()

    def _postpone(self, method: str, *args: Any) -> None:
        self._waiting.append((method, args))
        if len(self._waiting) >= _MOST_WAITING:
            self._send_waiting()

    def _send_waiting(self) -> None:
        if self._waiting and self.is_open:
            method, args = self._waiting.pop()
            self._send(method, args)

    def _call(self, method: str, *args: Any) -> Any:
        if self._partner:
            self._partner._send_waiting()
        return self._send(method, args)

    def _send(self, method: str, args: tuple[Any, ...]) -> Any:
        assert self.child
        earlier, self._waiting, meanwhile, self.meanwhile = self._waiting, [], self.meanwhile, None
        patience = START_SECONDS if method == "open" else self.settings.timeout + _GRACE_SECONDS
        culprit = f"{self.info.id}+{self._partner.info.id}" if self._partner and method == "share" else self.info.id
        try:
            request = (self._seat, earlier, method, *args)
            return self.child.call("call", *request, patience=patience, on_note=self._on_progress, meanwhile=meanwhile)
        except ChildLost as loss:
            raise GpuError(f"{culprit}: the driver's process {loss}") from None
        except Exception as error:
            # Work may still be running, and the validation layer reports each fault only a few times.
            said = self.child.new_output(_MOST_SAID_BYTES) if self.info.api == "cuda" and self.is_open else ""
            self.child.kill()
            if isinstance(error, Unsupported) and method != "open":
                raise Unsupported(f"{culprit}: {error}") from None
            if isinstance(error, MangekyoError):
                raise GpuError(f"{culprit}: {error}\n{said}".strip()) from None
            raise
