"""From opened sums of integers back to means."""

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.model.updates import TALLY_BYTES, TALLY_SIZE
from hfedsl.native import core


class BlockSum:
    """One block of parameters, summed over a round's groups."""

    def __init__(self, size: int, form: core.UpdateFormat) -> None:
        self.members = 0
        self._form = form
        self._values = np.zeros(size, np.int64)
        self._tally = np.zeros(TALLY_SIZE, np.int64)

    def add(self, total: bytes, members: int, start: int = 0, times: int = 1) -> None:
        """`start` is where the block's values begin among the total's. They count `times` over."""
        self.members += members
        self._tally += np.frombuffer(total, np.int32, TALLY_SIZE)
        width = f"<i{self._form.bits // 8}"
        values = np.frombuffer(total, width, offset=TALLY_BYTES)[start:][: len(self._values)]
        self._values += values * np.int64(times)

    @property
    def weight(self) -> float:
        # A noised weight may be near 0, so differential privacy divides by the public count.
        return self.members if self._form.dp_noise else int(self._tally[0]) / self._form.tally_bound

    @property
    def clipped(self) -> int:
        return int(np.clip(round(self._tally[3] / self._form.tally_bound), 0, self.members))

    @property
    def local_steps(self) -> float:
        return float(self._tally[4] / max(1, self._tally[0]) * core.MAX_LOCAL_STEPS)

    def loss_and_accuracy(self, *others: "BlockSum") -> tuple[float, float]:
        """Over its members and those of the others."""
        tally = sum((other._tally for other in others), self._tally)
        loss, accuracy = np.clip(tally[1:3] / max(1, tally[0]), 0, 1).tolist()
        return loss * core.MAX_LOSS, accuracy

    def mean(self) -> Floats:
        unit = self._form.clip / self._form.bound
        return (self._values * (unit / self.weight)).astype(np.float32)
