"""Output that appears whole or not at all, and replaces nothing by accident."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hfedsl.errors import HfedslError

_STAGING = ".hfedsl-staging-"


def require_unused(folder: Path, advice: str = "choose another --out") -> None:
    """What a killed program was staging there does not count."""
    if folder.exists() and not (
        folder.is_dir() and all(entry.name.startswith(_STAGING) for entry in folder.iterdir())
    ):
        raise HfedslError(f"{folder} already exists and is not an empty folder; {advice}")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Gives a folder to fill, whose content then appears in an absent or empty `folder`."""
    require_unused(folder)
    folder = folder.resolve()
    # One that is there must stay: it may be the working folder, a mount, or closed to others.
    is_there = folder.exists()
    staging = (folder if is_there else folder.parent) / (_STAGING + secrets.token_hex(4))
    staging.mkdir(parents=True)
    try:
        yield staging
        require_unused(folder)
        if is_there:
            for entry in sorted(staging.iterdir()):
                entry.rename(folder / entry.name)
        else:
            staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def locked(path: Path, if_busy: str) -> Iterator[None]:
    try:
        lock = FileLock(path, blocking=False).acquire()
    except Timeout as error:
        raise HfedslError(if_busy) from error
    with lock:
        yield


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    """It is on the disk when this returns. Only its owner can read a `private` file."""
    staging, mode = path.with_name(f".{path.name}.new"), 0o600 if private else 0o666
    with open(staging, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    staging.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_json(path: Path, content: object) -> None:
    write_atomically(path, (json.dumps(content, indent=2) + "\n").encode())
