"""Alerts as a wearable reports them. firmware/core/alerts defines their episodes."""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.link.beats import NO_CLASS
from hfedsl.link.clock import Clock
from hfedsl.native import core

# Each kind with the unit of its figure, in the order of the protocol's numbers, which start at 1.
UNITS = {
    "ventricular_run": "bpm",
    "supraventricular_run": "bpm",
    "ventricular_burden": "%",
    "supraventricular_burden": "%",
    "tachycardia": "bpm",
    "bradycardia": "bpm",
    "pause": "ms",
}
_LAYOUT = np.dtype([("time", "<i8"), ("kind", "<u2"), ("figure", "<u2"), ("boot", "<u4")])


class Alert(NamedTuple):
    kind: str
    time_s: float  # when the episode began: since 1970, or in a replay since its start
    figure: int
    unit: str
    error_s: float | None = None  # the most by which time_s is off; None in a replay


class Window(NamedTuple):
    predicted: int | None  # None without a model, or where the signal was unusable
    trusted: bool


class News(NamedTuple):
    rate_bpm: int  # 0 if unknown
    lost: int  # alerts that overflowed since the last acknowledgement
    newest: int  # the number that acknowledges all of this
    alerts: list[Alert]
    windows: int = 0  # of the live signal so far; for an ECG, beats
    latest: tuple[Window, ...] = ()  # the last 16, oldest first; none once they are stale

    @property
    def predicted(self) -> int | None:
        """The present class."""
        return self.latest[-1].predicted if self.latest else None


def read_alerts(data: bytes, clock: bytes = b"") -> list[Alert]:
    kinds, alerts = list(UNITS), []
    for time, number, figure, boot in np.frombuffer(data, _LAYOUT).tolist():
        kind, time_s, error_s = kinds[number - 1], time / core.RATE_HZ, None
        if boot:
            time_s, error_s = Clock.read(clock).moment_of(boot, time_s)
        alerts.append(Alert(kind, time_s, figure, UNITS[kind], error_s))
    return alerts


def read_latest(count: int, ring: bytes) -> tuple[Window, ...]:
    slots = [Window(None if c == NO_CLASS else c, t) for c, t in struct.iter_unpack("B?", ring)]
    return tuple(slots[number % len(slots)] for number in range(max(0, count - len(slots)), count))


def alerts_of(times_s: NDArray[np.float64], aami_classes: NDArray[np.str_]) -> list[Alert]:
    """The alerts that a wearable would raise if it found just these beats and trusted them."""
    origins = np.select([aami_classes == "V", aami_classes == "S"], [1, 2]).astype(np.uint8)
    times = np.rint(times_s * core.RATE_HZ).astype("<i4")
    return read_alerts(core.alerts_of(times.tobytes(), origins.tobytes()))
