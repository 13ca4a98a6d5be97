"""What ./run can install. Each step does nothing when its work is already done.

This runs before the environment exists, so it keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "host"))

from hfedsl.toolchain import programs  # noqa: E402
from hfedsl.toolchain.stamps import once, state_of  # noqa: E402

TOOLS = ROOT / ".tools"
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UV = TOOLS / "uv" / "bin" / "uv"
PINS = ROOT / "requirements" / "pins.txt"
PYPROJECT = ROOT / "pyproject.toml"
PFL_PYTHON = TOOLS / "pfl" / "bin" / "python"

UV_PIN = "uv==0.14.0"
PYTHON_RANGE = ">=3.11,<3.14"  # those that every pin has wheels for
PFL_PYTHON_RANGE = ">=3.11,<3.13"


@contextmanager
def locked() -> Iterator[None]:
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "setup.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say("waiting for another set-up to finish")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def environment() -> None:
    def install_uv() -> None:
        # The environment's own Python may have no pip.
        outside = [folder for folder in os.get_exec_path() if Path(folder) != PYTHON.parent]
        python = shutil.which("python3", path=os.pathsep.join(outside))
        if not (python and _succeeds(python, "-m", "pip", "--version")):
            _apt("python3-pip")
            python = "/usr/bin/python3"
        quiet = ["--quiet", "--disable-pip-version-check"]
        _call(python, "-m", "pip", "install", *quiet, "--upgrade", "--target", TOOLS / "uv", UV_PIN)

    _once(TOOLS / "uv" / "stamp", UV_PIN, f"installing {UV_PIN} in .tools", install_uv)
    # An environment holds its own path, so it does not survive a move of the checkout.
    home = VENV / "stamps" / "home"
    if not PYTHON.exists() or (home.exists() and home.read_text() != str(ROOT)):
        _say(f"creating .venv (uv fetches a Python {PYTHON_RANGE} if this machine has none)")
        _call(UV, "venv", "--quiet", "--clear", "--no-project", "--python", PYTHON_RANGE, VENV)
    if not home.exists():
        _write(home, str(ROOT))


def compiler() -> None:
    def install() -> None:
        if not _succeeds(os.environ.get("CXX", "c++").split()[0], "--version"):
            if sys.platform == "darwin":
                sys.exit("run: please install a C++ compiler: xcode-select --install")
            _apt("g++")
        query = "from sysconfig import *; print(get_python_version(), get_path('include'))"
        version, headers = _output(PYTHON, "-c", query).split(maxsplit=1)
        if not (Path(headers) / "Python.h").exists():
            _apt(f"python{version}-dev")

    _once(VENV / "stamps" / "compiler", "", "checking for a C++ compiler", install)


def packages() -> None:
    _packages(
        "build", "the pinned Python packages", "--group=build", "--extra=sweep", "-r", PYPROJECT
    )


def flash_packages() -> None:
    _packages("flash", "the flashing tools", "--extra=flash", "-r", PYPROJECT)


def bench_packages() -> None:
    _packages("bench", "the benchmarks' packages", "--group=bench")


def test_packages() -> None:
    _packages("test", "the linters and test packages", "--group=test")


def project() -> None:
    def install() -> None:
        options = ["--no-deps", "--no-build-isolation", "--reinstall"]
        _pip_install(*options, "--editable", ROOT)

    firmware = ROOT / "firmware"
    sources = [firmware / "core", firmware / "ports" / "native", firmware / "generate_codec.py"]
    state = state_of(PYPROJECT, PINS, ROOT / "CMakeLists.txt", ROOT / "models", *sources)
    # An editable install lists the package's modules.
    state += " ".join(sorted(map(str, (ROOT / "host").rglob("*.py"))))
    _once(VENV / "stamps" / "project", state, "building hfedsl's native extension", install)


def arm_gcc() -> None:
    _program(programs.ARM_GCC)


def platformio() -> None:
    """Settings for a `pio run` by hand."""
    # Written before PlatformIO first runs, since even `pio settings` would report home.
    state = TOOLS / "platformio" / "appstate.json"
    if not state.exists():
        never_days = 1_000_000
        settings = {"enable_telemetry": False, "check_platformio_interval": never_days}
        _write(state, json.dumps({"settings": settings}))


def monocypher() -> None:
    _download("monocypher")


def renode() -> None:
    _download("renode")


def nats_server() -> None:
    _program("nats-server")


def browser() -> None:
    _program("chromium")


def pfl() -> None:
    folder, pins = PFL_PYTHON.parents[1], Path("requirements", "pfl.txt")

    def install() -> None:
        options = ["--quiet", "--clear", "--no-project", "--python", PFL_PYTHON_RANGE]
        _call(UV, "venv", *options, folder)
        _call(UV, "pip", "install", "--quiet", "--python", PFL_PYTHON, "--requirements", pins)

    if not PFL_PYTHON.exists():
        (folder / "stamp").unlink(missing_ok=True)
    message = "installing pfl-research and its own TensorFlow in .tools (2 GB)"
    _once(folder / "stamp", state_of(ROOT / pins), message, install)


def _program(name: str) -> None:
    if not programs.find(name):
        _apt(*programs.DEBIAN_PACKAGES[name])


def _download(name: str) -> None:
    """Now, what the package would fetch on first use."""
    _call(PYTHON, "-m", "hfedsl.toolchain.downloads", name)


def _packages(name: str, title: str, *selection: str | Path) -> None:
    _once(
        VENV / "stamps" / name,
        state_of(PYPROJECT, PINS),
        f"installing {title} in .venv",
        lambda: _pip_install("--constraints", PINS.relative_to(ROOT), *selection),
    )


def _once(stamp: Path, state: str, message: str, action: Callable[[], None]) -> None:
    def act() -> None:
        _say(message)
        action()

    once(stamp, state, act)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _say(message: str) -> None:
    print(f"run: {message}", file=sys.stderr)


def _apt(*names: str) -> None:
    _call(ROOT / "tools" / "setup_apt", *names)


def _pip_install(*arguments: str | Path) -> None:
    _call(UV, "pip", "install", "--quiet", "--python", PYTHON, *arguments)


def _call(*command: str | Path) -> None:
    # Standard output belongs to the user's command.
    words = [str(word) for word in command]
    subprocess.run(words, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def _succeeds(program: str, *arguments: str) -> bool:
    found = shutil.which(program)
    return bool(found and subprocess.run([found, *arguments], capture_output=True).returncode == 0)
