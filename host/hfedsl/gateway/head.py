"""One training step of the head, for any number of gateways at once."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from hfedsl.arrays import Floats, Int8s, Labels
from hfedsl.model.joint_labels import Classes
from hfedsl.model.layer_table import LayerTable
from hfedsl.model.recipe import Recipe
from hfedsl.native import thread_count

GATEWAYS_PER_CALL = 16


class HeadJob(NamedTuple):
    parameters: Floats
    labels: Labels | Classes  # a window of -1 gives no loss and no gradient
    cuts: Int8s  # flat


class HeadResult(NamedTuple):
    parameter_gradient: Floats  # the batch's mean
    cut_scales: Floats  # each window's gradient at the cut is its scale times its int8 row
    cut_gradients: Int8s
    loss_sum: float
    correct: float


class HeadTrainer:
    """Runs one compiled step of fixed shape for each gateway in turn.

    So a gateway's result has the same bits whoever else is in the call, and on any number of
    threads, which one large matrix product would not promise.
    """

    def __init__(self, table: LayerTable, recipe: Recipe) -> None:
        from hfedsl.model.keras_network import KerasNetwork
        from hfedsl.model.tensorflow import tf

        self._tf = tf
        self._network = KerasNetwork(table)
        self._part_sizes = [n for rows, columns in table.matrices for n in (rows * columns, rows)]
        self._batch = recipe.training.batch
        self._class_weights = recipe.class_weights
        self._easy_below = recipe.training.easy_below
        self._cut = table.inputs[0]
        # Noise is added at half the resolution, which leaves it room in int8.
        self._cut_scale = 2.0 ** (self._cut.exponent + (recipe.privacy.noise > 0))
        self._compiled, self._compiling = cache(self._compile), Lock()
        self._scores = tf.function(self._scores_of, jit_compile=True, autograph=False)
        self._threads = thread_count()
        self._pool = ThreadPoolExecutor(self._threads)

    def step(self, jobs: list[HeadJob]) -> list[HeadResult]:
        """Calls are of even size, and as many for each thread."""
        per_thread = math.ceil(len(jobs) / self._threads)
        size = math.ceil(per_thread / math.ceil(per_thread / GATEWAYS_PER_CALL))
        calls = [jobs[first : first + size] for first in range(0, len(jobs), size)]
        each = self._pool.map if self._threads > 1 and len(calls) > 1 else map
        return [result for results in each(self._call, calls) for result in results]

    def scores(self, jobs: list[tuple[Floats, Int8s]]) -> list[Floats]:
        """For each job's parameters and cuts, a row of class scores for each window."""
        with self._tf.device("CPU"), self._compiling:  # a batch of a new size compiles
            return [self._scores(*job).numpy() for job in jobs]

    def _scores_of(self, parameters: Any, cuts: Any) -> Any:
        return self._network(parameters, self._real(cuts))

    def _real(self, cuts: Any) -> Any:
        levels = self._tf.reshape(self._tf.cast(cuts, self._tf.float32), (-1, self._cut.size))
        return (levels - self._cut.zero) * self._cut_scale

    def _call(self, jobs: list[HeadJob]) -> list[HeadResult]:
        size = GATEWAYS_PER_CALL if len(jobs) > 1 else 1
        # In a round's first step most gateways hold the very same vector, which is passed once.
        shared = len({job.parameters.ctypes.data for job in jobs}) == 1
        parameters = np.empty((1 if shared else size, len(jobs[0].parameters)), np.float32)
        for row, job in zip(parameters, jobs, strict=False):
            row[:] = job.parameters
        cuts = np.zeros((size, self._batch * self._cut.size), np.int8)
        labels = np.full((size, self._batch), -1, np.int32)
        for index, job in enumerate(jobs):
            cuts[index, : len(job.cuts)] = job.cuts
            labels[index, : len(job.labels)] = job.labels
        with self._tf.device("CPU"):
            with self._compiling:
                compiled = self._compiled(size, len(parameters))
            outputs = compiled(*map(self._tf.constant, (parameters, cuts, labels, len(jobs))))
        gradients, scales, rows, losses, correct = (output.numpy() for output in outputs)
        counts = [len(job.labels) for job in jobs]
        return [
            HeadResult(gradients[i], scales[i, :count], rows[i, :count], losses[i], correct[i])
            for i, count in enumerate(counts)
        ]

    def _compile(self, size: int, vectors: int) -> Any:
        """A concrete function, which costs far less to call than one that matches its types."""
        tf = self._tf
        function = tf.function(self._step_each, jit_compile=True, autograph=False)
        return function.get_concrete_function(
            tf.TensorSpec((vectors, sum(self._part_sizes)), tf.float32),
            tf.TensorSpec((size, self._batch * self._cut.size), tf.int8),
            tf.TensorSpec((size, self._batch), tf.int32),
            tf.TensorSpec((), tf.int32),
        )

    def _step_each(self, parameters: Any, cuts: Any, labels: Any, count: Any) -> Any:
        """Steps for the first `count` rows."""
        tf = self._tf

        def step(index: Any, arrays: list[Any]) -> tuple[Any, list[Any]]:
            own = parameters[index if parameters.shape[0] > 1 else 0]
            results = self._step(own, cuts[index], labels[index])
            return index + 1, [a.write(index, r) for a, r in zip(arrays, results, strict=True)]

        types = [tf.float32] * len(self._part_sizes) + [tf.float32, tf.int8, tf.float32, tf.float32]
        arrays = [tf.TensorArray(each, labels.shape[0]) for each in types]
        _, arrays = tf.while_loop(lambda index, _: index < count, step, (0, arrays))
        *parts, scales, rows, losses, correct = (array.stack() for array in arrays)
        return tf.concat(parts, 1), scales, rows, losses, correct

    def _step(self, parameters: Any, cuts: Any, labels: Any) -> tuple[Any, ...]:
        tf = self._tf
        present = tf.cast(labels >= 0, tf.float32)  # a short batch is padded
        labels = tf.maximum(labels, 0)
        inputs = self._real(cuts)
        # Gradients are joined after the loop. Within it, XLA would join them value by value.
        parts = tf.split(parameters, self._part_sizes)
        with tf.GradientTape() as tape:
            tape.watch((parts, inputs))
            weights = present * tf.gather(self._class_weights, labels)
            whole = tf.concat(parts, 0)
            objective, losses, right = self._network.score(whole, inputs, labels, weights)
        part_gradients, cut_gradient = tape.gradient(objective, (parts, inputs))
        scales = tf.reduce_max(tf.abs(cut_gradient), axis=1) / 127
        rows = tf.round(tf.math.divide_no_nan(cut_gradient, scales[:, None]))
        share = 1 / tf.maximum(tf.reduce_sum(present), 1)
        return (
            *(part * share for part in part_gradients),
            scales * self._thinning(cut_gradient, cuts),
            tf.cast(tf.clip_by_value(rows, -127, 127), tf.int8),
            tf.reduce_sum(losses * present),
            tf.reduce_sum(right * present),
        )

    def _thinning(self, cut_gradient: Any, cuts: Any) -> Any:
        """Weights of 0 for most easy windows, which spares the wearable their backward pass.

        A window is kept with a chance in proportion to its gradient, and weighs as much more, so
        the mean stays what it was. The cut's own noise makes the draw.
        """
        tf = self._tf
        if not self._easy_below:
            return 1.0
        chances = tf.minimum(1.0, tf.norm(cut_gradient, axis=1) / self._easy_below)
        start = tf.cast(tf.reduce_sum(tf.cast(cuts, tf.int32)) % 64, tf.float32) / 64
        marks = tf.floor(start + tf.concat([[0.0], tf.cumsum(chances)], 0))
        kept = tf.logical_or(marks[1:] > marks[:-1], chances >= 1)
        return tf.math.divide_no_nan(tf.cast(kept, tf.float32), chances)
