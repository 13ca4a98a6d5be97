"""The encrypted link, between the gateway's channel and the wearable's core."""

import random

import cbor2
import numpy as np
import pytest
from lines import Line
from noise.connection import NoiseConnection
from support import Rig, random_windows

from hfedsl import HfedslError
from hfedsl.link.key_ring import KeyRing
from hfedsl.link.lockstep import run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.secure_line import NoKeyError, RestartedError
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Request, Wearable
from hfedsl.native import core

VERSION = bytes([core.PROTOCOL_VERSION])


def packets_in(data):
    return core.FrameReader().feed(data)


def answer_to(line, packet):
    (answer,) = packets_in(line.board.feed(core.frame(packet)))
    return answer


def deposit_one(wearable):
    run(wearable.deposit(np.zeros(1, np.uint8), random_windows(1, 40)))


def one_round(transport):
    rig = Rig(settings={"privacy.masks": "off"}, transport=transport)
    rig.begin()
    labels, cuts = run(rig.wearable.forward())
    gradients = random_windows(len(labels), rig.table.output.size)
    run(rig.wearable.backward(np.full(len(labels), 0.01, np.float32), gradients))
    update = run(rig.wearable.finish(1, 1, 1, 2 * rig.table.parameter_count))
    return rig, [rig.weights, rig.stored()[1].tobytes(), cuts.tobytes(), update]


def test_an_independent_noise_implementation_talks_to_the_wearable():
    line = Line()
    challenge = answer_to(line, VERSION + bytes(20))[6:]
    noise = NoiseConnection.from_name(b"Noise_NNpsk0_25519_ChaChaPoly_BLAKE2b")
    noise.set_as_initiator()
    noise.set_psks(line.link_key)
    noise.set_prologue(VERSION + challenge)
    noise.start_handshake()
    welcome = answer_to(line, VERSION + b"\4" + noise.write_message())
    assert noise.read_message(welcome[2:]) == bytes(9)
    ciphers = noise.noise_protocol
    for number in range(3):
        header, hello = VERSION + bytes([number % 2]), cbor2.dumps([int(Request.HELLO)])
        reply = answer_to(
            line, header + ciphers.cipher_state_encrypt.encrypt_with_ad(header, hello)
        )
        status = cbor2.loads(ciphers.cipher_state_decrypt.decrypt_with_ad(reply[:2], reply[2:]))
        assert status[:2] == [2, True]


def test_a_capture_of_a_round_holds_no_plaintext():
    line = Line()
    _, secrets = one_round(line)
    capture = b"".join(packets_in(b"".join(line.sent + line.received)))
    assert len(capture) > sum(map(len, secrets))
    pieces = {capture[at : at + 8] for at in range(len(capture))}
    for secret in (*secrets, line.link_key):
        assert not any(secret[at : at + 8] in pieces for at in range(len(secret) - 7))


def test_a_dry_run_without_the_cipher_gives_the_same_results_and_counts():
    outcomes, record = [], provisioning_record(bench=True)
    for transport in (line := Line(record, bytes(128)), VirtualTransport(record, bytes(128))):
        rig, results = one_round(transport)
        transport.board.reset()
        status, link = run(rig.wearable.status()), rig.wearable.channel
        counts = (link.bytes_sent, link.bytes_received, link.exchanges, link.packets, link.restarts)
        outcomes.append((results, status, counts))
    assert outcomes[0] == outcomes[1]
    assert counts[:2] == (len(b"".join(line.sent)), len(b"".join(line.received)))
    assert link.restarts == 1


def test_an_ordinary_wearable_answers_nothing_outside_the_cipher():
    transport = VirtualTransport(provisioning_record(bench=False), bytes(64))
    assert core.exchange([transport.board], [[cbor2.dumps([int(Request.HELLO)])]], 1) == [[b""]]
    assert not run(Wearable(transport).status()).bench


def test_a_stranger_commands_nothing_and_leaves_the_session_alone():
    line, chance = Line(), random.Random(0)
    for wearable in (Wearable(line), gateway := Wearable(line)):
        deposit_one(wearable)
        deposit_one(wearable)
    recorded = packets_in(b"".join(line.sent + line.received))
    plain = [VERSION + bytes([kind]) + cbor2.dumps([1]) + bytes(16) for kind in range(8)]
    changed = [bytes(b ^ (chance.random() < 0.05) for b in p[:-1]) + b"\0" for p in recorded * 20]
    for packet in recorded * 2 + plain + changed:
        line.board.feed(core.frame(packet))
        assert not line.board.proved
    stranger = Line()
    stranger.inner = line.inner
    with pytest.raises(NoKeyError, match="its key is not the one given"):
        run(Wearable(stranger).status())
    exchanges = gateway.channel.exchanges
    assert run(gateway.status()).labelled == 4
    assert line.board.proved
    assert gateway.channel.exchanges == exchanges + 1


def test_a_recording_is_useless_after_a_restart():
    line = Line()
    deposit_one(Wearable(line))
    line.board.reset()
    for frame in list(line.sent):
        line.board.feed(frame)
        assert not line.board.proved
    assert run(Wearable(line).status()).labelled == 1


def test_replays_between_all_its_packets_do_not_keep_the_gateway_out():
    line = Line()
    deposit_one(Wearable(line))

    def replay_everything(data):
        for frame in line.sent[:-1]:
            line.board.feed(frame)
        return data

    line.before_write = replay_everything
    gateway = Wearable(line)
    deposit_one(gateway)
    assert gateway.channel.exchanges == 3
    assert run(gateway.status()).labelled == 2


@pytest.mark.parametrize("fault", ["lost", "altered", "older", "reflected", "bounced"])
def test_a_request_whose_reply_is_spoiled_is_done_once(fault):
    line = Line()
    wearable = Wearable(line)
    deposit_one(wearable)
    deposit_one(wearable)
    spoilers = {
        "lost": lambda _: b"",
        "altered": lambda data: core.frame(packets_in(data)[0] + b"\1"),
        "older": lambda _: b"".join(line.received[:-1]),
        "reflected": lambda _: line.sent[-1],
        "bounced": lambda _: core.frame(
            VERSION + b"\6" + packets_in(line.sent[-1])[0][-4:] + bytes(8)
        ),
    }
    line.spoil_next_reply(spoilers[fault])
    deposit_one(wearable)
    assert line.sent.count(line.sent[-1]) == 2
    assert run(wearable.status()).labelled == 3


def test_after_a_restart_only_what_is_harmless_twice_is_sent_again():
    line = Line()
    wearable = Wearable(line)
    deposit_one(wearable)
    line.board.reset()
    deposit_one(wearable)  # which the wearable never opened
    line.spoil_next_reply(lambda _: line.board.reset() or b"")
    with pytest.raises(RestartedError, match="restarted during a request"):
        deposit_one(wearable)
    assert run(wearable.status()).labelled == 3
    line.spoil_next_reply(lambda _: line.board.reset() or b"")
    assert run(wearable.status()).labelled == 3
    assert wearable.channel.restarts == 3


def test_a_request_is_not_repeated_after_another_gateway_came_between():
    line = Line()
    wearable = Wearable(line)
    deposit_one(wearable)
    line.spoil_next_reply(lambda _: deposit_one(Wearable(line)) or b"")
    with pytest.raises(RestartedError, match="taken over by another gateway"):
        deposit_one(wearable)
    assert run(wearable.status()).labelled == 3


def test_a_board_without_keys_takes_no_key_at_all():
    with pytest.raises(NoKeyError):
        run(Wearable(Line(b"\xff" * 256)).status())


def test_the_key_ring_opens_a_board_and_holds_none_of_its_other_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("HFEDSL_KEYS", str(tmp_path / "keys"))
    line, ring = Line(), KeyRing()
    line.link_key = None
    for name in ("a", "z"):
        with pytest.raises(NoKeyError, match="keys: `hfedsl flash`"):
            run(Wearable(line).status())
        ring.add(name, provisioning_record(bench=True))
    ring.add("ours", line.record)
    wearable = Wearable(line)
    assert run(wearable.status()).bench
    assert wearable.channel.key_name == "ours"
    path = ring.folder / "ours.key"
    assert (ring.folder.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    assert path.read_bytes() == b"HFSK\1\0" + line.record[88:120]


def test_the_key_ring_refuses_bad_names_and_files(tmp_path):
    ring, record = KeyRing(tmp_path), provisioning_record(bench=True)
    with pytest.raises(HfedslError, match="a board's name"):
        ring.add("../outside", record)
    ring.add("board", record)
    (tmp_path / "board.key").chmod(0o644)
    with pytest.raises(HfedslError, match="open to other users"):
        ring.link_key("board")
    (tmp_path / "board.key").write_bytes(b"HFSK")
    with pytest.raises(HfedslError, match="not a key file"):
        ring.link_key("board")
