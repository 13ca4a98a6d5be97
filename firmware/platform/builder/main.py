"""PlatformIO's build script: core, codec, Monocypher and port become firmware.elf, .bin, .hex."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

from hfedsl.toolchain.stamps import once, state_of

# Where `./run bench wearable` finds the cycles, cortex_m4.flags stand. The rest is built for size.
BUILT_FOR_SPEED = (
    "core/nn/*",
    "core/privacy/*",
    "core/protocol/framing.cpp",
    "core/signal/candidates.cpp",
    "core/signal/detector.cpp",
    "core/signal/front_end.cpp",
    "core/signal/pulse_finder.cpp",
    "core/signal/resampler.cpp",
    "core/signal/shape.cpp",
    "core/signal/motion_window.cpp",
    "core/training/augment.cpp",
    "core/training/changes.cpp",
    "monocypher.c",
)

env = DefaultEnvironment()
root = Path(env.subst("$PROJECT_DIR"))
firmware = root / "firmware"
port = firmware / "ports" / "nrf52840"
shared = root / ".pio" / "shared"  # by all boards, so that each source is compiled once
codec = shared / "codec"
monocypher = root / ".tools" / "monocypher"
linker_script = port / "nrf52840.ld"
flags = (firmware / "cortex_m4.flags").read_text().split()


def generate_codec() -> None:
    """Runs ahead of the build, which needs to know the generated files."""
    generator = firmware / "generate_codec.py"
    state = state_of(generator, *(firmware / "core").rglob("*.cddl")) + version("zcbor")
    command = [sys.executable, generator, codec]
    once(codec / "generated", state, lambda: subprocess.run(command, check=True))


def compiled(source: Path) -> object:
    for_size = [] if any(map(source.match, BUILT_FOR_SPEED)) else ["-Os"]
    target = shared / "objects" / source.relative_to(root).with_suffix(".o")
    return env.Object(str(target), str(source), CCFLAGS=[*flags, *for_size, "-g"])


def converted(elf: object, suffix: str, form: str) -> object:
    command = env.VerboseAction(
        f"arm-none-eabi-objcopy -O {form} $SOURCE $TARGET", "Writing $TARGET"
    )
    return env.Command(f"$BUILD_DIR/firmware{suffix}", elf, command)


if not (env.WhereIs("arm-none-eabi-g++") and monocypher.is_dir()):
    sys.exit("error: Arm GCC or Monocypher is missing: `./run setup` installs both")
generate_codec()

env.SConsignFile(str(shared / "signatures"))
env.Replace(
    CC="arm-none-eabi-gcc",
    CXX="arm-none-eabi-g++",
    LINK="arm-none-eabi-gcc",  # no libstdc++, so a use of the heap or of exceptions fails to link
    CXXFLAGS=[
        "-std=c++17",
        "-fno-exceptions",
        "-fno-rtti",
        "-fno-threadsafe-statics",
        "-Wall",
        "-Wextra",
        "-Wno-psabi",
    ],
    CPPPATH=[str(firmware), str(codec), str(monocypher)],
    LINKFLAGS=[
        *flags,
        "-nostartfiles",
        f"-Wl,--defsym=code_address={env.GetProjectOption('custom_code_address')}",
        f"-T{linker_script.relative_to(root)}",
        "-Wl,--build-id=sha1,--gc-sections,--print-memory-usage",
    ],
)
sources = [
    *(firmware / name for name in env.MatchSourceFiles(str(firmware), env["SRC_FILTER"], ["cpp"])),
    port / "boards" / f"{env.GetProjectOption('custom_board')}.cpp",
    *sorted(codec.glob("*.c")),
    monocypher / "monocypher.c",
]
elf = env.Program("$BUILD_DIR/firmware.elf", list(map(compiled, sources)), PROGSUFFIX=".elf")
env.Depends(elf, str(linker_script))
images = [converted(elf, ".bin", "binary"), converted(elf, ".hex", "ihex")]
Default(AlwaysBuild(env.Alias("buildprog", images)))
