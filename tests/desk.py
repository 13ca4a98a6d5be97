"""Boards on a desk: a file for each one's flash, and a virtual wearable behind a pty."""

import os
import random
import select
import shlex
import struct
import sys
import threading
import tty
from contextlib import closing

import flashing_tools
import numpy as np

from hfedsl import HfedslError
from hfedsl.link.addresses import open_transport
from hfedsl.link.ble import Sighting
from hfedsl.link.lockstep import run
from hfedsl.link.serial_port import SerialTransport
from hfedsl.link.wearable import Wearable
from hfedsl.native import core

RECORD_AT, STORE_AT = 0x4C000, 0x80000  # the latter lies within every image's store
STORE_MARK = b"the store is whole"
UF2_MAGIC = (0x0A324655, 0x9E5D5157, 0x0AB16F30)
ENVIRONMENTS = {
    "nrf52840_dk": 0,
    "nrf52840_dk_s140": 0x27000,
    "feather_nrf52840": 0x26000,
    "xiao_nrf52840": 0x27000,
}
# USB vendor, product, serial number, and the Board-ID on its drive.
MODELS = {
    "dk": (0x1366, 0x1061, "00105027539{}", None),
    "feather": (0x239A, 0x0029, "0F1E2D3C4B5A697{}", "nRF52840-Feather-revD"),
    "xiao": (0x2886, 0x0045, "A1B2C3D4E5F6071{}", "Seeed_XIAO_nRF52840_Sense"),
}


def image_bytes(environment, build_id, record_at=RECORD_AT):
    """A firmware.bin with a true header, and noise for code."""
    size, board = 5001, environment.removesuffix("_s140").encode()
    places = (ENVIRONMENTS[environment], size, record_at, record_at + 0x1000, 0xA0000)
    header = struct.pack("<256x4s6I16x8s12x32s", b"HFSI", 1, *places, build_id, board)
    return header + random.Random(build_id).randbytes(size - len(header))


class Board(flashing_tools.Chip):
    def __init__(self, desk, model, number):
        self.vid, self.pid, serial_number, self.board_id = MODELS[model]
        self.serial_number = serial_number.format(number)
        super().__init__(desk / self.serial_number.lstrip("0"))
        self.folder.mkdir()
        self.drive = desk / "media" / "me" / f"BOOT{self.serial_number}"
        self.device, self.location = str(self.folder / "port"), f"1-{number}:1.0"
        self.wearable, self.running, self.in_bootloader = None, False, False
        self.heard, self.sensors, self.signal = b"", [], b""
        self.fail("")
        self.erase_all()
        if self.board_id:
            self.put_softdevice("6.1.1" if model == "feather" else "7.3.0")
        self._line, self._port = os.openpty()
        tty.setraw(self._port)
        (self.folder / "port").symlink_to(os.ttyname(self._port))
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def fail(self, fault):
        (self.folder / "fault").write_text(fault)

    def put_softdevice(self, version):
        """Only the few numbers by which one is known."""
        end, firmware_id = {"6.1.1": (0x26000, 0xB6), "7.3.0": (0x27000, 0x123)}[version]
        self.poke(0x3004, struct.pack("<IIH", 0x51B1E5DB, end, firmware_id))

    def double_tap(self, shown=range(0x1000, 0x50000, 256)):
        """Into the bootloader. With nothing shown, nobody mounts its drive."""
        if not self.board_id:
            return
        self.running, self.in_bootloader = False, True
        if shown:
            self.drive.mkdir(parents=True, exist_ok=True)
            info = f"UF2 Bootloader 0.6.1\r\nBoard-ID: {self.board_id}\r\n"
            (self.drive / "INFO_UF2.TXT").write_text(info)
            flash, (*start, end) = self.file.read_bytes(), UF2_MAGIC
            with (self.drive / "CURRENT.UF2").open("wb") as dump:
                for n, at in enumerate(shown):
                    head = (*start, 0x2000, at, 256, n, len(shown), 0xADA52840)
                    dump.write(struct.pack("<8I476sI", *head, flash[at : at + 256], end))

    def settle(self):
        """Takes in what was copied to its drive, and starts anew after a reset."""
        for path in self.drive.glob("*.UF2"):
            if path.name != "CURRENT.UF2":
                self._take_uf2(list(struct.iter_unpack("<8I476sI", path.read_bytes())))
                path.unlink()
        if (self.folder / "reset").exists():
            (self.folder / "reset").unlink()
            self._boot()

    def _take_uf2(self, blocks):
        for number, (*start, flags, at, size, n, count, family, _, end) in enumerate(blocks):
            assert (*start, end, flags, size, family) == (*UF2_MAGIC, 0x2000, 256, 0xADA52840)
            assert (at, n, count) == (blocks[0][3] + 256 * number, number, len(blocks))
            assert at < 0xAD000
        if self.program(blocks[0][3], b"".join(block[8][:256] for block in blocks)):
            self.reset()

    def _boot(self):
        for path in self.drive.glob("*"):
            path.unlink()
        has_softdevice = self.read(0x3004, 4) == struct.pack("<I", 0x51B1E5DB)
        address = self.softdevice()[0] if has_softdevice else 0
        magic, linked_at, record_at, build_id = struct.unpack(
            "<4s4xI4xI24x8s", self.read(address + 256, 52)
        )
        self.running, self.in_bootloader = (magic, linked_at) == (b"HFSI", address), False
        if self.running:
            record = self.read(record_at, 4096)
            if self.read(STORE_AT, len(STORE_MARK)) == STORE_MARK:
                self.wearable.provision(record)
                self.wearable.reset()
            else:
                self.wearable = core.VirtualBoard(record, random.Random(0).randbytes(65536))
            self.wearable.sensors.build_id = build_id
            for source in self.sensors:
                self.wearable.sensors.attach(source, 250_000, 2048)
            self.poke(STORE_AT, STORE_MARK)

    def _serve(self):
        while self._plugged:
            if select.select([self._line], [], [], 0.02)[0]:
                self.heard += (data := os.read(self._line, 65536))
                if not self.board_id:
                    self.settle()
                if self.running:
                    if self.signal and self.wearable.sensors.running:
                        self.wearable.sensors.feed(self.signal)
                        self.wearable.work()
                    os.write(self._line, self.wearable.feed(data))

    def unplug(self):
        self._plugged = False
        self._thread.join()
        os.close(self._line)
        os.close(self._port)


class Desk:
    def __init__(self, folder):
        self.folder, self.boards = folder, []
        self.build_id, self.has_radio = b"build #1", True
        (folder / "bin").mkdir()
        for tool in ("nrfutil", "pyocd", "adafruit-nrfutil"):
            command = shlex.join([sys.executable, flashing_tools.__file__, str(folder), tool])
            (folder / "bin" / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / "bin" / tool).chmod(0o755)

    def plug(self, model):
        self.boards.append(board := Board(self.folder, model, len(self.boards)))
        return board

    def comports(self):
        return [board for board in self.boards if board.in_bootloader or not board.board_id]

    def advertising(self):
        if not self.has_radio:
            raise HfedslError("this computer has no Bluetooth adapter")
        radios = [board for board in self.boards if board.board_id]
        for board in radios:
            board.settle()
        return {f"hfedsl-{board.serial_number[-6:]}": board for board in radios if board.running}

    def scan(self, seconds=5):
        return [Sighting(name, "C0:00:00:00:00:01", -58) for name in self.advertising()]

    def connect(self, name):
        if name not in (boards := self.advertising()):
            raise HfedslError(f"ble:{name} was not found")
        transport = SerialTransport(boards[name].device)
        transport.name = f"ble:{name}"
        return transport


def labelled_windows(url, *, adding=0):
    """As a gateway would ask, with the key ring."""
    with closing(open_transport(url, b"", b"")) as transport:
        wearable = Wearable(transport)
        if adding:
            run(wearable.deposit(np.zeros(adding, np.uint8), np.ones((adding, 64), np.int8)))
        return run(wearable.status()).labelled
