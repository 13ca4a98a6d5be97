"""The coordinator's side of secure aggregation, for one group."""

from collections.abc import Sequence

import numpy as np

from hfedsl.messages import Group, Members, Seeds, Updates, members_of, slots_of
from hfedsl.model.blocks import WEARABLE
from hfedsl.model.recipe import Privacy
from hfedsl.model.updates import TALLY_BYTES, may_open
from hfedsl.native import core

SEED_BYTES = 32


def crowd_of(privacy: Privacy) -> int:
    """The smallest group that adds no noise for being small."""
    if not privacy.small_group_noise or privacy.masks == "off":
        return privacy.min_group
    sizes = range(privacy.min_group, core.MAX_GROUP + 1)
    return next(
        n
        for n in sizes
        if core.fewest_remaining(members_of(range(n)), privacy.min_group) >= core.CROWD
    )


class GroupSum:
    """Takes updates until it is closed, then seeds, and opens if every mask can be removed.

    Each block is summed over its own users, and opens or stays shut by the same rules.
    """

    def __init__(self, group: Group, bits: int, min_group: int, masks: str = "on") -> None:
        """`masks` is as in a recipe. Counted ones are not there, but are waited for alike."""
        self.group, self.masked = group, masks in ("on", "always")
        self._needs_seeds = masks != "off"
        self._opened: Updates | None = None
        self.remaining: Members | None = None
        self._bits, self._min_group = bits, min_group
        self._updates: dict[int, Updates] = {}
        self._seeds: dict[int, Seeds] = {}

    def add_updates(self, slot: int, updates: Updates) -> None:
        """A late update is dropped. Its own mask is never revealed, so it exposes nothing."""
        if self.remaining is None and self.group.members >> slot & 1:
            self._updates.setdefault(slot, updates)

    def close(self) -> Members:
        """Those who remain and are now asked for seeds; none if the group is abandoned."""
        if self.remaining is None:
            self.remaining = self._enough(members_of(self._updates), self.group.members)
        return self.remaining

    def remaining_of(self, block: int) -> Members:
        users = self.group.users_of(block)
        return self._enough(self.close() & users, users)

    def add_seeds(self, slot: int, seeds: Seeds) -> None:
        if self.remaining and slot in self._updates:
            self._seeds.setdefault(slot, seeds)

    def total(self) -> Updates:
        """The updates added up, with any masks still in. Integers wrap at their own width."""
        return [self._added(block) for block in zip(*self._updates.values(), strict=True)]

    @property
    def can_open(self) -> bool:
        """A member's seeds are not needed if all its neighbors have given theirs."""
        return bool(self.remaining) and not self._lacks_seeds(WEARABLE)

    def open(self) -> Updates | None:
        """Each block's exact sum over those who remain, or nothing for one that stays shut."""
        if self._opened is None and self.can_open:
            self._opened = [self._open(*each) for each in enumerate(self.total())]
        return self._opened

    def _enough(self, remaining: Members, users: Members) -> Members:
        return remaining if may_open(remaining, users, self._min_group) else 0

    def _added(self, block: Sequence[bytes]) -> bytes:
        if not (updates := [update for update in block if update]):
            return b""
        tally = np.zeros(TALLY_BYTES // 4, np.int32)
        values = np.zeros(len(updates[0]) - TALLY_BYTES, np.uint8).view(f"<i{self._bits // 8}")
        for update in updates:
            tally += np.frombuffer(update, tally.dtype, len(tally))
            values += np.frombuffer(update, values.dtype, offset=TALLY_BYTES)
        return tally.tobytes() + values.tobytes()

    def _open(self, block: int, total: bytes) -> bytes:
        if not self.remaining_of(block) or self._lacks_seeds(block):
            return b""
        return (
            core.apply_masks(total, self._bits, self._masks_left(block)) if self.masked else total
        )

    def _neighbors(self, slot: int, block: int) -> list[int]:
        return slots_of(core.neighbors_of(slot, self.group.users_of(block)))

    def _lacks_seeds(self, block: int) -> bool:
        if not self._needs_seeds:
            return False
        users = self.group.users_of(block)
        silent = (slot for slot in self._updates.keys() - self._seeds.keys() if users >> slot & 1)
        return any(o not in self._seeds for slot in silent for o in self._neighbors(slot, block))

    def _masks_left(self, block: int) -> list[tuple[bytes, bool]]:
        """Each seed whose mask did not cancel, and whether to subtract it."""
        own_seeds, masks = dict.fromkeys(slots_of(self.remaining_of(block)), 0), []
        for slot in own_seeds.keys() & self._seeds.keys():
            for index, other in enumerate(self._neighbors(slot, block)):
                pair = self._seeds[slot][block][2 * SEED_BYTES * index :][: 2 * SEED_BYTES]
                own_seeds[slot] ^= int.from_bytes(pair[:SEED_BYTES])
                if other not in own_seeds:
                    masks.append((pair[SEED_BYTES:], slot < other))
                elif other not in self._seeds:
                    own_seeds[other] ^= int.from_bytes(pair[SEED_BYTES:])
        return masks + [(seed.to_bytes(SEED_BYTES), True) for seed in own_seeds.values()]
