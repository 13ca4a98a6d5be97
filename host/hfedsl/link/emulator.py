"""What surrounds an emulated board: its power, its time, and whatever drives its sensors."""

import os
import struct
import threading
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfedsl.errors import HfedslError
from hfedsl.link.firmware_image import FLASH_BYTES, FirmwareImage

TICKS_PER_SECOND = 32768
_VECTORS_BYTES = 256
_SVC_VECTOR = 11
# Waits for an event if the call is sd_app_evt_wait, and returns:
# ldr r0, [sp, #24]; ldrb r0, [r0, #-2]; cmp r0, #0x41; bne 1f; wfe; 1: bx lr
_SVC_HANDLER = bytes.fromhex("0698 10f8020c 4128 00d1 20bf 7047")


class Counts(NamedTuple):
    ticks: int  # of the board's time
    starts: int
    flash_operations: int  # writes and erases
    erases: int


def flash_holding(image: FirmwareImage, provisioning: bytes) -> bytes:
    """A blank board's flash, with a hook for the stand-in where a SoftDevice would be."""
    below = bytearray()
    if image.address:
        below += image.code[:_VECTORS_BYTES] + _SVC_HANDLER
        struct.pack_into("<I", below, 4 * _SVC_VECTOR, _VECTORS_BYTES | 1)
    flash = below.ljust(image.address, b"\xff") + image.provisioned(provisioning)
    return bytes(flash.ljust(FLASH_BYTES, b"\xff"))


class Emulator:
    """The other end of firmware/emulator/Line.cs. The board's time stands still unless told."""

    def __init__(self, commands: int, answers: int) -> None:
        """Takes over the two file descriptors."""
        self._commands = os.fdopen(commands, "w")
        self._answers = os.fdopen(answers)
        self._lock = threading.Lock()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._commands.close()
        self._answers.close()

    def listen(self) -> str:
        """Renode's next line, which is empty only if Renode has ended."""
        return self._answers.readline()

    def tell(self, *words: object) -> None:
        print(*words, file=self._commands, flush=True)

    def ask(self, *words: object) -> str:
        with self._lock, suppress(BrokenPipeError):
            self.tell(*words)
            if answer := self.listen():
                return answer.strip()
        raise HfedslError("renode: stopped")

    def read(self, address: int, size: int) -> bytes:
        return bytes.fromhex(self.ask("read", address, size))

    def write(self, address: int, data: bytes) -> None:
        self.ask("write", address, data.hex())

    def settle(self) -> None:
        """Waits until the firmware sleeps with nothing left to do."""
        self.ask("settle")

    def counts(self) -> Counts:
        return Counts(*map(int, self.ask("counts").split()))

    def dump_flash(self) -> bytes:
        self.settle()
        return self.read(0, FLASH_BYTES)

    def restart(self, flash: bytes | None = None, entropy: bytes | None = None) -> None:
        """Cuts the power of the idle board, and returns when it is idle again."""
        self.settle()
        if entropy is not None:
            self.ask("entropy", entropy.hex())
        self.ask("restart", *([] if flash is None else [flash.hex()]))
        self.settle()

    def cut_power_at(self, operation: int) -> None:
        """Halfway through that flash write or erase, counting from 1, the board starts again."""
        self.ask("cut", operation)

    def pass_time(self, seconds: float) -> None:
        """Returns once the firmware has dealt with them."""
        self.ask("allow", round(seconds * TICKS_PER_SECOND), 1)
        self.settle()

    def halt_for(self, seconds: float) -> None:
        """They pass for the peripherals, and the CPU sees none of it until its next request."""
        self.ask("halt", round(seconds * TICKS_PER_SECOND))

    def let_work_take_time(self, most_seconds: float) -> None:
        """From now on computing and erasing take time, though waiting for the host does not."""
        self.ask("allow", round(most_seconds * TICKS_PER_SECOND), 0)

    def drive(self, analog_input: int, millivolts: ArrayLike, rate_hz: int = 1) -> None:
        """AIN0 to AIN7 follow these from now on, and keep the last. NaN is a lead that is off."""
        self.ask("drive", analog_input + 1, rate_hz, _floats(millivolts))

    def plug_in_imu(self, address: int = 0x6A) -> None:
        self.ask("imu", address)

    def move(self, frames: ArrayLike) -> None:
        """The IMU's next frames: acceleration in g, then rotation in degrees a second."""
        self.ask("move", _floats(frames))

    def unplug_sensors(self) -> None:
        self.ask("unplug")


def _floats(values: ArrayLike) -> str:
    return np.asarray(values, "<f4").tobytes().hex()
