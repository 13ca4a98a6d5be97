"""The round of a deployment: one gateway's side, order by order."""

import time

import numpy as np

from hfedsl.errors import HfedslError
from hfedsl.gateway.gateway import JUDGE_EVERY_S, Gateway
from hfedsl.gateway.page import Released
from hfedsl.link.lockstep import Procedure
from hfedsl.messages import Certificates, Group, PublishedModel
from hfedsl.service import wire
from hfedsl.service.gateway.state import Home


class Trainee:
    """It lasts as long as its wearable stays in reach. An order that comes again is answered
    with the same bytes, so nothing is masked twice."""

    def __init__(self, home: Home, gateway: Gateway) -> None:
        self.gateway = gateway
        self.step = 0  # of the newest model that it has seen
        self.round = home.state.training.get("last_session", 0)
        self.cohort = b""
        self._home = home
        self._met: list[Certificates] = []
        self._masked: wire.Masked | None = None
        self._labelled: int | None = None
        self._spent_until_s = 0.0
        self._restarts = gateway.wearable.channel.restarts
        self._windows_counted = self._bytes_counted = 0
        if home.state.training:
            gateway.restore(home.state.training)

    @property
    def objection(self) -> str | None:
        if self._home.state.paused:
            return "it is paused"
        if time.monotonic() < self._spent_until_s:
            return "it has no releases or privacy budget left"
        return self.gateway.objection

    @property
    def is_spent(self) -> bool:
        """Whether it has trained, and has no releases or privacy budget left.

        A store without labels is not spent: after a restart, it waits for a model to label it.
        """
        gateway, found_none = self.gateway, time.monotonic() < self._spent_until_s
        is_idle = bool(gateway.sums_entered and self._labelled) and not gateway.has_update
        return is_idle and (found_none or gateway.is_spent)

    def follow_store(self, labelled: int) -> Procedure[None]:
        """The plan depends on how many windows there are."""
        if self.gateway.wearable.channel.restarts != self._restarts:
            raise HfedslError("the wearable has restarted")
        if self._home.state.paused:
            self.drop_update()
        if labelled != self._labelled and not self.gateway.has_update:
            yield from self.gateway.prepare()
            self._labelled = labelled
        yield from self.gateway.is_fit(time.monotonic())

    def drop_update(self) -> None:
        if self.gateway.has_update:
            self.gateway.drop_update()
            self._labelled = None  # so a new plan ends the round, in which classifying is dear

    def train(self, order: wire.Train) -> Procedure[None]:
        self.step = order.step
        if order.round <= self.round or self.objection or self.gateway.has_update:
            return
        self.round = order.round
        head = np.frombuffer(order.head_parameters, "<f4")
        model = PublishedModel(order.round, order.step, order.wearable_weights, head)
        if not (yield from self.gateway.train(model)):
            self._spent_until_s = time.monotonic() + JUDGE_EVERY_S
        self._count(updates=0)

    def mask(self, order: wire.Mask) -> Procedure[wire.Masked]:
        if self._masked and self._masked.round == order.round:
            return self._masked
        willing = self.gateway.has_update and not self._home.state.paused
        if willing and order.cohort != self.cohort and order.certificates:
            yield from self._meet(order)
        # With other keys than its neighbors have, its masks would not cancel.
        if not willing or order.cohort != self.cohort or order.round < self.round:
            return wire.Masked(round=order.round, blocks=[])
        self.round = order.round
        blocks = yield from self.gateway.contribute(Group(order.round, order.members, order.step))
        self._count(updates=1)
        # The budget spent and the masks used are on the disk before the update leaves.
        with self._home.changing() as state:
            state.training = self.gateway.state()
        self._masked = wire.Masked(round=order.round, blocks=blocks)
        return self._masked

    def reveal(self, order: wire.Reveal) -> Procedure[wire.Revealed]:
        if self._masked is None or self._masked.round != order.round:
            return wire.Revealed(round=order.round, blocks=[])
        seeds = yield from self.gateway.reveal(order.round, order.remaining)
        return wire.Revealed(round=order.round, blocks=seeds)

    def _meet(self, order: wire.Mask) -> Procedure[None]:
        """A key agreement costs a board much, so newcomers at the end are met alone."""
        cohort = list(map(Certificates, order.certificates[::2], order.certificates[1::2]))
        if order.slot >= len(cohort):
            raise HfedslError("the coordinator gave it no place in its cohort")
        if self._met and len(self._met) < len(cohort) and cohort[: len(self._met)] == self._met:
            yield from self.gateway.meet(cohort[len(self._met) :], 0)
        else:
            yield from self.gateway.meet(cohort, order.slot)
        self._met, self.cohort = cohort, order.cohort

    def _count(self, updates: int) -> None:
        gateway, received = self.gateway, self.gateway.wearable.channel.bytes_received
        windows, before = gateway.work.forwards - self._windows_counted, self._home.state.released
        self._home.state.released = Released(
            cut_vectors=before.cut_vectors + windows,
            labels=before.labels + windows,
            masked_updates=before.masked_updates + updates,
            bytes=before.bytes + received - self._bytes_counted,
        )
        self._windows_counted, self._bytes_counted = gateway.work.forwards, received
