"""What a study's own broker and coordinator turn away."""

import asyncio
import base64
import ssl
import subprocess
from collections import Counter

import nats
import pytest
from deployment import PATIENCE_S, free_port, wait_for, wearers
from nacl.signing import SigningKey

import hfedsl
from hfedsl.service import wire
from hfedsl.service.connection import Connection
from hfedsl.service.coordinator.study import Study
from hfedsl.service.coordinator.switchboard import Switchboard
from hfedsl.service.credential import Credential
from hfedsl.service.gateway.training import Trainee
from hfedsl.service.gateway.uplink import Uplink
from hfedsl.toolchain.programs import require


def address_in(credential):
    return wire.address_of(bytes(SigningKey(credential.access.signing_seed).verify_key))


async def connect(access, errors, **changes):
    async def note(error):
        errors.append(str(error))

    tls = ssl.create_default_context(cadata=access.certificate)
    tls.check_hostname = False
    key = SigningKey(access.signing_seed)
    options = {
        "tls": tls,
        "user_jwt_cb": access.token.encode,
        "signature_cb": lambda nonce: base64.b64encode(key.sign(nonce.encode()).signature),
        "error_cb": note,
        "allow_reconnect": False,
        "connect_timeout": PATIENCE_S,
    }
    return await nats.connect(access.urls[0], **(options | changes))


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.02)


def test_the_broker_keeps_each_gateway_to_its_own_subjects(deployment):
    deployment.coordinator(6)
    ana, ben, lost = map(Credential.read, deployment.enroll(["ana", "ben", "lost"]))
    log = deployment.study / "broker" / "server.log"
    wait_for(lambda: log.exists() and "Server is ready" in log.read_text())

    async def check():
        client = await connect(ana.access, errors := [])
        for subject in (wire.downward(address_in(ben)), wire.upward("*"), ">"):
            await client.subscribe(subject)
        for subject in (wire.upward(address_in(ben)), wire.downward(address_in(ben))):
            await client.publish(subject, b"")
        await until(lambda: len(errors) == 5)
        assert all("permissions violation" in error for error in errors)
        await client.close()

        borrowed = ana.access.model_copy(update={"token": ben.access.token})
        for access, changes in [(borrowed, {}), (ana.access, {"signature_cb": None})]:
            with pytest.raises(nats.errors.Error, match="Authorization Violation"):
                await connect(access, [], **changes)

        client = await connect(lost.access, [])
        hfedsl.withdraw(deployment.study, ["lost"], lost=True)
        await until(lambda: client.is_closed)
        with pytest.raises(nats.errors.Error, match="Authorization Violation"):
            await connect(lost.access, [])

    asyncio.run(check())


def test_nothing_is_sent_to_a_broker_without_the_studys_certificate(deployment, tmp_path):
    deployment.coordinator(6).stop()
    access, port = Study(deployment.study).coordinator_access(), free_port()
    access.urls = [f"nats://127.0.0.1:{port}"]
    plain = [require("nats-server"), "--addr", "127.0.0.1", "--port", str(port)]

    async def check():
        connection = Connection(access, "any", None, None)
        task = asyncio.create_task(connection.keep_up())
        await until(lambda: "TLS certificate" in connection.problem)
        assert not connection.is_up
        task.cancel()

    with subprocess.Popen(plain, stderr=subprocess.DEVNULL) as server:
        try:
            asyncio.run(check())
        finally:
            server.kill()


def test_bad_and_repeated_messages_are_refused_and_change_no_bit_of_the_model(
    deployment, dry_run, monkeypatch
):
    """They are handed to the coordinator directly, as a broker without permissions would."""
    receive, send, sent = Switchboard._receive, Uplink.send, Counter()
    # The connection keeps the method that it was first given.
    monkeypatch.setattr(Switchboard, "_receive", lambda *given: with_bad_ones(*given))
    coordinator = deployment.coordinator(6)
    credentials = deployment.enroll(wearers())
    revoked = Credential.read(deployment.enroll(["revoked"])[0])
    hfedsl.withdraw(deployment.study, ["revoked"])
    first = Credential.read(credentials[0])
    key, stranger = SigningKey(first.access.signing_seed), SigningKey(b"s" * 32)
    own = wire.upward(address_in(first))

    def sealed(signer, subject, body):
        return signer.sign(wire.signed_part(first.study_key, subject, body)).signature + body

    async def with_bad_ones(self, subject, data):
        body = data[wire.SIGNATURE_BYTES :]
        if subject != own or b"masked" not in body[:40]:
            return await receive(self, subject, data)
        unknown, gone = wire.upward("0" * 32), wire.upward(address_in(revoked))
        bad = {
            "forged": (own, sealed(stranger, own, body)),
            "unknown": (unknown, sealed(stranger, unknown, body)),
            "revoked": (gone, sealed(SigningKey(revoked.access.signing_seed), gone, body)),
            "oversized": (own, sealed(key, own, body + bytes(wire.OVERHEAD_BYTES))),
            "malformed": (own, sealed(key, own, body[:-1])),
        }
        for message in [*bad.values(), (own, data), (own, data)]:
            await receive(self, *message)
        sent.update([*bad, "replayed"])
        return None

    async def wrong_size_first_and_then_twice(self, answer):
        if isinstance(answer, wire.Masked | wire.Revealed):
            await send(self, answer.model_copy(update={"blocks": [b"1234", b"5678"]}))
            await send(self, answer)
        await send(self, answer)

    monkeypatch.setattr(Uplink, "send", wrong_size_first_and_then_twice)
    deployment.gateway(credentials)
    summary = coordinator.result(PATIENCE_S)
    assert (summary["model_sha256"], summary["updates"]) == (dry_run["model_sha256"], 36)
    refused = sum((Counter(line["refused"]) for line in deployment.lines()), Counter())
    assert refused.keys() == sent.keys() and len(sent) == 6
    assert refused["malformed"] >= 2 * 36


def test_a_gateway_obeys_no_forged_or_replayed_order(deployment, dry_run, monkeypatch):
    receive, train, history, orders = Uplink._receive, Trainee.train, {}, []

    async def with_old_and_forged_ones(self, subject, data):
        forged = wire.seal(
            wire.Withdrawn(confirmed=True),
            wire.Stamp(9, 9),
            SigningKey(b"s" * 32),
            study_key,
            subject,
        )
        for message in [forged, data, *history.setdefault(subject, [])]:
            await receive(self, subject, message)
        history[subject].append(data)

    monkeypatch.setattr(Uplink, "_receive", with_old_and_forged_ones)
    monkeypatch.setattr(
        Trainee, "train", lambda self, order: orders.append((self, order)) or train(self, order)
    )
    coordinator = deployment.coordinator(6)
    credentials = deployment.enroll(wearers())
    study_key = Credential.read(credentials[0]).study_key
    gateway = deployment.gateway(credentials)
    assert coordinator.result(PATIENCE_S)["model_sha256"] == dry_run["model_sha256"]
    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}
    rounds = [order.round for trainee, order in orders if trainee is orders[0][0]]
    assert rounds == sorted(rounds)
