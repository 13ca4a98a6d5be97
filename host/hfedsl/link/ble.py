"""A wearable over Bluetooth Low Energy."""

import asyncio
import queue
import re
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakCharacteristicNotFoundError, BleakError

from hfedsl.errors import HfedslError
from hfedsl.link.traffic import RADIO_PACKET_BYTES

SERVICE, REQUESTS, REPLIES = (f"8d1c000{n}-5f3b-4a6e-9c47-2b7e1f60a9d3" for n in (1, 2, 3))
RETRY_S = 0.2
SLOWEST_WRITE_S = 0.05  # one packet for each connection interval
_NAME = re.compile(r"hfedsl-[0-9A-F]{6}")
_LINK_ERRORS = (BleakError, OSError, EOFError)
_scanning = asyncio.Lock()  # An adapter runs one scan at a time.

T = TypeVar("T")


class Sighting(NamedTuple):
    name: str
    address: str
    rssi_dbm: int


def scan(seconds: float = 5.0) -> list[Sighting]:
    """The wearables that advertise within that time, nearest first."""

    async def listen() -> list[Sighting]:
        async with _scanning:
            found = await BleakScanner.discover(seconds, return_adv=True, service_uuids=[SERVICE])
        return [Sighting(_name(data), device.address, data.rssi) for device, data in found.values()]

    with _needing_adapter():
        return sorted(_run(listen()), key=lambda sighting: -sighting.rssi_dbm)


class BleTransport:
    """Finds a wearable by name or address. A write waits up to reconnect_s for a lost one."""

    link_key: bytes | None = None

    def __init__(self, wanted: str, reconnect_s: float = 30.0) -> None:
        self.name = f"ble:{wanted}"
        self._wanted = wanted.casefold()
        self._reconnect_s = reconnect_s
        self._client: BleakClient | None = None
        self._received: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._under_way: tuple[BleakClient, bytes] | None = None
        self._under_way_until_s = 0.0
        self._state = "was not found"
        self.write(b"")
        self._state = "was disconnected and did not return"

    def write(self, data: bytes) -> None:
        _run(self._write_reconnecting(data))

    def read(self, timeout_s: float) -> bytes:
        try:
            data = self._received.get(timeout=timeout_s)
        except queue.Empty:
            return b""
        return data + b"".join(self._received.get() for _ in range(self._received.qsize()))

    def close(self) -> None:
        _run(self._disconnect())

    async def _write_reconnecting(self, data: bytes) -> None:
        cause = "is it on and in range? `hfedsl devices` lists those that are"
        with suppress(TimeoutError):
            async with asyncio.timeout(self._reconnect_s):
                while True:
                    try:
                        return await self._write(await self._connected(), data)
                    except _LINK_ERRORS as error:
                        cause = _one_line(error)
                        await self._disconnect()
                        await asyncio.sleep(RETRY_S)
        await self._disconnect()
        raise HfedslError(f"{self.name} {self._state} within {self._reconnect_s:g} s: {cause}")

    async def _write(self, client: BleakClient, data: bytes) -> None:
        requests = client.services.get_characteristic(REQUESTS)
        if requests is None:
            raise BleakCharacteristicNotFoundError(REQUESTS)
        # Asked each time: some systems learn it only a while after connecting.
        size = min(requests.max_write_without_response_size, RADIO_PACKET_BYTES)
        # A link loses nothing while it lasts, and a copy would only queue up behind the original.
        if self._under_way == (client, data) and time.monotonic() < self._under_way_until_s:
            return
        self._under_way = client, data
        self._under_way_until_s = time.monotonic() + SLOWEST_WRITE_S * (len(data) // size)
        for start in range(0, len(data), size):
            await client.write_gatt_char(requests, data[start : start + size], response=False)

    async def _connected(self) -> BleakClient:
        if self._client is not None and self._client.is_connected:
            return self._client
        device = None
        while device is None:  # in short turns, so that one absent wearable holds up no other
            async with _scanning:
                with _needing_adapter():
                    device = await BleakScanner.find_device_by_filter(
                        self._is_wanted, timeout=3.0, service_uuids=[SERVICE]
                    )
        self._client = BleakClient(device, services=[SERVICE])
        await self._client.connect()
        await self._client.start_notify(REPLIES, lambda _, data: self._received.put(bytes(data)))
        return self._client

    def _is_wanted(self, device: BLEDevice, data: AdvertisementData) -> bool:
        return self._wanted in (_name(data).casefold(), device.address.casefold())

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with suppress(*_LINK_ERRORS):
                await client.disconnect()


def _name(data: AdvertisementData) -> str:
    """Anyone can advertise any text, so only a wearable's kind of name is passed on."""
    return name if _NAME.fullmatch(name := data.local_name or "") else "unnamed"


def _one_line(error: Exception) -> str:
    first = error.args[0] if isinstance(error, BleakError) and error.args else error
    return " ".join(str(first).split()) or type(error).__name__


@contextmanager
def _needing_adapter() -> Iterator[None]:
    try:
        yield
    except _LINK_ERRORS as error:
        reason = "no Bluetooth service answers" if isinstance(error, OSError) else _one_line(error)
        raise HfedslError(
            f"Bluetooth cannot be used ({reason.rstrip('.')}): "
            "is there an adapter, and is it switched on?"
        ) from error


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """bleak's, on a thread of its own so that notifications arrive between calls too."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bluetooth", daemon=True).start()
    return loop


def _run(work: Coroutine[Any, Any, T]) -> T:
    future = asyncio.run_coroutine_threadsafe(work, event_loop())
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C
