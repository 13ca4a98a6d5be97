"""Builds the firmware's own code, with the board's flags, into a program for m4cycles."""

import io
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hfedsl.link.firmware_image import firmware_image
from m4cycles import Machine

CHECKOUT = Path(__file__).resolve().parents[1]
FIRMWARE = CHECKOUT / "firmware"
CODEC = CHECKOUT / ".pio" / "shared" / "codec"
OBJECTS = CHECKOUT / ".pio" / "shared" / "objects"
MONOCYPHER = CHECKOUT / ".tools" / "monocypher"
COMPILER = "arm-none-eabi-g++"


class BuildError(Exception):
    """The Arm compiler is missing or refused the sources."""


def network_sources(firmware: Path = FIRMWARE) -> list[Path]:
    return sorted((firmware / "core/nn").glob("*.cpp"))


def build_on_shipped_code(main: Path, entries: Sequence[str]) -> bytes:
    """Links `main` with the very objects of the boards' image: core, codec and Monocypher."""
    firmware_image()
    sources = [*(FIRMWARE / "core").rglob("*.cpp"), *CODEC.glob("*.c"), MONOCYPHER / "monocypher.c"]
    objects = [OBJECTS / path.relative_to(CHECKOUT).with_suffix(".o") for path in sorted(sources)]
    with tempfile.TemporaryDirectory() as folder:
        elf = Path(folder) / "bench.elf"
        build(main, entries, elf, sources=objects, includes=(CODEC, MONOCYPHER))
        return elf.read_bytes()


def build(
    main: Path,
    entries: Sequence[str],
    elf: Path,
    firmware: Path = FIRMWARE,
    sources: Sequence[Path] = (),
    includes: Sequence[Path] = (),
) -> Machine:
    """Link `main` with `sources`, or else the network code, keeping the functions `entries`."""
    sources = sources or network_sources(firmware)
    if shutil.which(COMPILER) is None:
        raise BuildError(f"{COMPILER} is not installed; ./run test sets it up")
    command = [
        COMPILER,
        *(firmware / "cortex_m4.flags").read_text().split(),
        *("-std=c++17", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra", f"-I{firmware}"),
        *(f"-isystem{folder}" for folder in includes),
        *("-fno-threadsafe-statics", "-Wno-psabi"),
        *("-nostartfiles", "--specs=nosys.specs"),
        f"-Wl,-Ttext=0,-Tdata=0x20000000,--gc-sections,--entry={entries[0]}",
        *(f"-Wl,--undefined={name}" for name in entries),
        *map(str, (main, *sources, "-o", elf)),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BuildError(result.stderr)
    return load(elf.read_bytes())


def load(program: bytes) -> Machine:
    machine = Machine(io.BytesIO(program), cap=200_000_000)
    for constructor in machine.constructors:
        machine.run(constructor)
    return machine
