"""The baseline without privacy: every wearable uploads its signal, and one float model trains."""

from typing import Any

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import RoundSummary
from hfedsl.errors import HfedslError
from hfedsl.gateway.sensing import augmentation_for
from hfedsl.model.optimizers import Adam
from hfedsl.native import core
from hfedsl.study.energy import Usage
from hfedsl.study.energy.prices import Prices
from hfedsl.study.methods.method import SHARED_MODEL, Setting, State
from hfedsl.study.parts.splits import by_wearer
from hfedsl.study.wearables.bench import pooled_windows, seeded_bytes

BYTES_PER_SAMPLE = 2


class Centralized:
    """A round is one epoch over the pooled windows."""

    def __init__(self, setting: Setting) -> None:
        from hfedsl.model.keras_network import KerasNetwork
        from hfedsl.model.tensorflow import tf

        self._setting, self._tf = setting, tf
        recipe, schedule = setting.recipe, setting.recipe.centralized
        if recipe.differential_privacy.epsilon:
            raise HfedslError(
                "--method centralized uploads the signal, so it has no differential privacy"
            )
        self._labels, self._windows = pooled_windows(
            setting.parts, recipe, setting.peaks, setting.labeller
        )
        if not len(self._labels):
            raise HfedslError("the labelled signal gave no usable window to train on")
        self.rounds = schedule.epochs
        self.notes: list[str] = []
        samples = sum(part.recording.samples.size for part in setting.parts)
        self.usage = Usage(
            Prices(recipe, setting.architecture, split=False), len(by_wearer(setting.parts))
        )
        self.usage.add_upload(BYTES_PER_SAMPLE * samples)
        self._network = KerasNetwork(setting.architecture.whole)
        self._gradient = tf.function(self._trace_gradient, autograph=False, reduce_retracing=True)
        self._parameters = setting.initial_parameters
        self._steps_per_epoch = -(-len(self._labels) // schedule.batch)
        steps = schedule.epochs * self._steps_per_epoch
        self._adam = Adam(len(self._parameters), schedule.rate, recipe.training.weight_decay, steps)

    def play_round(self, number: int) -> RoundSummary:
        recipe, seed = self._setting.recipe, self._setting.bench.seed
        order = np.random.default_rng([seed, 2, number]).permutation(len(self._labels))
        windows, labels = self._windows[order], self._labels[order].astype(np.int32)
        augmentation = augmentation_for(recipe.augmentation, self._setting.architecture)
        core.augment(windows, augmentation, seeded_bytes(seed, f"epoch {number}"))
        totals = np.zeros(2)
        for index in range(self._steps_per_epoch):
            rows = slice(index * recipe.centralized.batch, (index + 1) * recipe.centralized.batch)
            gradient, sums = self._gradient(self._parameters, windows[rows], labels[rows])
            step = (number - 1) * self._steps_per_epoch + index + 1
            self._parameters = self._adam.apply(self._parameters, gradient.numpy(), step)
            totals += sums.numpy()
        loss, accuracy = (totals / len(labels)).tolist()
        return RoundSummary(number, len(by_wearer(self._setting.parts)), loss, accuracy, 0)

    def figures(self) -> dict[str, Any]:
        return {}

    def models(self) -> dict[str, Floats]:
        return {SHARED_MODEL: self._parameters}

    def state(self) -> State:
        return {"parameters": self._parameters, "optimizer": self._adam.state}

    def restore(self, state: State) -> None:
        self._parameters, self._adam.state = state["parameters"], state["optimizer"]

    def _trace_gradient(self, parameters: Any, windows: Any, labels: Any) -> tuple[Any, Any]:
        tf = self._tf
        inputs = tf.cast(windows, tf.float32) * 2.0**core.WINDOW_EXPONENT
        weights = tf.gather(self._setting.recipe.class_weights, labels)
        weights /= tf.cast(tf.size(labels), tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            objective, losses, right = self._network.score(parameters, inputs, labels, weights)
        return tape.gradient(objective, parameters), tf.reduce_sum([losses, right], axis=1)
