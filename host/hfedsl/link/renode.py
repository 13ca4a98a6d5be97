"""A wearable in Renode: the real firmware, reached through a pty as a board is through its port."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hfedsl.errors import HfedslError
from hfedsl.link.emulator import Emulator, flash_holding
from hfedsl.link.firmware_image import firmware_image
from hfedsl.link.provisioning import link_key_of
from hfedsl.link.serial_port import SerialTransport
from hfedsl.toolchain import downloads
from hfedsl.toolchain.workspace import SOURCES

START_TIMEOUT_S = 180.0
_EMULATOR = SOURCES / "firmware" / "emulator"
_STARTED = "Starting emulation"
_FAILURE = re.compile(r"hfedsl: (.+)|(There was an error .+\s+.+)|(Fatal error:\s+.+)|(error CS.+)")
_DOTNET_SETTINGS = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_EnableDiagnostics": "0",  # which would listen on a socket
    "DOTNET_LTTNG": "0",
    "DOTNET_TieredPGO": "0",  # starts sooner
}


class RenodeTransport:
    """Boots a blank board that holds this provisioning record. Its RNG yields `entropy`, in order.

    Renode ends when the pty hangs up, so it does not outlive this process, however that ends.
    It inherits the file descriptors in `shared`.
    """

    name = "renode:"

    def __init__(self, provisioning: bytes, entropy: bytes, shared: Sequence[int] = ()) -> None:
        self.link_key: bytes | None = link_key_of(provisioning)
        files = {"flash": flash_holding(firmware_image(), provisioning), "entropy": entropy}
        program, variables = downloads.renode()
        environment = os.environ | _DOTNET_SETTINGS | variables
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hfedsl-renode-")))
            self._log = folder / "log"
            master, slave = os.openpty()
            stack.callback(os.close, slave)
            (commands, to_renode), (from_renode, answers) = os.pipe(), os.pipe()
            self.emulator = Emulator(to_renode, from_renode)
            stack.callback(self.emulator.close)
            descriptors = {"pty": master, "commands": commands, "answers": answers}
            with ExitStack() as renodes_own, self._log.open("w") as log:
                for descriptor in descriptors.values():
                    renodes_own.callback(os.close, descriptor)
                self._serial = SerialTransport(os.ttyname(slave), reconnect_s=0)
                stack.callback(self._serial.close)
                script = _write_script(folder, files, descriptors)
                self._process = subprocess.Popen(
                    [program, "--console", "--disable-gui", "--plain", script],
                    cwd=folder,
                    # Its settings and scratch files stay apart from the user's and each other's.
                    env=environment | {"XDG_CONFIG_HOME": str(folder), "TMPDIR": str(folder)},
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[*descriptors.values(), *shared],
                    start_new_session=True,  # Ctrl-C is for this process to handle.
                )
            stack.callback(self._stop)
            self._wait_until_started()
            with self._explaining():
                self.emulator.listen()
                self.emulator.settle()
            self._resources = stack.pop_all()

    def write(self, data: bytes) -> None:
        with self._explaining():
            self._serial.write(data)

    def read(self, timeout_s: float) -> bytes:
        with self._explaining():
            return self._serial.read(timeout_s)

    def close(self) -> None:
        self._resources.close()

    def _wait_until_started(self) -> None:
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while _STARTED not in self._log.read_text(errors="replace"):
            if reason := self._failure():
                raise HfedslError(f"{self.name} did not start: {reason}")
            if time.monotonic() > deadline_s:
                raise HfedslError(f"{self.name} did not start within {START_TIMEOUT_S:g} s")
            time.sleep(0.05)

    def _failure(self) -> str | None:
        status = self._process.poll()
        log = self._log.read_text(errors="replace")
        if found := _FAILURE.search(log):
            return " ".join(found[found.lastindex or 0].split())
        if status is not None:
            return f"Renode ended with status {status}"
        return None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except HfedslError as error:
            reason = self._failure() if self._log.exists() else "it was closed"
            raise HfedslError(f"{self.name} stopped: {reason or 'its line is dead'}") from error

    def _stop(self) -> None:
        if self._process.poll() is None:
            # The whole group, since some installations start Renode from a shell script.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()


def _write_script(folder: Path, files: dict[str, bytes], descriptors: dict[str, int]) -> str:
    """Renode runs in the folder and is given bare names, since it stumbles on spaces in paths."""
    shutil.copytree(_EMULATOR, folder, dirs_exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    # Renode compiles each file alone and slowly, so the models go in as one.
    models = "".join(path.read_text() for path in sorted(_EMULATOR.glob("*.cs")))
    (folder / "models.cs").write_text(models)
    lines = [f"${name} = @{name}" for name in files]
    lines += [f"${name} = {number}" for name, number in descriptors.items()]
    lines += ["include @models.cs", "include @wearable.resc"]
    (folder / "start.resc").write_text("\n".join(lines) + "\n")
    return "start.resc"
