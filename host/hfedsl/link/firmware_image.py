"""An image of the nRF52840 firmware."""

import struct
from dataclasses import dataclass
from pathlib import Path

from hfedsl.errors import HfedslError
from hfedsl.toolchain.building import built

ENVIRONMENTS = ("nrf52840_dk", "nrf52840_dk_s140", "feather_nrf52840", "xiao_nrf52840")
FLASH_BYTES = 0x100000
FORMAT_VERSION = 1
_HEADER = struct.Struct("<256x4s6I16x8s12x32s")  # after the vector table; see nrf52840.ld
HEADER_BYTES = _HEADER.size


@dataclass(frozen=True)
class FirmwareImage:
    """A firmware.bin, with what its header says."""

    code: bytes
    board: str  # nrf52840_dk, feather_nrf52840 or xiao_nrf52840
    build_id: bytes  # what the running firmware reports
    address: int  # of the code: 0, or the end of the S140 SoftDevice that it needs
    provisioning_address: int
    store: range  # of addresses

    @classmethod
    def read(cls, path: Path) -> "FirmwareImage":
        try:
            with path.open("rb") as file:
                code = file.read(FLASH_BYTES)
        except OSError as error:
            raise HfedslError(f"{path}: {error.strerror}") from error
        fields = _HEADER.unpack_from(code.ljust(_HEADER.size))
        magic, version, address, size, provisioning, store, store_size, build_id, name = fields
        if magic != b"HFSI":
            raise HfedslError(f"{path} is not a firmware.bin of hfedsl")
        if version != FORMAT_VERSION:
            raise HfedslError(f"{path} has format version {version}, not {FORMAT_VERSION}")
        if size != len(code) or not address + size <= provisioning < store < FLASH_BYTES:
            raise HfedslError(f"{path} is cut short or damaged")
        board = name.split(b"\0")[0].decode(errors="replace")
        return cls(code, board, build_id, address, provisioning, range(store, store + store_size))

    def same_map_as(self, head: bytes) -> bool | None:
        """Whether the firmware that starts so keeps its data where this does. None if not ours."""
        magic, _, _, _, *places, _, _ = _HEADER.unpack_from(head.ljust(HEADER_BYTES))
        ours = [self.provisioning_address, self.store.start, len(self.store)]
        return places == ours if magic == b"HFSI" else None

    def provisioned(self, record: bytes) -> bytes:
        """Flash from `address` on: the code, erased flash, and the provisioning record."""
        return self.code.ljust(self.provisioning_address - self.address, b"\xff") + record


def firmware_image(environment: str = "nrf52840_dk") -> FirmwareImage:
    """The image for one of ENVIRONMENTS, built first if need be."""
    if environment not in ENVIRONMENTS:
        raise HfedslError(f"a board is one of {', '.join(ENVIRONMENTS)}, not {environment!r}")
    with built(environment) as path:
        return FirmwareImage.read(path)
