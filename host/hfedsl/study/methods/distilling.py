"""A small head that imitates one that the wearable cannot run. It learns from no wearer's data."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from hfedsl.arrays import Floats, Int8s, Labels
from hfedsl.data import load
from hfedsl.gateway.sensing import augmentation_for
from hfedsl.model.architecture import Architecture
from hfedsl.model.optimizers import Adam
from hfedsl.model.recipe import Augmentation, Recipe
from hfedsl.native import core
from hfedsl.study.parts.splits import parts_of
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.wearables.bench import pooled_windows, seeded_bytes

MADE_UP_COHORT = "synthetic:16x4"
SPREAD = Augmentation(flip=0.5, log_gain=0.5, feature_noise=0.7)
CUT_NOISE = 0.25
STEPS, BATCH, RATE, TEMPERATURE = 1500, 256, 0.01, 2.0


def note_on(figures: dict[str, Any]) -> str:
    own = figures.get("gateway_accuracy")
    return (
        "the wearable cannot run the head, so these figures are of a small one distilled from it; "
        f"they agree on {figures['agreement']:.2%} of test windows"
        + ("" if own is None else f", and the gateway's own gets {own:.2%} right in float")
    )


class Distiller:
    def __init__(self, recipe: Recipe, widths: tuple[int, ...], seed: int) -> None:
        from hfedsl.model.keras_network import KerasNetwork
        from hfedsl.model.tensorflow import tf

        self._recipe, self._widths, self._seed, self._tf = recipe, widths, seed, tf
        self._large = Architecture.of(recipe)
        self._small = Architecture.of(recipe.with_small_head(widths))
        self._before_cut = self._large.wearable.parameter_count
        self._teacher = tf.function(KerasNetwork(self._large.head), autograph=False)
        self._student = KerasNetwork(self._small.head)
        self._gradient = tf.function(self._trace_gradient, autograph=False)
        made_up = load(MADE_UP_COHORT, recipe.signal.kind)
        # Its own labels serve only to have its windows stored.
        own = recipe.with_keys(data={"classes": (), "task": ""}, training={"class_weights": {}})
        own = tailored(own, made_up)
        self._windows = pooled_windows(parts_of(made_up, own.data), own, "annotated")[1]

    def distil(self, parameters: Floats) -> Floats:
        """The same layers up to the cut, followed by the small head."""
        random = np.random.default_rng([self._seed, 3])
        head = self._small.initial_parameters(self._seed)[self._before_cut :]
        adam = Adam(len(head), RATE, 0, STEPS)
        for step in range(1, STEPS + 1):
            points = self._points(parameters, random, step)
            scores = self._teacher(parameters[self._before_cut :], points)
            head = adam.apply(head, self._gradient(head, points, scores).numpy(), step)
        return np.concatenate([parameters[: self._before_cut], head])

    def figures(
        self, large: dict[str, Floats], small: dict[str, Floats], labels: Labels, windows: Int8s
    ) -> dict[str, Any]:
        """`distilled` in metrics.json: means over a run's models, on held-out windows."""
        if not len(windows):
            return {"head": list(self._widths), "agreement": 0.0}
        each = [self._compare(large[name], small[name], labels, windows) for name in large]
        means = {key: float(np.mean([own[key] for own in each])) for key in each[0]}
        return {"head": list(self._widths), "windows": len(windows)} | means

    def _compare(
        self, large: Floats, small: Floats, labels: Labels, windows: Int8s
    ) -> dict[str, float]:
        """The float score of the large head, and how often the int8 small one gives its class."""
        head, whole = large[self._before_cut :], self._small.whole
        batches = np.split(windows, range(BATCH, len(windows), BATCH))
        scores = (self._teacher(head, self._cuts(large, some)).numpy() for some in batches)
        wanted = np.concatenate([some.argmax(1) for some in scores])
        given = whole.run(whole.quantize(small), windows).argmax(1)
        f1 = f1_score(labels, wanted, labels=np.unique(labels), average="macro", zero_division=0)
        return {
            "agreement": float(np.mean(given == wanted)),
            "gateway_accuracy": float(np.mean(wanted == labels)),
            "gateway_macro_f1": float(f1),
        }

    def _cuts(self, parameters: Floats, windows: Int8s) -> Floats:
        table = self._large.wearable
        weights = table.quantize(parameters[: self._before_cut])
        return table.output.real(table.run(weights, windows))

    def _points(self, parameters: Floats, random: np.random.Generator, step: int) -> Floats:
        """Cuts of made-up beats; on a clipped cut's sphere, also near them and anywhere."""
        windows = self._windows[random.integers(len(self._windows), size=BATCH)]
        key = seeded_bytes(self._seed, f"distil {step}")
        core.augment(windows, augmentation_for(SPREAD, self._large), key)
        points = self._cuts(parameters, windows)
        if self._recipe.privacy.clip:
            points[: BATCH // 4] = 0
            half = points[: BATCH // 2]
            half += random.normal(0, CUT_NOISE, half.shape)
            half /= np.linalg.norm(half, axis=1, keepdims=True)
        return points

    def _trace_gradient(self, head: Any, points: Any, scores: Any) -> Any:
        tf = self._tf
        with tf.GradientTape() as tape:
            tape.watch(head)
            losses = tf.nn.softmax_cross_entropy_with_logits(
                tf.nn.softmax(scores / TEMPERATURE), self._student(head, points) / TEMPERATURE
            )
            loss = tf.reduce_mean(losses)
        return tape.gradient(loss, head)
