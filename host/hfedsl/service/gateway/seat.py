"""One wearer at a gateway: their credential, connection and wearable."""

import asyncio
import time
from typing import Literal

from hfedsl.errors import HfedslError
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.lockstep import Procedure
from hfedsl.model.architecture import Architecture
from hfedsl.native import core
from hfedsl.service import wire
from hfedsl.service.connection import log
from hfedsl.service.gateway.care import Care
from hfedsl.service.gateway.device import Device, wipe
from hfedsl.service.gateway.state import Home
from hfedsl.service.gateway.training import Trainee
from hfedsl.service.gateway.uplink import Uplink
from hfedsl.service.tasks import first_of, news_or_timeout

POLL_EVERY_S = 1.0
RETRY_S = (0.5, 30.0)  # after the first trouble with the wearable, and at most

Outcome = Literal["finished", "withdrawn"]


class Seat:
    def __init__(
        self,
        home: Home,
        device: Device,
        care: Care,
        uplink: Uplink,
        head: tuple[Architecture, HeadTrainer],
        secret: bytes,
    ) -> None:
        self.home, self.device, self.care, self.uplink = home, device, care, uplink
        self.wearer = home.credential.wearer
        self.trainee: Trainee | None = None  # while the wearable is in reach
        self.trouble = ""  # with the wearable
        self.finished = False
        self._head, self._secret = head, secret
        self._report: wire.Report | None = None
        self._reported_s = self._looked_s = self._retry_at_s = 0.0
        self._retry_s = RETRY_S[0]
        self._round = 0
        self._said = ""

    @property
    def activity(self) -> str:
        """In words for the wearer."""
        if self.trouble or self.trainee is None:
            return self.trouble or "connecting to the wearable"
        if self.finished:
            return "the study has finished"
        if objection := self.trainee.objection:
            return f"resting: {objection}"
        return self.uplink.connection.problem or "taking part"

    async def start(self) -> None:
        """A wearable that has answered before may be away. Any other is taken for a mistake."""
        state = self.home.state
        if not state.withdrawn and (state.wearable != self.device.name or not self.care.is_worn):
            await self._greet()

    async def serve(self) -> Outcome:
        outcome: Outcome = await first_of(self._serve(), self.uplink.connection.keep_up())
        return outcome

    async def _serve(self) -> Outcome:
        while not (self.uplink.withdrawn or self.home.state.withdrawn):
            self.uplink.require_accepted(self.wearer)
            try:
                await self._work()
            except (HfedslError, core.Refused) as error:
                self._lose_wearable(error)
            await self._tell()
            self._say(self.activity)
            if self.finished and not self.care.is_worn:
                await self.uplink.connection.flush()
                return "finished"
            if not self.uplink.orders:
                await news_or_timeout(self.uplink.news, self._idle_s())
        await self._withdraw()
        return "withdrawn"

    def _idle_s(self) -> float:
        """With nothing to watch or to wait for, only the heartbeat wakes it."""
        if self.care.is_watching or self.trainee is None or not self.uplink.connection.is_up:
            return POLL_EVERY_S
        return self._reported_s + wire.HEARTBEAT_S - time.monotonic()

    async def _work(self) -> None:
        order, now_s = self.uplink.next_order(), time.monotonic()
        if self.trainee is None and now_s >= self._retry_at_s:
            await self._greet()
        if (trainee := self.trainee) is None:
            await self._decline(order)
            return
        every_s = POLL_EVERY_S if self.care.is_watching else wire.HEARTBEAT_S
        if now_s - self._looked_s >= every_s:
            self._looked_s = now_s
            await self._look_after(trainee)
        try:
            await self._obey(trainee, order)
        except (HfedslError, core.Refused):
            await self._decline(order)
            raise

    async def _obey(self, trainee: Trainee, order: wire.Order | None) -> None:
        do = self.device.do
        if isinstance(order, wire.Train):
            await do(trainee.train(order))
            self.uplink.owes_report = True
        elif isinstance(order, wire.Mask):
            await self.uplink.send(await do(trainee.mask(order)))
        elif isinstance(order, wire.Reveal):
            await self.uplink.send(await do(trainee.reveal(order)))
            self._retry_s = RETRY_S[0]
        elif isinstance(order, wire.Release) and order.step > self.home.state.release:
            await do(self.care.install(trainee.gateway.wearable, order))
            await self._look_after(trainee)
            trainee.step = max(trainee.step, order.step)
        self.finished = self.home.state.release >= self.home.credential.recipe.training.rounds
        if self.finished:
            trainee.drop_update()

    async def _decline(self, order: wire.Order | None) -> None:
        """So that its group does not wait for it."""
        if isinstance(order, wire.Mask):
            await self.uplink.send(wire.Masked(round=order.round, blocks=[]))
        elif isinstance(order, wire.Reveal):
            await self.uplink.send(wire.Revealed(round=order.round, blocks=[]))

    async def _look_after(self, trainee: Trainee) -> None:
        def look() -> Procedure[None]:
            status = yield from self.care.look_after(trainee.gateway.wearable)
            yield from trainee.follow_store(status.labelled)

        await self.device.do(look())

    async def _greet(self) -> None:
        """The wearable may have been reset, and then it knows neither plan nor cohort."""
        credential, wearable = self.home.credential, await self.device.reach()
        await self.device.do(self.care.greet(wearable))
        architecture, trainer = self._head
        gateway = Gateway(wearable, credential.recipe, architecture, [trainer], self._secret)
        trainee = Trainee(self.home, gateway)
        trainee.round = max(trainee.round, self._round)
        await self._look_after(trainee)
        wearable_key, gateway_key = await self.device.do(gateway.public_keys(credential.study_key))
        self._report = wire.Report(
            wearable_key=wearable_key,
            gateway_key=gateway_key,
            bench=bool(self.care.status and self.care.status.bench),
            state="resting",
            round=trainee.round,
            cohort=b"",
            release=self.home.state.release,
        )
        self.trainee, self.trouble, self.uplink.owes_report = trainee, "", True

    def _lose_wearable(self, error: Exception) -> None:
        refusal = isinstance(error, core.Refused)
        self.trouble = "the gateway refused to mask for this group" if refusal else str(error)
        if self.trainee:
            self._round, self.trainee = self.trainee.round, None
        self.device.hang_up()
        self._retry_at_s = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, RETRY_S[1])

    async def _tell(self) -> None:
        """At each change, and as a heartbeat."""
        if self._report is None:
            return
        changes: dict[str, object] = {"state": "resting", "release": self.home.state.release}
        if trainee := self.trainee:
            spent = trainee.is_spent and not self.care.is_worn
            changes |= {"round": trainee.round, "cohort": trainee.cohort, "spent": spent}
            if not (trainee.objection or self.finished):
                changes["state"] = "ready" if trainee.gateway.has_update else "free"
        report, now_s = self._report.model_copy(update=changes), time.monotonic()
        overdue = now_s - self._reported_s >= wire.HEARTBEAT_S
        if report != self._report or overdue or self.uplink.owes_report:
            self._report, self._reported_s, self.uplink.owes_report = report, now_s, False
            await self.uplink.send(report)

    async def _withdraw(self) -> None:
        self.home.erase_state()
        self.trainee = None
        while self.device.wearable or not self.device.is_simulated:
            try:
                await wipe(self.device, self.home)
                break
            except HfedslError as error:
                self._say(str(error))
                await asyncio.sleep(POLL_EVERY_S)
        await self.uplink.leave()
        self.home.vacate()
        self._say(
            "withdrawn; the wearable's store, the gateway's state and the credential are erased"
        )

    def _say(self, text: str) -> None:
        if text != self._said:
            self._said = text
            log.info("%s: %s", self.wearer, text)
