"""A dry run's rounds, on a virtual clock: real gateways and a real coordinator, with calls between.

The work is done at once, and counts as finished when the energy model says that it would be.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from hfedsl.coordinator.coordinator import Coordinator, RoundSummary
from hfedsl.coordinator.group_sum import GroupSum
from hfedsl.coordinator.lobby import Lobby
from hfedsl.gateway.gateway import Gateway
from hfedsl.link.hardware import millivolts_at
from hfedsl.link.lockstep import run_overlapping
from hfedsl.link.virtual import VirtualTransport
from hfedsl.messages import Member, PublishedModel
from hfedsl.model.recipe import Recipe
from hfedsl.native import thread_count
from hfedsl.study.energy.meter import Meter
from hfedsl.study.methods.fleet import DAY_S, FleetModel, Numbers
from hfedsl.study.methods.method import State
from hfedsl.study.methods.rounds import Answer, sum_group

GIVE_UP_S = 14 * DAY_S
# Rough shares of a member's time in a round, which spread its dropouts over the steps.
TRAINING, ANSWERING = 0.55, {"update": 0.35, "seeds": 0.1}


class TimedRounds:
    """`cohorts` holds places among `gateways`, in the order of their slots.

    `meters` has each place's meter. Those of one cohort are the same.
    """

    def __init__(
        self,
        coordinator: Coordinator,
        gateways: Sequence[Gateway],
        cohorts: Sequence[Sequence[int]],
        recipe: Recipe,
        fleet: FleetModel,
        meters: Sequence[Meter],
    ) -> None:
        self.coordinator, self.now_s = coordinator, 0.0
        self.round_number = self.groups = self.abandoned = 0
        self._gateways, self._cohorts, self._fleet, self._meters = gateways, cohorts, fleet, meters
        self._members = {
            place: Member(number, slot)
            for number, cohort in enumerate(cohorts)
            for slot, place in enumerate(cohort)
        }
        self._lobby = Lobby(recipe.schedule, recipe.privacy)
        self._network_s = recipe.energy.network_ms / 1000
        self._ideal = recipe.fleet.is_ideal
        self._arrivals: list[tuple[float, int]] = []
        self._sums: list[tuple[float, GroupSum]] = []  # with when each opens
        self._busy_until_s = np.zeros(len(gateways))
        # Emulated wearables share one emulator, which takes a command at a time.
        virtual = all(isinstance(g.wearable.channel.transport, VirtualTransport) for g in gateways)
        self._threads = min(2, len(cohorts), thread_count()) if virtual else 1

    def play(self) -> RoundSummary | None:
        """Plays rounds until one changes the model. None if none ever will."""
        give_up_s = self.now_s + GIVE_UP_S
        while self.now_s < give_up_s:
            self.round_number += 1
            model = self.coordinator.publish(self.round_number)
            self._lobby.open(self.now_s)
            self._start_training(model)
            self._wait()
            self._pass_time()
            for group in self._lobby.take_slow().items():
                self._sum(*group)
            self.now_s = max(
                (self._sum(*g) for g in self._lobby.take().items()), default=self.now_s
            )
            for opens_s, group_sum in self._sums:
                if opens_s <= self.now_s:
                    self.coordinator.add_sum(group_sum)
            self._sums = [each for each in self._sums if each[0] > self.now_s]
            if summary := self.coordinator.apply():
                return summary
            if self._ideal or all(gateway.is_spent for gateway in self._gateways):
                break
        return None

    def state(self) -> State:
        counts = np.array([self.round_number, self.groups, self.abandoned])
        return {**self.coordinator.state(), "clock": np.array(self.now_s), "counts": counts}

    def restore(self, state: State) -> None:
        self.coordinator.restore(state)
        self.now_s = float(state["clock"])
        self.round_number, self.groups, self.abandoned = state["counts"].tolist()

    def joules(self) -> Numbers:
        """What each wearable has spent in rounds."""
        return np.array([meter.joules[place] for place, meter in enumerate(self._meters)])

    def why_no_group(self) -> str:
        return self._lobby.why_no_group()

    def _start_training(self, model: PublishedModel) -> None:
        self._pass_time()
        free = (self._fleet.reachable(self.now_s) & (self._busy_until_s <= self.now_s)).tolist()
        for place in np.flatnonzero(self._busy_until_s > self.now_s).tolist():
            self._lobby.excuse(self._members[place])
        asked = [
            [place for place in cohort if free[place] and not self._gateways[place].has_update]
            for cohort in self._cohorts
        ]
        offers = ([self._gateways[p].offer(model, self.now_s) for p in idle] for idle in asked)
        for idle, trained in zip(asked, run_overlapping(offers, self._threads), strict=True):
            ready_s = self.now_s + self._network_s + self._seconds(idle)
            silent = self._fleet.drop_out(len(idle), TRAINING).tolist()
            for place, ready, at_s, lost in zip(
                idle, trained, ready_s.tolist(), silent, strict=True
            ):
                if not ready:
                    self._lobby.excuse(self._members[place])
                elif lost:
                    self._gateways[place].drop_update()
                    self._busy_until_s[place] = at_s
                else:
                    heapq.heappush(self._arrivals, (at_s, place))

    def _pass_time(self) -> None:
        """Wearers leave, and batteries drain."""
        if self._ideal:
            return
        there = self._fleet.reachable(self.now_s).tolist()
        spent = self.joules() / self._meters[0].usage.prices.battery_joules
        charges = self._fleet.charges(self.now_s, spent)
        for place, member in self._members.items():
            gateway = self._gateways[place]
            channel = gateway.wearable.channel
            if not there[place]:
                gateway.drop_update()
                self._lobby.excuse(member)
            elif isinstance(channel.transport, VirtualTransport):
                channel.transport.board.sensors.battery_millivolts = millivolts_at(charges[place])
                channel.quality = float(self._fleet.links[place])

    def _wait(self) -> None:
        """Until the round is due. An ideal fleet misses no deadline."""
        lobby, arrivals = self._lobby, self._arrivals
        if self._ideal:
            lobby.deadline_s = math.inf
        while arrivals and arrivals[0][0] <= lobby.deadline_s:
            if arrivals[0][0] > self.now_s:
                if lobby.is_due(self.now_s, len(self._members)):
                    return
                self.now_s = arrivals[0][0]
            if self._gateways[place := heapq.heappop(arrivals)[1]].has_update:
                lobby.add(self._members[place])
        if not (lobby.is_due(self.now_s, len(self._members)) or self._ideal):
            self.now_s = lobby.deadline_s
            lobby.is_due(self.now_s, len(self._members))

    def _sum(self, cohort: int, ready: list[int]) -> float:
        """One group's sum. Gives when it is done."""
        members = self._cohorts[cohort]
        waits_s: list[float] = []
        answers_s: list[float] = []  # until the last one that came in time

        def heard(slots: list[int], answer: Answer) -> list[int]:
            places = [members[slot] for slot in slots]
            reply_s = self._replies_s(places, self.now_s + sum(waits_s), answer)
            waits_s.append(float(np.minimum(reply_s, self._patience_s(places)).max()))
            in_time = reply_s <= waits_s[-1]
            answers_s.append(float(reply_s[in_time].max(initial=0)))
            if answer == "update":
                for place, seconds in zip(places, reply_s.tolist(), strict=True):
                    if seconds < math.inf:
                        self._lobby.replied(self._members[place], seconds)
            return list(compress(slots, in_time))

        gateways = [self._gateways[place] for place in members]
        if (group_sum := sum_group(self.coordinator, gateways, ready, heard)) is None:
            return self.now_s
        if group_sum.can_open and not self._lobby.waits_for_everyone:
            waits_s[-1] = answers_s[-1]
        done_s = self.now_s + sum(waits_s)
        self.groups += 1
        self.abandoned += not group_sum.can_open
        self._busy_until_s[[members[slot] for slot in ready]] = done_s
        self._sums.append((done_s, group_sum))
        return done_s

    def _replies_s(self, places: list[int], asked_s: float, answer: Answer) -> Numbers:
        """How long each takes to answer, which is for ever if it has fallen silent."""
        reply_s = self._network_s + self._seconds(places)
        silent = self._fleet.drop_out(len(places), ANSWERING[answer])
        return np.where(self._fleet.reachable(asked_s)[places] & ~silent, reply_s, math.inf)

    def _patience_s(self, places: list[int]) -> list[float]:
        if self._ideal:
            return [math.inf]
        return [self._lobby.patience_s([self._members[place]]) for place in places]

    def _seconds(self, places: list[int]) -> Numbers:
        meter = self._meters[places[0] if places else 0]
        return self._fleet.durations(places, meter.read(places, self._fleet.links[places]))
