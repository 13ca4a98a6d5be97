"""Run clang-format and clang-tidy on the project's C++, after `pio run`."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parents[1]
COMMON_FLAGS = [
    "-std=c++17",
    "-Wall",
    "-Wextra",
    "-Ifirmware",
    "-isystem.pio/shared/codec",
    "-isystem.tools/monocypher",
]


def host_flags() -> list[str]:
    return [f"-isystem{nanobind.include_dir()}", f"-isystem{sysconfig.get_path('include')}"]


def board_flags() -> list[str]:
    """The firmware's flags, with the C and C++ library headers that Arm GCC would use."""
    flags = (ROOT / "firmware" / "cortex_m4.flags").read_text().split()
    machine = [flag for flag in flags if flag.startswith("-m")]
    probe = ["arm-none-eabi-g++", *machine, "-xc++", "-fsyntax-only", "-v", os.devnull]
    report = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    folders = [Path(line[1:]).resolve() for line in report.splitlines() if line.startswith(" /")]
    # GCC's intrinsics and built-in headers are for GCC alone.
    headers = [path for path in folders if path.is_dir() and not (path / "arm_acle.h").exists()]
    return ["--target=arm-none-eabi", *machine, *(f"-isystem{path}" for path in headers)]


def target_of(source: Path) -> str:
    on_board = "nrf52840" in source.parts or source.name.startswith("kernels_m4")
    return "board" if on_board else "host"


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> None:
    os.chdir(ROOT)
    files = sorted(
        path
        for folder in ("firmware", "tests", "tools")
        for path in Path(folder).rglob("*")
        if path.suffix in (".cpp", ".h")
    )
    flags = {"host": host_flags(), "board": board_flags()}
    commands = [["clang-format", "--dry-run", "--Werror", *map(str, files)]]
    commands += [
        ["clang-tidy", "--quiet", str(source), "--", *COMMON_FLAGS, *flags[target_of(source)]]
        for source in files
        if source.suffix == ".cpp"
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
