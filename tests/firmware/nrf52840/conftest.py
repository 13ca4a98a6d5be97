"""One Renode serves all of these tests. Each gets a board with blank flash."""

import os
from contextlib import closing

import pytest
from s140_stand_in import CallServer

from hfedsl.link.emulator import Emulator, flash_holding
from hfedsl.link.firmware_image import firmware_image
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.renode import RenodeTransport
from hfedsl.study.wearables.bench import seeded_entropy

STACK_BYTES = 12 * 1024
SOFTDEVICE_STACK_BYTES = 1536 + 104  # S140's own calls, and the frame of its interrupt


class EmulatedBoard:
    def __init__(self, transport, record, calls):
        self.transport, self.emulator = transport, transport.emulator
        self.record, self.calls = record, calls
        self.entropy = seeded_entropy(0, 0)

    def boot(self, environment="nrf52840_dk"):
        image = firmware_image(environment)
        self.stack_end = int.from_bytes(image.code[:4], "little")
        self.emulator.pass_time(0)
        self.emulator.restart(flash_holding(image, self.record), self.entropy)

    def unused_stack_bytes(self):
        """The emulator fills the RAM with 0xA5 at each start."""
        stack = self.emulator.read(self.stack_end - STACK_BYTES, STACK_BYTES)
        return STACK_BYTES - len(stack.lstrip(b"\xa5"))


@pytest.fixture(scope="package")
def renode():
    record = provisioning_record(bench=True)
    (commands, to_renode), (from_renode, answers) = os.pipe(), os.pipe()
    with closing(RenodeTransport(record, bytes(256), shared=(commands, answers))) as transport:
        transport.emulator.ask("radio", commands, answers)
        os.close(commands)
        os.close(answers)
        yield EmulatedBoard(transport, record, CallServer(Emulator(to_renode, from_renode)))


@pytest.fixture
def board(renode):
    renode.emulator.unplug_sensors()
    renode.calls.faults.clear()
    yield renode
    assert renode.calls.faults == []
    assert renode.unused_stack_bytes() >= SOFTDEVICE_STACK_BYTES
