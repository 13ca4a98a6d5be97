"""A wearable that may come and go. It is spoken to from a thread, so that it holds up no other."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from hfedsl.errors import HfedslError
from hfedsl.link.addresses import open_transport
from hfedsl.link.lockstep import Procedure, T, run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.transport import Transport
from hfedsl.link.wearable import Wearable
from hfedsl.service.gateway.state import Home
from hfedsl.study.wearables.bench import ENTROPY_BYTES

VIRTUAL = "virtual:"
SIMULATED = (VIRTUAL, "renode:")  # these begin empty, and end with their transport


@cache
def _thread_of_virtual_wearables() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1)


class Device:
    """`source` is an address, or a transport that the caller has opened and will close."""

    def __init__(self, source: str | Transport, entropy: bytes | None = None) -> None:
        self.name = source if isinstance(source, str) else source.name
        self.is_simulated = source in SIMULATED
        self.wearable: Wearable | None = None
        self._source, self._entropy = source, entropy or secrets.token_bytes(ENTROPY_BYTES)
        virtual = self.name == VIRTUAL
        self._thread = _thread_of_virtual_wearables() if virtual else ThreadPoolExecutor(1)

    async def call(self, function: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function)

    async def do(self, procedure: Procedure[T]) -> T:
        return await self.call(lambda: run(procedure))

    async def reach(self) -> Wearable:
        return await self.call(self._open)

    def hang_up(self) -> None:
        """After trouble, a board's link is opened afresh."""
        if not self.is_simulated:
            self._thread.submit(self._close)

    def close(self) -> None:
        self._thread.submit(self._close).result()

    def _open(self) -> Wearable:
        if self.wearable is None:
            transport = self._source
            if isinstance(transport, str):
                record = provisioning_record(bench=True)
                transport = open_transport(transport, record, self._entropy)
            self.wearable = Wearable(transport)
        return self.wearable

    def _close(self) -> None:
        wearable, self.wearable = self.wearable, None
        if wearable and isinstance(self._source, str):
            wearable.channel.transport.close()


async def wipe(device: Device, home: Home) -> None:
    try:
        wearable = await device.reach()
        home.require_own(device.name, (await device.do(wearable.status())).public_key)
        await device.do(wearable.wipe())
    except HfedslError as error:
        device.hang_up()
        raise HfedslError(f"the wearable has yet to be erased: {error}") from error
