"""The keys of the boards that this user has flashed, in files that only the user can read."""

import os
import re
import stat
from pathlib import Path

from platformdirs import user_config_path

from hfedsl.errors import HfedslError
from hfedsl.folders import write_atomically
from hfedsl.link.provisioning import KEY_BYTES, link_key_of, settings_of

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_SUFFIX = ".key"
# A link key alone. The other keys of a record stay on its board, where a gateway cannot use them.
_LINK_MAGIC = b"HFSK\x01\x00"


class KeyRing:
    """One file for each board, in HFEDSL_KEYS or else in the user's configuration folder."""

    def __init__(self, folder: Path | None = None) -> None:
        named = folder or os.environ.get("HFEDSL_KEYS")
        self.folder = Path(named) if named else user_config_path("hfedsl") / "keys"

    def add(self, name: str, record: bytes) -> None:
        """Keeps the link key of a board's provisioning record, and none of its other keys."""
        if settings_of(record) is None:
            raise HfedslError(f"{name} has no provisioning record of this version")
        path = self._path(name)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, _LINK_MAGIC + link_key_of(record), private=True)
        except OSError as error:
            raise HfedslError(f"{path} cannot be written: {error.strerror}") from error

    def remove(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        paths = self.folder.glob(f"*{_SUFFIX}")
        return sorted(path.stem for path in paths if _NAME.fullmatch(path.stem))

    def link_key(self, name: str) -> bytes:
        path, size = self._path(name), len(_LINK_MAGIC) + KEY_BYTES
        try:
            status = path.stat()
            fits = stat.S_ISREG(status.st_mode) and status.st_size == size
            content = path.read_bytes() if fits else b""
        except OSError as error:
            raise HfedslError(f"{path} cannot be read: {error.strerror}") from error
        if not content.startswith(_LINK_MAGIC):
            raise HfedslError(f"{path} is not a key file of this version: remove it")
        if os.name == "posix" and status.st_mode & 0o077:
            raise HfedslError(f"{path} is open to other users: chmod 600 it")
        return content[len(_LINK_MAGIC) :]

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise HfedslError(
                f"a board's name has up to 64 letters, digits, dots, - and _, unlike {name!r}"
            )
        return self.folder / f"{name}{_SUFFIX}"
