"""Programs that come from the system. `./run` installs them; the package only names them."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from hfedsl.errors import HfedslError

ARM_GCC = "arm-none-eabi-g++"
DEBIAN_PACKAGES = {
    ARM_GCC: ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "libstdc++-arm-none-eabi-newlib"),
    "chromium": ("chromium",),
    "nats-server": ("nats-server",),
}


def find(name: str) -> str | None:
    # Debian puts servers in sbin, which is not on a plain user's PATH.
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    return None if found and name == ARM_GCC and not _has_libraries(found) else found


def require(name: str) -> str:
    if found := find(name):
        return found
    command = " ".join(["sudo apt-get install", *DEBIAN_PACKAGES[name]])
    raise HfedslError(f"{name} is missing or incomplete. On Debian or Ubuntu: {command}")


def _has_libraries(gcc: str) -> bool:
    """Debian ships them apart. GCC answers with a bare name for one that it lacks."""
    queries = ([gcc, f"-print-file-name={name}"] for name in ("libc.a", "libstdc++.a"))
    return all(Path(subprocess.check_output(query, text=True)).is_absolute() for query in queries)
