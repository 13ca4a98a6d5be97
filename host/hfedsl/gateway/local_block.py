"""A block of parameters that a gateway trains by itself, and sends to nobody."""

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.model.optimizers import Adam
from hfedsl.model.recipe import Recipe


class LocalBlock:
    """It starts from the published block, and weight decay pulls it back there."""

    def __init__(self, published: Floats, recipe: Recipe, steps_left: int) -> None:
        training, self._published = recipe.training, published.copy()
        self._change, self._steps = np.zeros_like(published), 0
        self._steps_left = max(1, steps_left)
        rate = recipe.mixing.own_rate
        self._adam = Adam(len(published), rate, training.weight_decay, self._steps_left)

    @property
    def parameters(self) -> Floats:
        return self._published + self._change

    def stands_on(self, published: Floats) -> bool:
        """False once others have moved the block: a group's work replaces one gateway's."""
        return np.array_equal(published, self._published)

    def learn(self, gradient: Floats) -> None:
        self._steps = min(self._steps + 1, self._steps_left)
        self._change = self._adam.apply(self._change, gradient, self._steps)
