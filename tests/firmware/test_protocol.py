import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Rig

from hfedsl import HfedslError
from hfedsl.link.lockstep import run
from hfedsl.native import core

LONG_RUNS = st.lists(st.sampled_from([0, 1, 249, 250, 253, 254, 255, 508]), min_size=1, max_size=7)
PACKETS = st.binary(min_size=1, max_size=600) | LONG_RUNS.map(
    lambda runs: b"\0".join(b"\7" * run for run in runs)[: core.MAX_DATA_BYTES] + b"\1"
)


def reference_frame(packet):
    blocks = []
    for run_ in (packet + zlib.crc32(packet).to_bytes(4, "little")).split(b"\0"):
        blocks += [run_[start : start + 254] for start in range(0, len(run_) + 1, 254)]
    frame = b"\0" + b"".join(bytes([len(block) + 1]) + block for block in blocks)
    return frame.ljust(core.frame_bytes(len(packet)) - 1, b"\0") + b"\0"


@settings(derandomize=True, deadline=None)
@given(PACKETS, st.binary(max_size=300), st.integers(1, 300))
def test_frames_are_cobs_with_crc32_and_are_found_after_any_junk(packet, junk, piece):
    assert core.frame(packet) == reference_frame(packet)
    assert len(core.frame(packet)) == len(packet) + 7 + (len(packet) + 4) // 254
    stream, reader = junk + core.frame(packet), core.FrameReader()
    found = [p for at in range(0, len(stream), piece) for p in reader.feed(stream[at : at + piece])]
    assert found == [packet]


def test_a_damaged_or_endless_frame_costs_only_itself():
    frame, reader = core.frame(bytes(range(40))), core.FrameReader()
    for at in range(1, len(frame) - 1):
        assert reader.feed(frame[:at] + frame[at + 1 :]) == []
        assert reader.feed(frame[:at] + bytes([frame[at] ^ 4]) + frame[at + 1 :]) == []
    assert reader.feed(b"\1" * 100_000 + frame) == [bytes(range(40))]


def test_a_packet_of_another_version_gets_only_our_version():
    answer = Rig().transport.board.feed(core.frame(b"\x63ping and more"))
    assert core.FrameReader().feed(answer) == [bytes([core.PROTOCOL_VERSION]) + b"ping"]


def test_steps_out_of_order_are_refused():
    rig = Rig(settings={"privacy.masks": "off"})
    for step in (rig.wearable.forward(), rig.wearable.begin(1), rig.wearable.finish(1, 1, 1, 4)):
        with pytest.raises(HfedslError, match="out of order"):
            run(step)
