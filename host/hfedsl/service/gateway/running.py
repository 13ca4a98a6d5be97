"""`hfedsl gateway`, and withdrawing at home."""

import asyncio
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from hfedsl.errors import HfedslError, require_choice
from hfedsl.gateway.head import HeadTrainer
from hfedsl.gateway.page import serve_page
from hfedsl.link.transport import Transport
from hfedsl.model.architecture import Architecture
from hfedsl.service.connection import log
from hfedsl.service.gateway.care import Care
from hfedsl.service.gateway.device import SIMULATED, VIRTUAL, Device, wipe
from hfedsl.service.gateway.household import Seats
from hfedsl.service.gateway.recordings import Feed, feeds_for
from hfedsl.service.gateway.seat import Seat
from hfedsl.service.gateway.state import Home
from hfedsl.service.gateway.uplink import Uplink
from hfedsl.service.tasks import (
    allow_many_connections,
    first_of,
    lasting_objects_set_aside,
    stopped,
)
from hfedsl.study.parts.splits import SPLITS
from hfedsl.study.wearables.bench import PEAKS, seeded_bytes, seeded_entropy

LEAVE_PATIENCE_S = 20.0


def run_gateway(
    credentials: Sequence[str | Path],
    *,
    wearables: Sequence[str | Transport] = (),
    new_wearables: bool = False,
    data: str | Path | None = None,
    split: str | None = None,
    peaks: str = "detected",
    seed: int | None = None,
    nats: Sequence[str] = (),
    page_port: int | None = None,
    stop: threading.Event | None = None,
) -> dict[str, str]:
    """Serve one wearable for each credential, and return how it ended for each wearer.

    It ends when `stop` is set, or with the study if all wearables are fed from `data`. A `seed`
    repeats a dry run, and gives away the masks. `page_port` 0 takes a free port for the page.
    A wearer stays with the first ordinary board that answered, unless `new_wearables` is set.
    """
    require_choice("peaks", peaks, PEAKS)
    if split is not None:
        require_choice("split", split, list(SPLITS))
    if data is None and (split is not None or seed is not None):
        raise HfedslError("--split and --seed are for experiments with --data")
    if not credentials or len(wearables) > len(credentials):
        raise HfedslError(f"there are {len(credentials)} credentials, and each wearable needs one")
    allow_many_connections()
    homes = [Home(path) for path in credentials]
    wearers, recipe = [home.credential.wearer for home in homes], homes[0].credential.recipe
    if len({home.credential.study_key for home in homes}) > 1:
        raise HfedslError("the credentials are for different studies; run a gateway for each")
    if len(set(wearers)) < len(wearers):
        raise HfedslError(f"two credentials are for {Counter(wearers).most_common(1)[0][0]!r}")

    with ExitStack() as stack:
        for home in homes:
            stack.enter_context(home.occupied())
            if new_wearables:
                home.state.own_key = b""
        sources = [
            *wearables,
            *(home.state.wearable or VIRTUAL for home in homes[len(wearables) :]),
        ]
        for wearer, home, source in zip(wearers, homes, sources, strict=True):
            if data is None and source == VIRTUAL and not home.state.withdrawn:
                raise HfedslError(f"{wearer!r} needs a --wearable, or --data to feed a virtual one")
        uplinks = [Uplink(home.credential, nats) for home in homes]
        feeds = feeds_for(wearers, data, recipe, split) if data else [None] * len(homes)
        architecture = Architecture.of(recipe)
        head = architecture, HeadTrainer(architecture.head, recipe)
        seats = []
        for home, source, feed, uplink in zip(homes, sources, feeds, uplinks, strict=True):
            entropy, secret = _seeded(seed, feed) or (None, home.state.secret)
            device, care = (
                Device(source, entropy),
                Care(home, feed, peaks, shown=page_port is not None),
            )
            stack.callback(device.close)
            seats.append(Seat(home, device, care, uplink, head, secret))
        if page_port is not None:
            url = stack.enter_context(serve_page(Seats(seats), page_port, homes[0].state.page_key))
            log.info("the gateway's page is at %s", url)
        outcomes = dict.fromkeys(wearers, "stopped")
        asyncio.run(first_of(_serve(seats, outcomes), stopped(stop)))
    return outcomes


def withdraw_at_home(
    credential: str | Path, wearable: str | Transport | None = None, nats: Sequence[str] = ()
) -> None:
    """Erase the wearable and the gateway's state, then have the coordinator revoke the rest."""

    async def withdraw(home: Home) -> None:
        uplink, source = Uplink(home.credential, nats), wearable or home.state.wearable
        if not source and not home.state.withdrawn:
            log.warning("this credential has met no wearable, so none is erased; see --wearable")
        home.erase_state()
        if source and source not in SIMULATED:
            with closing(Device(source)) as device:
                await wipe(device, home)
        with home.changing() as state:
            state.wearable = ""
        try:
            async with asyncio.timeout(LEAVE_PATIENCE_S):
                await first_of(uplink.leave(), uplink.connection.keep_up())
        except TimeoutError as error:
            raise HfedslError(
                "the wearer's data is erased, but the coordinator did not answer; repeat this "
                "later, or ask its operator to withdraw the wearer"
            ) from error
        home.vacate()

    with Home(credential).occupied() as home:
        asyncio.run(withdraw(home))


def _seeded(seed: int | None, feed: Feed | None) -> tuple[bytes, bytes] | None:
    """The wearable's entropy and the gateway's secret, as a dry run has them."""
    if seed is None or feed is None:
        return None
    return seeded_entropy(seed, feed.place), seeded_bytes(seed, f"gateway {feed.wearer}")


async def _serve(seats: list[Seat], outcomes: dict[str, str]) -> None:
    """One wearer's refused credential ends it for no other."""
    errors = []

    async def serve(seat: Seat) -> None:
        try:
            outcomes[seat.wearer] = await seat.serve()
        except HfedslError as error:
            errors.append(error)
            if len(seats) > 1:
                log.warning("%s", error)

    await asyncio.gather(*(seat.start() for seat in seats))
    with lasting_objects_set_aside():
        await asyncio.gather(*map(serve, seats))
    if errors:
        raise errors[0]
