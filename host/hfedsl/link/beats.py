"""Beats as a wearable reports them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Flags, Integers
from hfedsl.native import core

NO_CLASS = 255
_LAYOUT = np.dtype(
    [("time", "<i4"), ("mark", "<i4"), ("class", "u1"), ("trusted", "?"), ("rate_bpm", "<u2")]
)


class Beats(NamedTuple):
    time_s: NDArray[np.float64]
    mark: Integers  # the annotated beat that each is; -1 for none
    predicted: Integers  # -1 where the signal gave no window
    trusted: Flags  # whether the signal was good enough for alerts
    rate_bpm: Integers  # 0 if unknown

    @classmethod
    def read(cls, data: bytes) -> "Beats":
        rows = np.frombuffer(data, _LAYOUT)
        classes = rows["class"].astype(np.int64)
        return cls(
            rows["time"] / core.RATE_HZ,
            rows["mark"].astype(np.int64),
            np.where(classes == NO_CLASS, -1, classes),
            rows["trusted"],
            rows["rate_bpm"].astype(np.int64),
        )
