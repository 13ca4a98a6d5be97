"""The broker's configuration, and a nats-server of the study's own."""

import asyncio
import json
import signal
import socket
import subprocess
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from nacl.signing import SigningKey

from hfedsl.errors import HfedslError
from hfedsl.folders import write_atomically
from hfedsl.service.connection import HANDSHAKE_S, log
from hfedsl.service.coordinator import tokens
from hfedsl.toolchain.programs import require

MAX_MESSAGE_BYTES = 32 << 20
PORT_PATIENCE_S = 3  # a killed coordinator's server needs a moment to follow it
CHECK_EVERY_S = 0.2


def new_certificate() -> tuple[str, str]:
    """With its key, in PEM. It is pinned, so it has no dates for a wrong clock to trip over."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "hfedsl broker")])
    dates = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), *dates
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(), private.decode()


def write_configuration(
    folder: Path,
    operator: SigningKey,
    account: bytes,
    locked_out: Iterable[bytes],
    certificate: tuple[str, str],
    message_bytes: int,
) -> None:
    """For a server that runs in `folder`. Nothing in it can sign for the study or a gateway."""
    folder.mkdir(mode=0o700, exist_ok=True)
    for name, text in zip(("certificate.pem", "key.pem"), certificate, strict=True):
        write_atomically(folder / name, text.encode(), private=True)
    account_token = tokens.account_token(operator, account, locked_out)
    settings = {
        "operator": tokens.operator_token(operator),
        "resolver": "MEMORY",
        "resolver_preload": {tokens.nkey(tokens.ACCOUNT, account): account_token},
        "tls": {"cert_file": "certificate.pem", "key_file": "key.pem", "timeout": HANDSHAKE_S},
        "authorization": {"timeout": HANDSHAKE_S},
        "max_payload": message_bytes,
        "write_deadline": f"{HANDSHAKE_S}s",
    }
    lines = (f"{name}: {json.dumps(value, indent=2)}\n" for name, value in settings.items())
    write_atomically(folder / "study.conf", "".join(lines).encode(), private=True)


def free_port(host: str, port: int) -> int:
    """That port, or any if it is 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    give_up = time.monotonic() + PORT_PATIENCE_S
    while True:
        try:
            with socket.create_server((host, port), family=family) as listener:
                return int(listener.getsockname()[1])
        except OSError as error:
            if time.monotonic() > give_up:
                raise HfedslError(
                    f"the broker cannot listen on {host}:{port} ({error.strerror}); "
                    "choose another --listen"
                ) from error
            time.sleep(CHECK_EVERY_S)


async def keep_running(folder: Path, host: str, port: int) -> None:
    """Until cancelled: starts the server again if it is killed, and has it reread its files."""
    command = [require("nats-server"), "--config", "study.conf", "--pid", "server.pid"]
    command += ["--addr", host, "--port", str(port)]
    while True:
        with (folder / "server.log").open("wb") as output:
            server = subprocess.Popen(command, cwd=folder, stderr=output, start_new_session=True)
        # The pipe closes however this process ends, and so the server never outlives it.
        watcher = subprocess.Popen(
            ["sh", "-c", 'read _; kill -KILL "$0"', str(server.pid)],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            await _watch(server, folder)
        finally:
            for process in (watcher, server):
                process.kill()
                process.communicate()
        if server.returncode > 0:
            last_line = (folder / "server.log").read_text(errors="replace").splitlines()[-1:]
            raise HfedslError(f"nats-server stopped: {''.join(last_line)}")
        log.warning("the broker stopped; starting it again")


async def _watch(server: subprocess.Popen[bytes], folder: Path) -> None:
    read = (folder / "study.conf").read_bytes()
    while server.poll() is None:
        await asyncio.sleep(CHECK_EVERY_S)
        written = (folder / "study.conf").read_bytes()
        # Before it is ready, the signal would end it.
        if written != read and b"Server is ready" in (folder / "server.log").read_bytes():
            read = written
            server.send_signal(signal.SIGHUP)
