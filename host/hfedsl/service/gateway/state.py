"""All that a gateway keeps of one wearer: a file beside their credential."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from hfedsl.errors import HfedslError
from hfedsl.folders import locked
from hfedsl.gateway.page import Released, ShownAlert
from hfedsl.service.credential import Credential, Key
from hfedsl.service.stored import Stored


class State(Stored):
    study_key: Key
    # Its masks come from this. It is made here, and the coordinator never sees it.
    secret: Key = Field(default_factory=lambda: secrets.token_bytes(32))
    page_key: str = Field(default_factory=lambda: secrets.token_urlsafe(16))
    wearable: str = ""  # its address, once it has answered
    wearable_key: bytes = b""
    own_key: bytes = b""  # of the wearer's own board, unless it is a bench one
    training: dict[str, int] = Field(default_factory=dict)  # the Gateway's own state
    release: int = -1
    labels_itself: bool = False
    paused: bool = False
    label: str | None = None
    alerts: list[ShownAlert] = Field(default_factory=list)
    alerts_fetched: int = 0  # the wearable's number for the newest of them
    lost_alerts: int = 0
    released: Released = Released()
    withdrawn: bool = False  # and all else is erased; the coordinator has yet to confirm it


class Home:
    """One wearer's credential and state."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.credential = Credential.read(self.path)
        self._state_path = self.path.with_name(f"{self.path.name}.state")
        self._lock_path = self.path.with_name(f".{self.path.name}.lock")
        self._writing = threading.Lock()  # the page's threads change the state too
        self.state = State(study_key=self.credential.study_key)

    @contextmanager
    def occupied(self) -> Iterator["Home"]:
        with locked(self._lock_path, f"a gateway is using {self.path} already; stop it first"):
            if self._state_path.exists():
                self.state = State.read(self._state_path)
            if self.state.study_key != self.credential.study_key:
                raise HfedslError(f"{self._state_path} is from another study; move it away")
            yield self

    @contextmanager
    def changing(self) -> Iterator[State]:
        with self._writing:
            yield self.state
            self.state.write(self._state_path)

    def require_own(self, name: str, public_key: bytes) -> None:
        """Serial ports swap their names, and the key ring opens every board of a household."""
        if self.state.own_key not in (b"", public_key):
            raise HfedslError(
                f"{name} is not the wearable of {self.credential.wearer!r}; name theirs with "
                "--wearable, or if it was replaced or erased, run gateway with --new-wearable"
            )

    def erase_state(self) -> None:
        """Leaves only what it takes to finish withdrawing."""
        self.state = State(**self.state.model_dump(include={"study_key", "wearable", "own_key"}))
        with self.changing() as state:
            state.withdrawn = True

    def vacate(self) -> None:
        for path in (self.path, self._state_path, self._lock_path):
            path.unlink(missing_ok=True)
