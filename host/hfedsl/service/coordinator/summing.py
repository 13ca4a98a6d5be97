"""One group's secure aggregation, over a broker that may lose messages."""

import asyncio
import time
from collections.abc import Callable

from hfedsl.coordinator.group_sum import SEED_BYTES, GroupSum
from hfedsl.coordinator.lobby import Lobby
from hfedsl.messages import slots_of
from hfedsl.native import core
from hfedsl.service import wire
from hfedsl.service.coordinator.attendance import Cohort, Peer
from hfedsl.service.coordinator.switchboard import Switchboard
from hfedsl.service.tasks import news_or_timeout

FIRST_REPEAT_S = 1.0
LONGEST_REPEAT_S = 4 * wire.HEARTBEAT_S
JITTER_S = 2.0  # by which a network or a busy computer may delay a reply that is usually quick


class Summing:
    def __init__(
        self,
        group_sum: GroupSum,
        cohort: Cohort,
        sizes: list[int],
        switchboard: Switchboard,
        lobby: Lobby,
    ) -> None:
        self.group_sum = group_sum
        self.slots = {cohort.peers[slot]: slot for slot in slots_of(group_sum.group.members)}
        self.asked_s = 0.0
        self.done = False
        self._cohort, self._sizes, self._switchboard = cohort, sizes, switchboard
        self._awaited: set[Peer] = set()
        self._all_in = asyncio.Event()
        members = [peer.member for peer in self.slots if peer.member]
        self._patience_s = lobby.patience_s(members, at_least_s=JITTER_S)
        # Asking again for what is merely under way would slow a busy study down further.
        self._repeat_s = max(
            FIRST_REPEAT_S, min(2 * lobby.usual_reply_s(members), self._patience_s / 2)
        )
        self._needs_all_seeds = lobby.waits_for_everyone

    async def play(self) -> None:
        session, members, step, *_ = self.group_sum.group
        certificates = self._cohort.certificates()
        digest = wire.cohort_digest(certificates)

        def mask(peer: Peer) -> wire.Mask:
            return wire.Mask(
                round=session,
                step=step,
                members=members,
                slot=self.slots[peer],
                cohort=digest,
                certificates=[] if peer.met == digest else certificates,
            )

        self.asked_s = time.monotonic()
        await self._ask(members, mask)
        if remaining := self.group_sum.close():
            reveal = wire.Reveal(round=session, remaining=remaining)
            await self._ask(remaining, lambda _: reveal)
        self.done = True

    def hear(self, peer: Peer, answer: wire.Masked | wire.Revealed) -> None:
        """A repeated or late answer is dropped, so none counts twice."""
        slot, closed = self.slots[peer], self.group_sum.remaining is not None
        if peer not in self._awaited or closed != isinstance(answer, wire.Revealed):
            return
        if answer.blocks:
            neighbors = core.neighbors_of(slot, self.group_sum.group.members).bit_count()
            sizes = [2 * SEED_BYTES * neighbors] * len(self._sizes) if closed else self._sizes
            if list(map(len, answer.blocks)) != sizes:
                raise wire.RefusedError("malformed")
            (self.group_sum.add_seeds if closed else self.group_sum.add_updates)(
                slot, answer.blocks
            )
        self._awaited.remove(peer)
        if not self._needs_all_seeds and self.group_sum.can_open:
            self._awaited.clear()
        if not self._awaited:
            self._all_in.set()

    async def _ask(self, members: int, order_for: Callable[[Peer], wire.Order]) -> None:
        self._awaited = {peer for peer, slot in self.slots.items() if members >> slot & 1}
        self._all_in.clear()
        give_up_s, wait_s = time.monotonic() + self._patience_s, self._repeat_s
        while self._awaited and (left_s := give_up_s - time.monotonic()) > 0:
            for peer in list(self._awaited):
                await self._switchboard.send(peer.address, order_for(peer))
            await news_or_timeout(self._all_in, min(wait_s, left_s, LONGEST_REPEAT_S))
            wait_s *= 2
        for peer in self._awaited:
            peer.absent, peer.report = True, None
        self._awaited = set()
