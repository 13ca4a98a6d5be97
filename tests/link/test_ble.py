import queue
from contextlib import closing

import bleak
import pytest
from bleak.exc import BleakBluetoothNotAvailableError, BleakBluetoothNotAvailableReason
from bleak_on_bumble import Air, Scanner, on_loop
from bumble import gatt
from bumble.core import UUID, AdvertisingData

from hfedsl.errors import HfedslError
from hfedsl.link import ble


@pytest.fixture
def air(monkeypatch):
    air = Air(monkeypatch)
    yield air
    on_loop(air.close())


def advertise(air, name, service=ble.SERVICE):
    device = on_loop(air.new_device())
    properties = gatt.Characteristic.Properties
    characteristics = [
        gatt.Characteristic(ble.REQUESTS, properties.WRITE_WITHOUT_RESPONSE, "WRITEABLE", b""),
        gatt.Characteristic(ble.REPLIES, properties.NOTIFY, "READABLE", b""),
    ]
    device.add_service(gatt.Service(service, characteristics))
    device.advertising_data = bytes(AdvertisingData([(0x07, bytes(UUID(service)))]))
    device.scan_response_data = bytes(AdvertisingData([(0x09, name.encode())]))
    on_loop(device.start_advertising(advertising_interval_min=20, advertising_interval_max=20))
    return device


def test_a_scan_lists_only_wearables_and_passes_on_no_strangers_text(air):
    advertise(air, "hfedsl-ABC123", service=ble.REPLIES)
    devices = [advertise(air, "hfedsl-00BEEF"), advertise(air, "\x1b[2J[bold]")]
    while len(sightings := ble.scan(0.2)) < 2:
        pass
    assert {sighting.address: sighting.name for sighting in sightings} == {
        str(devices[0].random_address): "hfedsl-00BEEF",
        str(devices[1].random_address): "unnamed",
    }


def test_a_frame_that_is_under_way_is_repeated_only_on_a_new_link(air, monkeypatch):
    monkeypatch.setattr(ble, "SLOWEST_WRITE_S", 3600)
    air.mtu, device, writes = 23, advertise(air, "hfedsl-00BEEF"), queue.SimpleQueue()
    requests = device.gatt_server.services[-1].characteristics[0]
    requests.on("write", lambda _, data: writes.put(data))
    with closing(ble.BleTransport("hfedsl-00BEEF")) as transport:
        for data in (b"a" * 30, b"a" * 30, b"b" * 20):
            transport.write(data)
        assert [writes.get(timeout=60) for _ in range(3)] == [b"a" * 20, b"a" * 10, b"b" * 20]
        transport.close()
        on_loop(device.start_advertising(advertising_interval_min=20, advertising_interval_max=20))
        transport.write(b"b" * 20)
        assert writes.get(timeout=60) == b"b" * 20


def test_a_wearable_that_is_not_there_is_named(air):
    advertise(air, "hfedsl-00BEEF")
    with pytest.raises(HfedslError, match=r"^ble:hfedsl-000000 was not found within 0.3 s: is it"):
        ble.BleTransport("hfedsl-000000", reconnect_s=0.3)


def test_a_wearable_that_goes_and_does_not_return_is_reported(air, monkeypatch):
    device = advertise(air, "hfedsl-00BEEF")
    with closing(ble.BleTransport("HFEDSL-00beef")) as transport:
        monkeypatch.setattr(transport, "_reconnect_s", 0.3)
        (connection,) = device.connections.values()
        on_loop(connection.disconnect())
        assert transport.read(0.05) == b""
        with pytest.raises(HfedslError, match="was disconnected and did not return"):
            while True:
                transport.write(b"anyone?")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (FileNotFoundError(2, "No such file or directory"), "no Bluetooth service answers"),
        (
            BleakBluetoothNotAvailableError(
                "No Bluetooth adapters found.", BleakBluetoothNotAvailableReason.NO_BLUETOOTH
            ),
            "No Bluetooth adapters found",
        ),
        (bleak.BleakError("turned\noff"), "turned off"),
    ],
)
def test_without_an_adapter_the_error_is_one_line_and_comes_at_once(air, monkeypatch, error, cause):
    async def refuse(_):
        raise error

    monkeypatch.setattr(Scanner, "start", refuse)
    for action in (ble.scan, lambda: ble.BleTransport("hfedsl-00BEEF", reconnect_s=3600)):
        with pytest.raises(HfedslError, match=rf"^Bluetooth cannot be used \({cause}\): is there"):
            action()
