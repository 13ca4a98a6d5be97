import pytest

from hfedsl.errors import HfedslError
from hfedsl.link.firmware_image import ENVIRONMENTS, FirmwareImage, firmware_image

S140_6_END, S140_7_END = 0x26000, 0x27000
OLDEST_UF2_LIMIT, BOOTLOADER = 0xAD000, 0xF4000


def test_each_image_lies_between_its_softdevice_and_the_bootloader():
    images = [firmware_image(environment) for environment in ENVIRONMENTS]
    assert [(image.board, image.address) for image in images] == [
        ("nrf52840_dk", 0),
        ("nrf52840_dk", S140_7_END),
        ("feather_nrf52840", S140_6_END),
        ("xiao_nrf52840", S140_7_END),
    ]
    assert len({image.build_id for image in images}) == len(images)
    assert len({(image.provisioning_address, image.store) for image in images}) == 1
    for image in images:
        end = image.address + len(image.provisioned(bytes(256)))
        assert end <= min(image.store.start, OLDEST_UF2_LIMIT)
        assert image.store.stop == BOOTLOADER


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda code: b"", "is not a firmware.bin"),
        (lambda code: b":00000001FF\n" * 100, "is not a firmware.bin"),
        (lambda code: code[:-4], "cut short"),
        (lambda code: code[:0x104] + b"\x02" + code[0x105:], "format version 2"),
    ],
)
def test_a_file_that_is_not_a_whole_image_is_refused(damage, message, tmp_path):
    path = tmp_path / "firmware.bin"
    with pytest.raises(HfedslError, match="No such file"):
        FirmwareImage.read(path)
    path.write_bytes(damage(firmware_image().code))
    with pytest.raises(HfedslError, match=message):
        FirmwareImage.read(path)


def test_an_unknown_board_is_named():
    with pytest.raises(HfedslError, match=r"xiao_nrf52840, not 'uno'"):
        firmware_image("uno")
