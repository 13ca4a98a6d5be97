"""Which models the coordinator releases: none that is worse on its reference set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Floats, Int8s, Labels
from hfedsl.model.layer_table import LayerTable

MIN_SUPPORT = 20  # one beat moves the F1 of a rarer class too far to judge a model by
F1_PER_ACCURACY = 10  # a few beats move macro F1 about this much more than accuracy


class Check(NamedTuple):
    round: int  # 0 for the starting model
    accuracy: float
    macro_f1: float
    released: bool


class ReleaseGate:
    """The labelled windows are the coordinator's own. The starting model counts as released.

    `tolerance` is the accuracy that a model may lack of the best released one, so that small
    losses cannot add up.
    """

    def __init__(
        self, table: LayerTable, labels: Labels, windows: Int8s, start: Floats, tolerance: float = 0
    ) -> None:
        self._tolerance = tolerance
        self._table, self._labels, self._windows = table, labels, np.ascontiguousarray(windows)
        self.released = start
        self.checks = [Check(0, *self._score(start), released=True)]

    @property
    def windows(self) -> int:
        return len(self._labels)

    @property
    def last_release(self) -> Check:
        return next(check for check in reversed(self.checks) if check.released)

    def consider(self, round_number: int, candidate: Floats) -> None:
        accuracy, macro_f1 = self._score(candidate)
        released = [check for check in self.checks if check.released]
        least_accuracy = max(check.accuracy for check in released) - self._tolerance
        least_f1 = max(check.macro_f1 for check in released) - F1_PER_ACCURACY * self._tolerance
        # Accuracy alone would pass a model that gains on normal beats by giving up a rare class.
        passes = accuracy >= least_accuracy and macro_f1 >= least_f1
        self.checks.append(Check(round_number, accuracy, macro_f1, passes))
        if passes:
            self.released = candidate

    def state(self) -> dict[str, NDArray[Any]]:
        return {"released": self.released, "checks": np.array(self.checks, "i8,f8,f8,?")}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.released = state["released"]
        self.checks = [Check(*row) for row in state["checks"].tolist()]

    def _score(self, parameters: Floats) -> tuple[float, float]:
        """In int8, as a wearable would run it."""
        table, labels = self._table, self._labels
        predicted = table.run(table.quantize(parameters), self._windows).argmax(axis=1)
        hits, support, calls = (
            np.bincount(classes, minlength=table.output.size)
            for classes in (labels[predicted == labels], labels, predicted)
        )
        f1 = 2 * hits / np.maximum(support + calls, 1)
        judged = support >= min(MIN_SUPPORT, support.max())
        return float(hits.sum() / len(labels)), float(f1[judged].mean())
