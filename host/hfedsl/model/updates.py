"""The integer form of a recipe's updates, and what differential privacy lets them spend."""

import math
from dataclasses import dataclass
from functools import cache

from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe import DifferentialPrivacy, Recipe
from hfedsl.native import core

TALLY_SIZE = 5
TALLY_BYTES = 4 * TALLY_SIZE


@dataclass(frozen=True)
class Budget:
    """Gaussian mechanisms, composed exactly, with no amplification by sampling.

    Neighboring data sets differ in whether one wearer's whole contribution is there or is zero.
    Each sum is one mechanism over all blocks and their tallies. Its noise is that of the fewest
    members for whom a sum opens, so any further member only adds to it.
    """

    noise_multiplier: float
    sensitivity: float  # of one sum, in clip norms
    delta: float
    sums: int  # how many one wearer can afford to enter

    def epsilon(self, sums: int) -> float:
        from dp_accounting import get_epsilon_gaussian

        if not sums:
            return 0.0
        deviation = self.noise_multiplier / (self.sensitivity * math.sqrt(sums))
        return float(get_epsilon_gaussian(deviation, self.delta))


def budget_of(recipe: Recipe, *, split: bool) -> Budget | None:
    wanted = recipe.differential_privacy
    if not wanted.epsilon:
        return None
    if recipe.training.mean_of_steps:
        raise HfedslError("fednova needs the members' steps, which differential privacy hides")
    # Only a head can have more values than the wearable has bytes.
    layout = Layout.of(recipe, Architecture.of(recipe))
    heads = layout.heads
    values = max(core.WORKSPACE_BYTES, *(head.architecture.head.parameter_count for head in heads))
    at_once = len(heads if recipe.mixing.choose_after else recipe.data.tasks) // layout.turns
    return _budget(wanted, recipe.training.rounds, 1 + at_once * split, values)


@cache
def _budget(wanted: DifferentialPrivacy, rounds: int, blocks: int, values: int) -> Budget:
    from dp_accounting import get_sigma_gaussian

    # Rounding moves each value by less than a step.
    rounding = math.sqrt(values) / core.UpdateFormat(1, 32, 1, 0).bound
    sensitivity = math.sqrt(
        blocks * ((1 + rounding) ** 2 + TALLY_SIZE / core.TALLY_NOISE_FACTOR**2)
    )
    for_one_sum = get_sigma_gaussian(wanted.epsilon, wanted.delta) * sensitivity * (1 + 1e-6)
    if wanted.noise_multiplier is None:
        return Budget(for_one_sum * math.sqrt(rounds), sensitivity, wanted.delta, rounds)
    if wanted.noise_multiplier < for_one_sum:
        raise HfedslError(
            f"differential_privacy.epsilon pays for no round at this noise_multiplier; "
            f"one round needs {for_one_sum:.3g}"
        )
    sums = int((wanted.noise_multiplier / for_one_sum) ** 2)
    return Budget(wanted.noise_multiplier, sensitivity, wanted.delta, sums)


def update_format(recipe: Recipe, *, split: bool, head: bool = False) -> core.UpdateFormat:
    """A head sees only noised vectors, and shared noise hides nothing where masks are off."""
    training, privacy = recipe.training, recipe.privacy
    small_group_noise = 0 if head or privacy.masks == "off" else privacy.small_group_noise
    if (budget := budget_of(recipe, split=split)) is None:
        return core.UpdateFormat(training.update_clip, training.update_bits, 0, small_group_noise)
    if budget.noise_multiplier > core.MAX_NOISE_MULTIPLIER:
        raise HfedslError(
            f"differential privacy would need a noise multiplier of {budget.noise_multiplier:.0f}, "
            f"and {core.MAX_NOISE_MULTIPLIER:.0f} is the most: raise epsilon or train fewer rounds"
        )
    return core.UpdateFormat(training.update_clip, 32, budget.noise_multiplier, small_group_noise)


def may_open(remaining: int, group: int, min_group: int) -> bool:
    """Whether the sum of those who remain of a group may be opened. Each has a bit for a slot."""
    enough = remaining.bit_count() >= core.fewest_remaining(group, min_group)
    return enough and core.in_one_piece(remaining, group)


def value_bytes(count: int, bits: int) -> int:
    """An update's values fill whole words."""
    return -(-count * bits // 32) * 4
