"""`hfedsl ARGS` beside the tests' mocked XIAO, in its bootloader, with a made-up firmware image.

No real port, drive, radio or key ring is within its reach.
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from hfedsl.cli.main import main
from hfedsl.link.firmware_image import FirmwareImage

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    mocks = import_module("desk")
    with tempfile.TemporaryDirectory() as scratch:
        desk, image = mocks.Desk(Path(scratch)), Path(scratch, "firmware.bin")
        desk.plug("xiao").double_tap()
        image.write_bytes(mocks.image_bytes("xiao_nrf52840", desk.build_id))
        os.environ |= {"PATH": f"{scratch}/bin", "HFEDSL_KEYS": f"{scratch}/keys"}
        for name, stand_in in {
            "hfedsl.board.contents.firmware_image": lambda _: FirmwareImage.read(image),
            "hfedsl.board.programmers.uf2.ROOT": Path(scratch),
            "hfedsl.link.ble.scan": desk.scan,
            "hfedsl.link.ble.BleTransport": desk.connect,
            "serial.tools.list_ports.comports": desk.comports,
        }.items():
            patch(name, stand_in).start()
        main()
