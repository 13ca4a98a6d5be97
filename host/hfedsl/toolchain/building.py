"""Runs PlatformIO when the firmware's sources have changed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from hfedsl.toolchain import downloads, programs
from hfedsl.toolchain.stamps import once, state_of
from hfedsl.toolchain.workspace import SOURCES, WORKSPACE, run_module, say


@contextmanager
def built(environment: str) -> Iterator[Path]:
    """Gives the environment's firmware.bin, up to date. No other build changes it meanwhile."""
    folder = WORKSPACE / ".pio"
    path = folder / "build" / environment / "firmware.bin"
    stamp = path.with_suffix(".sources")

    def build() -> None:
        programs.require(programs.ARM_GCC)
        downloads.monocypher()
        if not path.exists():
            say(f"building the firmware in {path.parent}")
        if SOURCES != WORKSPACE:
            _copy_sources()
        run_module(
            *("platformio", "run", "--environment", environment),
            log=folder / "build.log",
            failure="the firmware did not build",
            PLATFORMIO_SETTING_ENABLE_TELEMETRY="no",
            PLATFORMIO_DISABLE_UPGRADE_CHECK="true",
        )

    with FileLock(folder / "firmware.lock"):
        if not path.exists():
            stamp.unlink(missing_ok=True)
        once(stamp, state_of(SOURCES / "platformio.ini", SOURCES / "firmware"), build)
        yield path


def _copy_sources() -> None:
    """Over those of whichever version of the package was here last. The copies are writable."""
    shutil.rmtree(WORKSPACE / "firmware", ignore_errors=True)
    for source in filter(Path.is_file, SOURCES.rglob("*")):
        copy = WORKSPACE / source.relative_to(SOURCES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
