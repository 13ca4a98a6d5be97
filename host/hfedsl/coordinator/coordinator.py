"""The coordinator's side of a round."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Floats
from hfedsl.coordinator.group_sum import GroupSum, crowd_of
from hfedsl.coordinator.strategies import MeanUpdate, Strategy, strategy_for
from hfedsl.coordinator.sums import BlockSum
from hfedsl.errors import HfedslError
from hfedsl.messages import Group, Members, PublishedModel, members_of
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import WEARABLE, Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import update_format
from hfedsl.native import core

MOST_ROUNDS_BEHIND = 5  # of one sum; a longer step on an old gradient would overshoot


class RoundSummary(NamedTuple):
    """Over the training batches of all members, noise and augmentation included."""

    round: int
    members: int
    loss: float
    accuracy: float
    clipped: int  # updates that were longer than the clip norm


def cohorts_of(count: int) -> list[range]:
    """Members, dealt into cohorts of nearly equal size. Groups form within a cohort."""
    cohorts = -(-count // core.MAX_GROUP)
    return [range(first, count, cohorts) for first in range(cohorts)]


class Coordinator:
    def __init__(
        self, recipe: Recipe, architecture: Architecture, parameters: Floats, *, split: bool
    ) -> None:
        self.parameters = parameters
        self.steps = 0  # sums applied; a round without one is no step
        self._layout = Layout.of(recipe, architecture, split=split)
        self.moved_at = np.zeros(len(self._layout.blocks), np.int64)  # each block's last step
        # One for each turn, or the others' turns would count as gradients of 0.
        rounds = math.ceil(recipe.training.rounds / self._layout.turns)
        training = recipe.training.model_copy(update={"rounds": rounds})
        self._strategies = [
            strategy_for(training, self._layout.matrices) for _ in range(self._layout.turns)
        ]
        self._recipe = recipe
        self._on_wearable = architecture.on_wearable(split=split)
        adapts = recipe.mixing.adaptive_cut and not architecture.excess
        self._whole = architecture.whole if adapts else None
        self._round_number = 0
        self._sums: list[BlockSum] = []
        self._form = update_format(recipe, split=split)

    def publish(self, round_number: int) -> PublishedModel:
        own = self.parameters[self._layout.before_cut(self._task)]
        heads = self.parameters[len(own) :]
        self._round_number = round_number
        self._sums = [BlockSum(block.size, self._form) for block in self._layout.blocks]
        whole = self._whole.quantize(self.parameters) if self._whole else b""
        return PublishedModel(
            round_number, self.steps, self._on_wearable.quantize(own), heads, whole
        )

    def form_group(
        self, ready_slots: Sequence[int], trained: Iterable[Sequence[int]] = ()
    ) -> GroupSum | None:
        """Of those in one cohort who are ready. None if they are too few.

        With a mixed recipe, `trained` names the blocks of each one's update.
        """
        min_group = self._recipe.privacy.min_group
        if len(ready_slots) < min_group:
            return None
        users = self._users(ready_slots, trained) if self._recipe.is_mixed else ()
        group = Group(self._round_number, members_of(ready_slots), self.steps, users)
        return GroupSum(group, self._form.bits, min_group, self._recipe.privacy.masks)

    def add_sum(self, group_sum: GroupSum) -> None:
        """Adds the blocks that opened to the round."""
        members, totals = group_sum.close().bit_count(), group_sum.open() or []
        times = self._rounds_behind(group_sum.group)
        if len(totals) == 1:  # wearables with no cut send all blocks as one
            for block, own in zip(self._layout.blocks, self._sums, strict=True):
                own.add(totals[0], members, block.start, times)
            return
        for number, total in enumerate(totals):
            if total:
                self._sums[number].add(total, group_sum.remaining_of(number).bit_count(), 0, times)

    def apply(self) -> RoundSummary | None:
        """Ends the round. Gives None, and leaves the model, if no group formed."""
        summed = [number for number, each in enumerate(self._sums) if each.weight > 0]
        if WEARABLE not in summed:
            return None
        gradient, moves = np.zeros_like(self.parameters), np.zeros(len(self.parameters), bool)
        for number in summed:
            span = self._layout.blocks[number].span
            places = self._layout.before_cut(self._task) if number == WEARABLE else span
            gradient[places], moves[places] = self._sums[number].mean(), True
        moves[: self._layout.frozen] = False
        update = MeanUpdate(gradient, self._sums[WEARABLE].local_steps)
        step = self.steps // self._layout.turns + 1
        parameters = self._strategy.apply(self.parameters, update, step)
        if np.shape(parameters) != self.parameters.shape or not np.isfinite(parameters).all():
            name = self._recipe.training.strategy
            raise HfedslError(f"the strategy {name} gave no finite model of the same size")
        self.parameters = np.where(moves, np.asarray(parameters, np.float32), self.parameters)
        scores = self._scores()
        self.steps += 1
        self.moved_at[summed] = self.steps
        clipped = sum(block.clipped for block in self._sums)
        return RoundSummary(self.steps, self._sums[WEARABLE].members, *scores, clipped)

    def state(self) -> dict[str, NDArray[Any]]:
        return {
            "parameters": self.parameters,
            "strategy": self._strategy.state,
            "steps": np.array(self.steps),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.parameters, self.steps = state["parameters"], int(state["steps"])
        self._strategy.state = state["strategy"].copy()

    @property
    def _task(self) -> int:
        """The first of those that train in this round."""
        return self._layout.tasks_in(self.steps)[0]

    @property
    def _strategy(self) -> Strategy:
        return self._strategies[self._task]

    def _rounds_behind(self, group: Group) -> int:
        """A sum stands for each model that its members missed, unless it is noised."""
        if group.members.bit_count() < crowd_of(self._recipe.privacy):
            return 1
        return min(1 + self.steps - group.step, MOST_ROUNDS_BEHIND)

    def _users(self, slots: Sequence[int], trained: Iterable[Sequence[int]]) -> tuple[Members, ...]:
        """A block that is personal or below the floor has none."""
        users = [0] * len(self._layout.blocks)
        for slot, blocks in zip(slots, trained, strict=True):
            for block in blocks:
                users[block] |= 1 << slot
        return tuple(
            0 if block.personal or own.bit_count() < self._recipe.privacy.min_group else own
            for block, own in zip(self._layout.blocks, users, strict=True)
        )

    def _scores(self) -> tuple[float, float]:
        """That task's loss and accuracy, which are unknown while its heads stay local."""
        blocks = [h.blocks[0] for h in self._layout.heads if h.task == self._task] or [WEARABLE]
        if not (sums := [self._sums[block] for block in blocks if self._sums[block].members]):
            return math.nan, math.nan
        return sums[0].loss_and_accuracy(*sums[1:])
