import os
import select
import subprocess
import sys
import time
import zlib
from contextlib import closing

import pytest

from hfedsl.errors import HfedslError
from hfedsl.link.renode import RenodeTransport

ENTROPY = bytes(range(256))


def frame(sequence: bytes) -> bytes:
    """A packet of an unknown version, which any firmware answers with the same sequence number."""
    packet = b"\xff" + sequence
    pieces = (packet + zlib.crc32(packet).to_bytes(4, "little")).split(b"\0")
    return b"\0" + b"".join(bytes([len(piece) + 1]) + piece for piece in pieces) + b"\0"


def read_until(transport, wanted: bytes) -> bytes:
    received = b""
    while wanted not in received:
        more = transport.read(30)
        assert more, "the firmware is silent"
        received += more
    return received


@pytest.fixture(scope="module")
def board():
    with closing(RenodeTransport(b"", ENTROPY)) as transport:
        yield transport


def test_the_firmware_answers_also_after_a_long_sleep(board):
    for sequence in (b"ping", b"pong"):
        board.write(frame(sequence))
        read_until(board, sequence)
        time.sleep(0.5)


def test_a_burst_many_times_the_receive_ring_loses_nothing(board):
    sequences = [b"%04d" % number for number in range(200)]
    board.write(b"".join(b"\x55" * 997 + frame(sequence) for sequence in sequences))
    received = read_until(board, sequences[-1])
    assert [sequence for sequence in sequences if sequence not in received] == []


def test_running_out_of_entropy_stops_that_board_and_no_other(board):
    with (
        pytest.raises(HfedslError, match="used up its 3 bytes of entropy"),
        closing(RenodeTransport(b"", b"abc")) as starved,
    ):
        starved.read(30)
    board.write(frame(b"here"))
    read_until(board, b"here")


@pytest.mark.skipif(not hasattr(os, "pidfd_open"), reason="watches Renode through a Linux pidfd")
@pytest.mark.parametrize("ending", ["close", "kill"])
def test_renode_ends_with_its_owner(ending, tmp_path):
    program = (
        "from hfedsl.link.renode import RenodeTransport\n"
        "board = RenodeTransport(b'', bytes(256))\n"
        "print(board._process.pid, flush=True)\n"
        "input(); board.close(); board.close(); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as owner:
        ended = os.pidfd_open(int(owner.stdout.readline()))
        if ending == "close":
            owner.stdin.write(b"\n")
        else:
            owner.kill()
        ready, _, _ = select.select([ended], [], [], 20)
        os.close(ended)
        owner.kill()
    assert ready
