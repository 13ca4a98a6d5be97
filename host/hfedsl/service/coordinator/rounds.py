"""The round of a deployment: the coordinator's side, with a broker between it and the gateways."""

import asyncio
import time
from collections.abc import Callable

from hfedsl.native import core
from hfedsl.service import wire
from hfedsl.service.connection import log
from hfedsl.service.coordinator.attendance import Attendance, Groups, Peer
from hfedsl.service.coordinator.journal import Journal, RoundLine
from hfedsl.service.coordinator.study import Study
from hfedsl.service.coordinator.summing import Summing
from hfedsl.service.coordinator.switchboard import Switchboard
from hfedsl.service.tasks import news_or_timeout
from hfedsl.study.progress import Progress

# A broker cuts off a reader that falls 64 MB behind. So only this much is asked for at a time.
ASKED_AT_ONCE_BYTES = 24 << 20
LOOK_EVERY_S = 0.25


class Rounds:
    def __init__(self, study: Study, urls: list[str], journal: Journal, progress: Progress) -> None:
        self._recipe, self._journal, self._progress = study.recipe, journal, progress
        self._coordinator, self._sizes = journal.coordinator, wire.update_sizes(study.recipe)
        self._attendance = Attendance(study.recipe, study.authority)
        self.switchboard = Switchboard(
            study, urls, journal.sitting, self._hear, self._attendance.enroll
        )
        self._invitation: wire.Train | None = None  # while a round gathers its members
        self._summings: dict[Peer, Summing] = {}
        self._running: list[asyncio.Task[Summing]] = []
        self._turns = asyncio.Semaphore(
            max(1, ASKED_AT_ONCE_BYTES // (core.MAX_GROUP * sum(self._sizes)))
        )
        self._news = asyncio.Event()

    async def play(self) -> None:
        while self._coordinator.steps < self._recipe.training.rounds:
            self._progress("Training", self._coordinator.steps, self._recipe.training.rounds)
            await self._wait_for_anyone()
            if self._has_run_out():
                log.info("too few recordings have releases or privacy budget left: the study ends")
                self._journal.cut_short()
            else:
                await self._play_round(self._journal.round)
        for too_late in self._running:
            too_late.cancel()
        self._progress("Training", self._coordinator.steps, self._recipe.training.rounds)

    async def hand_out_the_last_model(self) -> None:
        """Waits a while for those who are there to install it."""
        peers, step = self._attendance.peers, self._coordinator.steps
        for peer in list(peers.values()):
            await self._offer(peer)
        give_up_s = time.monotonic() + self._recipe.schedule.reply_s
        await self._wait_until(
            lambda: (
                time.monotonic() > give_up_s
                or all(peer.absent or peer.release == step for peer in peers.values())
            )
        )

    async def _play_round(self, number: int) -> None:
        started_s, attendance = time.monotonic(), self._attendance
        model = self._coordinator.publish(number)
        attendance.open(
            number, {peer for peer, summing in self._summings.items() if not summing.done}
        )
        self._invitation = wire.Train(
            round=number,
            step=model.step,
            wearable_weights=model.wearable_weights,
            head_parameters=model.head_parameters.astype("<f4").tobytes(),
        )
        for peer in list(attendance.peers.values()):
            await self._offer(peer)
        await self._wait_until(lambda: attendance.is_due() or self._has_run_out())
        self._invitation = None
        if self._has_run_out():
            return

        slow, own = attendance.take()
        self._start(slow)
        if waited_for := self._start(own):
            await asyncio.wait(waited_for)
        summings = self._add_finished_sums()
        opened = sum(summing.group_sum.open() is not None for summing in summings)
        reason = "" if summings else attendance.why_no_group()
        summary = self._coordinator.apply()
        if summary is None:
            reason = reason or "too many of each group fell silent before its sum could be opened"
            log.warning("round %d changed nothing: %s%s", number, reason, self._advice())
        asked = sum(len(summing.slots) for summing in summings)
        line = RoundLine(
            round=number,
            step=self._coordinator.steps,
            seconds=round(time.monotonic() - started_s, 3),
            groups=len(summings),
            abandoned_groups=len(summings) - opened,
            lost_updates=asked - (summary.members if summary else 0),
            refused=dict(self.switchboard.refused),
            reason=reason,
        )
        self.switchboard.refused.clear()
        self._journal.record(line, summary)

    async def _wait_for_anyone(self) -> None:
        """An idle study uses up no rounds, and the first gateway starts a deadline's clock."""
        said_s = time.monotonic()

        def has_anyone() -> bool:
            nonlocal said_s
            if time.monotonic() - said_s >= self._recipe.schedule.deadline_s:
                said_s = time.monotonic()
                log.warning(
                    "no round can begin: %s%s", self._attendance.why_no_group(), self._advice()
                )
            return self._attendance.has_anyone() or self._has_run_out()

        await self._wait_until(has_anyone)

    def _has_run_out(self) -> bool:
        return self._coordinator.steps > 0 and self._attendance.has_run_out()

    def _advice(self) -> str:
        """Worn wearables gain windows and do not say why they rest, so only the operator can tell
        that their study is over."""
        if not (self._coordinator.steps and self._attendance.too_many_rest()):
            return ""
        return (
            ". Wearables rest when they are paused, flat or out of reach, or have used up their "
            "releases or privacy budget. If those are used up, stop the coordinator and repeat "
            "its command with --finish"
        )

    def _start(self, groups: Groups) -> list[asyncio.Task[Summing]]:
        started = []
        for cohort, slots in groups:
            if group_sum := self._coordinator.form_group(slots):
                summing = Summing(
                    group_sum, cohort, self._sizes, self.switchboard, self._attendance.lobby
                )
                self._summings |= dict.fromkeys(summing.slots, summing)
                started.append(asyncio.create_task(self._sum(summing)))
        self._running += started
        return started

    async def _sum(self, summing: Summing) -> Summing:
        async with self._turns:
            await summing.play()
        return summing

    def _add_finished_sums(self) -> list[Summing]:
        finished = [task.result() for task in self._running if task.done()]
        self._running = [task for task in self._running if not task.done()]
        for summing in finished:
            self._coordinator.add_sum(summing.group_sum)
        return finished

    async def _wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            await news_or_timeout(self._news, LOOK_EVERY_S)
            # A look goes through everyone, so a large study takes its news in larger helpings.
            await asyncio.sleep(min(LOOK_EVERY_S, len(self._attendance.peers) / 10_000))
            self._attendance.forget_the_silent()

    async def _hear(self, address: str, answer: wire.Answer) -> None:
        peer = self._attendance.peers[address]
        if isinstance(answer, wire.Report):
            self._attendance.hear(peer, answer)
            self._news.set()
            await self._offer(peer)
        elif isinstance(answer, wire.Masked | wire.Revealed):
            summing = self._summings.get(peer)
            if summing is None or answer.round != summing.group_sum.group.session:
                return
            if isinstance(answer, wire.Masked) and peer.member:
                self._attendance.lobby.replied(peer.member, time.monotonic() - summing.asked_s)
            summing.hear(peer, answer)

    async def _offer(self, peer: Peer) -> None:
        """Each order answers one report, so a lost one is sent again at the next heartbeat."""
        if (release := self._journal.release) and peer.report and peer.release < release.step:
            await self.switchboard.send(peer.address, release)
        if self._invitation and self._attendance.can_train(peer):
            peer.report = None
            await self.switchboard.send(peer.address, self._invitation)
