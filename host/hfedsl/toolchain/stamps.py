"""Work that is done once, and again only when its inputs change."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from pathlib import Path


def once(stamp: Path, state: str, action: Callable[[], object]) -> None:
    """Acts unless the stamp records that it was done in this state."""
    if stamp.exists() and stamp.read_text() == state:
        return
    stamp.unlink(missing_ok=True)
    action()
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(state)


def state_of(*paths: Path) -> str:
    """Changes when any source file at or under the paths does."""
    found = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
    files = (file for file in found if file.is_file() and file.suffix not in (".pyc", ".lock"))
    return "".join(f"{zlib.crc32(file.read_bytes()):08x} {file}\n" for file in files)
