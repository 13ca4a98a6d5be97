"""The folder that the firmware is built in: the checkout, or one laid out like it in the cache."""

import os
import subprocess
import sys
from pathlib import Path

from hfedsl.cache import cache_folder
from hfedsl.errors import HfedslError

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "sources"  # see CMakeLists.txt

# The first holds platformio.ini and firmware/, and may be read-only.
SOURCES, WORKSPACE = (
    (_IN_WHEEL, cache_folder() / "firmware") if _IN_WHEEL.is_dir() else (_PACKAGE.parents[1],) * 2
)
TOOLS = WORKSPACE / ".tools"


def say(message: str) -> None:
    print(f"hfedsl: {message}", file=sys.stderr)


def run_module(*arguments: str | Path, log: Path, failure: str, **environment: str) -> None:
    """`python -m` in the workspace, with its output in the log."""
    with log.open("w") as output:
        result = subprocess.run(
            [sys.executable, "-m", *arguments],
            cwd=WORKSPACE,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    if result.returncode != 0:
        raise HfedslError(f"{failure}: see {log}")
