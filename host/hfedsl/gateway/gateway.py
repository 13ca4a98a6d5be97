"""The gateway's side of a round, for one wearable."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.errors import HfedslError
from hfedsl.gateway.head import HeadTrainer
from hfedsl.gateway.held_heads import HeadSteps, HeldHeads
from hfedsl.gateway.plans import plan_for, steps_for
from hfedsl.gateway.selection import Condition, rule_for
from hfedsl.gateway.work import Work
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable
from hfedsl.messages import Certificates, Group, Members, PublishedModel, Seeds, Updates
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import WEARABLE, Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import budget_of, may_open, update_format, value_bytes
from hfedsl.native import core

JUDGE_EVERY_S = 60.0
# Each block has sessions of its own, so that no two share a mask or a rounding.
BLOCK_SESSION_SHIFT = 26


@dataclass
class _Round:
    model_step: int
    steps: int = 0
    windows: int = 0


class Gateway:
    """It takes a trainer for each of the recipe's heads, of which `head` names its own.

    With none, the whole model trains on the wearable.
    """

    def __init__(
        self,
        wearable: Wearable,
        recipe: Recipe,
        architecture: Architecture,
        trainers: Sequence[HeadTrainer],
        secret: bytes,
        head: str = "",
    ) -> None:
        self.split = bool(trainers)
        self._layout = Layout.of(recipe, architecture, split=self.split)
        self.heads = HeldHeads(recipe, self._layout, trainers, head or recipe.head_names[0])
        self.wearable = wearable
        self.work = Work()
        self.sums_entered = 0
        self.condition: Condition | None = None
        self.objection: str | None = None  # why it is not fit to train
        self.resume_at = (0, 0)  # the wearable's epoch and draws in an interrupted run
        self._recipe = recipe
        self._architecture = architecture
        self._secret = secret
        self._form = update_format(recipe, split=self.split, head=True)
        self._budget = budget_of(recipe, split=self.split)
        self._rule = rule_for(recipe.selection)
        self._judged_s = -math.inf
        self._last_session = 0
        self._maskers: dict[int, core.GatewayMasker] = {}  # by block
        self._sent: dict[int, Members] = {}  # the groups of the blocks in its last update
        self._round: _Round | None = None
        self._loaded: bytes | None = None  # the weights that the wearable is known to hold
        self._stored = 0
        self._steps = 0

    def prepare(self) -> Procedure[None]:
        """Gives the wearable its plan."""
        self._loaded = None
        if not self._stored:  # its first labels need not wait for the next judgement
            self._judged_s = -math.inf
        self._stored = (yield from self.wearable.status()).labelled
        batch, self._steps = steps_for(self._recipe, self._stored)
        yield from self.wearable.adopt(
            plan_for(self._recipe, self._architecture, batch, split=self.split)
        )

    def public_keys(self, authority: bytes) -> Procedure[tuple[bytes, bytes]]:
        """The wearable's key and the gateway's, for the authority to sign."""
        status = yield from self.wearable.status()
        if status.bench:
            yield from self.wearable.trust(authority)
        secret_key = hashlib.blake2b(b"masks", digest_size=32, key=self._secret).digest()
        new_masker = partial(core.GatewayMasker, secret_key, authority, status.bench)
        self._maskers = {head.blocks[0]: new_masker() for head in self._layout.heads}
        return status.public_key, new_masker().public_key()

    def meet(self, cohort: Sequence[Certificates], slot: int) -> Procedure[None]:
        """Agrees on a key with each member of the cohort, once."""
        for certificates in (cohort[slot], *cohort[:slot], *cohort[slot + 1 :]):
            yield from self.wearable.introduce(certificates.wearable)
            for masker in self._maskers.values():
                masker.introduce(certificates.gateway)

    def is_fit(self, now_s: float) -> Procedure[bool]:
        """Judges battery, link and data, afresh once a minute of the caller's clock."""
        if now_s - self._judged_s >= JUDGE_EVERY_S:
            status = yield from self.wearable.status()
            self._judged_s, self._stored = now_s, status.labelled
            self.condition = Condition(status.battery, self.wearable.channel.quality, status.fresh)
            self.objection = self._rule.objection(self.condition)
        return self.objection is None

    def offer(self, model: PublishedModel, now_s: float) -> Procedure[bool]:
        """Trains if it is fit to. Whether it is then ready is all that the coordinator is told."""
        return (yield from self.is_fit(now_s)) and (yield from self.train(model))

    @property
    def is_spent(self) -> bool:
        """Whether its privacy budget, or every window's releases, are used up."""
        no_windows = self.condition is not None and not self.condition.fresh_windows
        return no_windows or self._over_budget()

    @property
    def has_update(self) -> bool:
        return self._round is not None

    @property
    def trained_blocks(self) -> list[int]:
        """Those that its update is for. The coordinator needs them to form their groups."""
        return [WEARABLE, *self.heads.trained_blocks()]

    def drop_update(self) -> None:
        self._round = None

    def train(self, model: PublishedModel) -> Procedure[bool]:
        """A round's local steps. False for want of fitting windows or of privacy budget."""
        self._round = None
        if self._over_budget() or self.heads.sits_out(model):
            return False
        uncut = b"" if self.split else model.whole_weights
        yield from self._load(uncut or model.wearable_weights)
        yield from self.wearable.begin(model.round_number, *self.resume_at)
        self.heads.begin(model)
        steps = _Round(model.step)
        for _ in range(self._steps):
            if not (count := (yield from self._step())):
                break
            steps.steps += 1
            steps.windows += count
        self.work.forwards += steps.windows
        self.work.steps += steps.steps
        has_learnt = self.heads.trained_blocks() if self.split else steps.windows
        self._round = steps if has_learnt else None
        return self.has_update

    def contribute(self, group: Group) -> Procedure[Updates]:
        """Each block's update, masked for its users, or else learnt here. Each is given once."""
        steps, self._round = self._round, None
        if steps is None:
            raise RuntimeError("there is no update to contribute")
        session, members, step, _ = group
        if session <= self._last_session:
            raise HfedslError(f"the masks of round {session} have been used")
        self.sums_entered, self._last_session, self._sent = self.sums_entered + 1, session, {}
        training, blocks = self._recipe.training, self._layout.blocks
        freshness = self._recipe.schedule.weight_of(max(0, step - steps.model_step))
        weight = min(steps.windows, self._stored, training.max_weight) / training.max_weight
        weight *= freshness
        size = value_bytes(blocks[WEARABLE].span.stop, self._form.bits)
        updates = [b""] * len(blocks)
        updates[WEARABLE] = yield from self.wearable.finish(weight, session, members, size)
        self.work.updates += 1
        if self._recipe.privacy.masks != "off":
            self.work.neighbors += min(core.NEIGHBORS, members.bit_count() - 1)
        if group.users:
            weight = freshness  # or two blocks' sums of weights could differ by one member's
        for block, gradient, head in self.heads.gradients():
            if training.mean_of_steps:
                gradient /= np.float32(steps.steps)
            if self._may_send(block, users := group.users_of(block)):
                updates[block] = self._masked(block, users, gradient, weight, head)
            else:
                self.heads.learn_alone(block, gradient)
        return updates

    def reveal(self, session: int, remaining: Members) -> Procedure[Seeds]:
        """For each block of whose users enough remain."""
        privacy = self._recipe.privacy
        if not privacy.generates_masks:
            return []
        seeds = [b""] * len(self._layout.blocks)
        seeds[WEARABLE] = yield from self.wearable.reveal(session, remaining)
        for block, users in self._sent.items():
            if may_open(users & remaining, users, privacy.min_group):
                seeds[block] = self._maskers[block].reveal(_own(session, block), users & remaining)
        return seeds

    def state(self) -> dict[str, int]:
        """To be stored before a contribution leaves: it holds the budget spent and masks used."""
        return {"sums_entered": self.sums_entered, "last_session": self._last_session}

    def restore(self, state: Mapping[str, int]) -> None:
        self.sums_entered, self._last_session = state["sums_entered"], state["last_session"]

    def _over_budget(self) -> bool:
        return self._budget is not None and self.sums_entered >= self._budget.sums

    def _may_send(self, block: int, users: Members) -> bool:
        enough = users.bit_count() >= self._recipe.privacy.min_group
        return enough and not self._layout.blocks[block].personal

    def _masked(
        self, block: int, users: Members, gradient: Floats, weight: float, head: HeadSteps
    ) -> bytes:
        privacy, session = self._recipe.privacy, _own(self._last_session, block)
        fewest = core.fewest_remaining(users, privacy.min_group)
        means = (head.loss_sum / head.windows, head.correct / head.windows)
        update = self._form.encode(gradient, weight, *means, fewest, self._secret, session)
        self._sent[block] = users
        if not privacy.generates_masks:
            return update
        return self._maskers[block].mask(session, users, privacy.min_group, update, self._form.bits)

    def _load(self, weights: bytes) -> Procedure[None]:
        old, self._loaded = self._loaded, None
        yield from self.wearable.amend(old, weights) if old else self.wearable.load(weights)
        self._loaded = weights
        self.work.loads += 1

    def _step(self) -> Procedure[int]:
        if not self.split:
            count = yield from self.wearable.train()
            self.work.backwards += count
            return count
        labels, cuts = yield from self.wearable.forward()
        if len(labels):
            scales, gradients = yield from self.heads.step(labels, cuts)
            self.work.backwards += int(np.count_nonzero(scales))
            yield from self.wearable.backward(scales, gradients)
        return len(labels)


def _own(session: int, block: int) -> int:
    return session + (block - 1 << BLOCK_SESSION_SHIFT)
