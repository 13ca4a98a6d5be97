"""Who is there, in which cohort, and what each last reported. It keeps the lobby in step."""

import time
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from hfedsl.coordinator.coordinator import cohorts_of
from hfedsl.coordinator.enrollment import Authority
from hfedsl.coordinator.lobby import Lobby
from hfedsl.messages import Member
from hfedsl.model.recipe import Recipe
from hfedsl.service import wire

MISSED_HEARTBEATS = 3


@dataclass(eq=False)
class Peer:
    address: str
    wearer: str
    identity: tuple[bytes, bytes, bool] | None = None  # its two public keys, and whether bench
    member: Member | None = None
    report: wire.Report | None = None  # None once an order or a silence has outdated it
    met: bytes = b""  # the digest of the cohort that it knows
    release: int = -1
    heard_s: float = 0
    absent: bool = False  # it has cost a deadline, and is not waited for until it is heard again
    grouped: bool = False
    spent: bool = False

    @property
    def is_bench(self) -> bool:
        """False until it has been heard."""
        return self.identity is not None and self.identity[2]


class Cohort:
    """Its members as they were when it was dealt. Certificates are signed when first needed."""

    def __init__(self, number: int, peers: list[Peer], authority: Authority) -> None:
        self.peers = peers
        self._number, self._authority = number, authority
        self._identities = [peer.identity for peer in peers if peer.identity]
        self._certificates: list[bytes] = []

    def certificates(self) -> list[bytes]:
        if not self._certificates:
            for slot, (wearable_key, gateway_key, bench) in enumerate(self._identities):
                wearer, keys = self.peers[slot].wearer, (wearable_key, gateway_key)
                self._certificates += self._authority.enroll(
                    wearer, self._number, slot, keys, bench=bench
                )
        return self._certificates


Groups = list[tuple[Cohort, list[int]]]


class Attendance:
    def __init__(self, recipe: Recipe, authority: Authority) -> None:
        self.peers: dict[str, Peer] = {}
        self.lobby = Lobby(recipe.schedule, recipe.privacy)
        self._recipe, self._authority = recipe, authority
        self._cohorts: list[Cohort] = []
        self._outdated = False
        self._round = 0
        self._opened_s = 0.0

    def enroll(self, wearers: dict[str, str]) -> None:
        """Everyone who is enrolled now, by address, in the order of enrollment."""
        self.peers = {
            address: self.peers.get(address) or Peer(address, wearer)
            for address, wearer in wearers.items()
        }
        self._outdated = True

    def hear(self, peer: Peer, report: wire.Report) -> None:
        identity = report.wearable_key, report.gateway_key, report.bench
        self._outdated |= identity != peer.identity
        peer.identity, peer.report, peer.absent = identity, report, False
        peer.spent = report.spent
        peer.met, peer.release, peer.heard_s = report.cohort, report.release, time.monotonic()
        self._place(peer)

    def can_train(self, peer: Peer) -> bool:
        report = peer.report
        free = report is not None and report.state == "free" and not peer.grouped
        return free and report is not None and report.round < self._round

    def has_anyone(self) -> bool:
        """Who could take part. Those of the last round may not have reported again yet."""
        return any(
            peer.report.state != "resting" if peer.report else peer.grouped and not peer.absent
            for peer in self.peers.values()
        )

    def too_many_rest(self) -> bool:
        """Some rest, and the others who answer are too few for a group."""
        states = self._states()
        return bool(states["resting"]) and (
            states["free"] + states["ready"] < self._recipe.privacy.min_group
        )

    def has_run_out(self) -> bool:
        """All are known to be on the bench, and the spent leave no cohort enough for a group."""
        peers = self.peers.values()
        if not (any(peer.spent for peer in peers) and all(peer.is_bench for peer in peers)):
            return False
        if self._outdated:
            self._deal()
        left = (sum(not peer.spent for peer in cohort.peers) for cohort in self._cohorts)
        return max(left) < self._recipe.privacy.min_group

    def open(self, round_number: int, still_grouped: Container[Peer]) -> None:
        self._round, self._opened_s = round_number, time.monotonic()
        self.lobby.open(self._opened_s)
        for peer in self.peers.values():
            peer.grouped = peer in still_grouped
            self._place(peer)

    def forget_the_silent(self) -> None:
        """A member who went away while it was ready would cost its group time, or its sum."""
        limit_s = MISSED_HEARTBEATS * wire.HEARTBEAT_S + self._recipe.schedule.reply_s
        since_s = time.monotonic() - limit_s
        for peer in self.peers.values():
            if peer.report and peer.heard_s < since_s:
                peer.report = None
                self._place(peer)

    def is_due(self) -> bool:
        if self._outdated:
            self._deal()
        waited_for = sum(1 for peer in self.peers.values() if peer.member or not peer.absent)
        return self.lobby.is_due(time.monotonic(), max(1, waited_for))

    def take(self) -> tuple[Groups, Groups]:
        """The groups of slow members, which the round does not wait for, and then its own."""
        slow, own = (
            [(self._cohorts[number], slots) for number, slots in groups.items()]
            for groups in (self.lobby.take_slow(), self.lobby.take())
        )
        overdue = time.monotonic() >= self.lobby.deadline_s
        for peer in self.peers.values():
            peer.absent |= peer.report is None and overdue and not peer.grouped
        for cohort, slots in slow + own:
            for slot in slots:
                cohort.peers[slot].grouped, cohort.peers[slot].report = True, None
        return slow, own

    def why_no_group(self) -> str:
        states = self._states()
        bench = sum(peer.is_bench for peer in self.peers.values())
        mixed = 0 < bench < sum(len(cohort.peers) for cohort in self._cohorts)
        return (
            f"{self.lobby.why_no_group()}. Enrolled: {len(self.peers)}, "
            f"not answering: {states['']}, resting: {states['resting']}"
            + (f", on the bench and so in groups apart: {bench}" if mixed else "")
        )

    def _states(self) -> Counter[str]:
        return Counter(peer.report.state if peer.report else "" for peer in self.peers.values())

    def _deal(self) -> None:
        """As a dry run deals its wearers. An ordinary wearable refuses a bench one as neighbor."""
        self._outdated, self._cohorts = False, []
        for bench in (False, True):
            peers = [p for p in self.peers.values() if p.identity and p.is_bench == bench]
            for places in cohorts_of(len(peers)):
                number, dealt = len(self._cohorts), [peers[place] for place in places]
                self._cohorts.append(Cohort(number, dealt, self._authority))
                for slot, peer in enumerate(dealt):
                    peer.member = Member(number, slot)
        self.lobby = Lobby(self._recipe.schedule, self._recipe.privacy)
        self.lobby.open(self._opened_s)
        for peer in self.peers.values():
            self._place(peer)

    def _place(self, peer: Peer) -> None:
        if peer.member is None or self._outdated:
            return
        if peer.grouped:
            self.lobby.excuse(peer.member)
        elif peer.report and peer.report.state == "ready":
            self.lobby.add(peer.member)
        elif peer.absent or (peer.report and not self.can_train(peer)):
            self.lobby.excuse(peer.member)
        else:
            self.lobby.remove(peer.member)
