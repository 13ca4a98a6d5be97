"""Who is ready, and when a round has waited long enough. The caller keeps the clock."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from hfedsl.coordinator.group_sum import crowd_of
from hfedsl.messages import Member
from hfedsl.model.recipe import Privacy
from hfedsl.model.round_settings import Schedule

PATIENCE = 1.5  # times a member's last reply
MOST_HELD_ROUNDS = 10
SLOW_FACTOR = 3  # times the median reply
SLOW_QUORUM = 0.7  # of a cohort's slow members

Groups = dict[int, list[int]]  # slots, by cohort


class Lobby:
    """A round waits for everyone or, with `schedule.first`, for that many; never past its deadline.

    A group moves at its slowest member's pace. So when rounds do not wait for everyone, members
    whose replies are slow form groups of their own, which no round waits for. Prompt members take
    turns to fill those up until they need no noise for being small. Where the slow are too few for
    a group, they join the others now and then.
    """

    def __init__(self, schedule: Schedule, privacy: Privacy) -> None:
        self.deadline_s = 0.0
        self.waits_for_everyone = not schedule.first
        self._schedule, self._min_group = schedule, privacy.min_group
        self._crowd = crowd_of(privacy)
        self._ready: dict[int, set[int]] = defaultdict(set)  # slots, by cohort
        self._held: set[Member] = set()  # ready, but slow
        self._lent: set[Member] = set()  # to a slow group, and not ready since
        self._times_lent: Counter[Member] = Counter()
        self._excused: set[Member] = set()
        self._groupable = self._waiting = 0
        self._reply_s: dict[Member, float] = {}
        self._slow: set[Member] = set()
        self._held_rounds = 0

    def open(self, now_s: float) -> None:
        """Starts a round. Those who were ready and not taken stay ready."""
        self.deadline_s = now_s + self._schedule.deadline_s
        self._excused.clear()
        if self._schedule.first and self._reply_s:
            limit_s = SLOW_FACTOR * median(self._reply_s.values())
            self._slow = {member for member, reply_s in self._reply_s.items() if reply_s > limit_s}

    def add(self, member: Member) -> None:
        """The member holds an update."""
        self._excused.discard(member)
        self._lent.discard(member)
        if member in self._slow and member.slot not in self._ready[member.cohort]:
            self._held.add(member)
        else:
            self._seat(member, present=True)

    def excuse(self, member: Member) -> None:
        """The member holds no update, and is not waited for in this round."""
        self.remove(member)
        self._excused.add(member)

    def remove(self, member: Member) -> None:
        self._seat(member, present=False)
        self._held.discard(member)
        self._excused.discard(member)

    def is_due(self, now_s: float, enrolled: int) -> bool:
        everyone = self._waiting + len(self._held) + len(self._excused) >= enrolled
        # While most are away, deadlines set the pace, or a few would play every round alone.
        first = self._schedule.first or enrolled
        first = max(first - len(self._lent), min(first, self._crowd))
        wanted = max(1, min(first, enrolled / 2 if everyone else enrolled))
        if self._groupable < wanted and (everyone or now_s >= self.deadline_s):
            self._let_slow_in()
        return now_s >= self.deadline_s or self._groupable >= wanted

    def take_slow(self) -> Groups:
        """Before `take`. Such a sum joins the round in which it opens; till then, excuse them."""
        ready, slow = _by_cohort(self._held), Counter(cohort for cohort, _ in self._slow)
        groups = {
            cohort: slots
            for cohort, slots in ready.items()
            if len(slots) >= max(self._min_group, SLOW_QUORUM * slow[cohort])
        }
        self._held = {member for member in self._held if member.cohort not in groups}
        return {cohort: self._filled_up(cohort, slots) for cohort, slots in groups.items()}

    def take(self) -> Groups:
        """Each cohort that has enough members ready."""
        self._held_rounds = self._held_rounds + 1 if self._held else 0
        if self._held_rounds > MOST_HELD_ROUNDS:
            self._let_slow_in()
        groups = {
            cohort: sorted(slots)
            for cohort, slots in sorted(self._ready.items())
            if len(slots) >= self._min_group
        }
        for cohort in groups:
            del self._ready[cohort]
        self._waiting -= self._groupable
        self._groupable = 0
        return groups

    def patience_s(self, members: Iterable[Member], at_least_s: float = 0) -> float:
        """How long after asking to wait for these members, who still owe updates or seeds."""
        if self.waits_for_everyone:
            return self._schedule.reply_s
        usual_s = (self._reply_s.get(member, math.inf) for member in members)
        return min(self._schedule.reply_s, max(at_least_s, PATIENCE * max(usual_s, default=0)))

    def usual_reply_s(self, members: Iterable[Member]) -> float:
        """The longest that one of them took last time, or 0 if none has replied yet."""
        return max((self._reply_s.get(member, 0) for member in members), default=0)

    def replied(self, member: Member, reply_s: float) -> None:
        """How long the member took to send its update once it was asked, even if too long."""
        self._reply_s[member] = reply_s

    def why_no_group(self) -> str:
        most = max(map(len, self._ready.values()), default=0)
        where = "" if most == self._waiting else f", at most {most} of them in one cohort"
        return (
            f"{self._waiting} wearables were ready{where}, and a group needs {self._min_group} "
            "(privacy.min_group)"
        )

    def _filled_up(self, cohort: int, slots: list[int]) -> list[int]:
        lacking = self._crowd - len(slots)
        if not 0 < lacking <= len(self._ready[cohort]) - self._crowd:
            return slots
        prompt = [Member(cohort, slot) for slot in sorted(self._ready[cohort])]
        lent = sorted(prompt, key=self._times_lent.__getitem__)[:lacking]
        self._lent.update(lent)
        self._times_lent.update(lent)
        for member in lent:
            self._seat(member, present=False)
        return sorted(slots + [member.slot for member in lent])

    def _let_slow_in(self) -> None:
        self._held_rounds = 0
        while self._held:
            self._seat(self._held.pop(), present=True)

    def _seat(self, member: Member, *, present: bool) -> None:
        slots = self._ready[member.cohort]
        before = len(slots)
        (slots.add if present else slots.discard)(member.slot)
        self._waiting += len(slots) - before
        self._groupable += self._usable(len(slots)) - self._usable(before)

    def _usable(self, count: int) -> int:
        return count if count >= self._min_group else 0


def _by_cohort(members: Iterable[Member]) -> Groups:
    groups: Groups = defaultdict(list)
    for cohort, slot in sorted(members):
        groups[cohort].append(slot)
    return groups
