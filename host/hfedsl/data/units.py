"""Brings a file's times and channels to the product's units, and says when it had to judge."""

import math

import numpy as np
from numpy.typing import NDArray

from hfedsl.data.limits import RATES_HZ
from hfedsl.data.recording import SIGNAL_NAMES, STANDARD_GRAVITY_M_S2, Signal
from hfedsl.errors import HfedslError

_SMALL_TIME_UNITS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_SECONDS_PER = {
    **_SMALL_TIME_UNITS,
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis"), 1e-3),
    **{"us": 1e-6, "ns": 1e-9, "min": 60.0},
}
_G_PER = {"g": 1.0, "m/s²": 1 / STANDARD_GRAVITY_M_S2, "mg": 1e-3}
RAD_PER_DEGREE = math.pi / 180
_DEGREES = ("dps", "ds", "degs", "degsec", "degreess")
_STEADY_S = 5  # over this long a body's own accelerations cancel, and gravity remains
_FASTEST_RAD_S = 20  # no limb keeps turning this fast, and in degrees it is a slow turn


def seconds_per(unit: str, period: float, signal: Signal, notes: list[str]) -> float:
    """The unit that is stated, else the only one that gives a rate that the signal can have."""
    if unit in _SECONDS_PER:
        return _SECONDS_PER[unit]
    if abs(period - 1) < 1e-3:
        raise HfedslError(
            "time goes up by 1 a row, so it may count rows; "
            "give seconds, or name the column time_ms if these are milliseconds"
        )
    for name, seconds in _SMALL_TIME_UNITS.items():
        if period > 1 and _is_allowed(1 / (period * seconds), signal):
            notes.append(f"time was read as {name}")
            return seconds
    return 1.0


def _is_allowed(rate_hz: float, signal: Signal) -> bool:
    lowest_hz, highest_hz = RATES_HZ[signal]
    return 0.98 * lowest_hz <= rate_hz <= 1.02 * highest_hz


def check_rate(rate_hz: float, signal: Signal) -> None:
    if not _is_allowed(rate_hz, signal):
        lowest_hz, highest_hz = RATES_HZ[signal]
        raise HfedslError(
            f"the time column gives {rate_hz:.4g} Hz; "
            f"{SIGNAL_NAMES[signal]} is read from {lowest_hz} to {highest_hz:,} Hz"
        )


def _acceleration_unit(unit: str) -> str:
    return {"ms2": "m/s²", "mss": "m/s²"}.get(unit, unit)


def lacks_gravity(acc: NDArray[np.float32], rate_hz: float) -> bool:
    """As a phone's linear acceleration does. `acc` is in time order. A dead sensor does not."""
    width = min(len(acc), round(_STEADY_S * rate_hz))
    blocks = acc[: len(acc) // width * width].reshape(-1, width, acc.shape[1])
    blocks = blocks[:: 1 + len(blocks) // 1000].astype(np.float64)
    size = np.median(np.linalg.norm(blocks, axis=2))
    steady = np.median(np.linalg.norm(blocks.mean(axis=1), axis=1))
    return bool(size > 0 and steady < 0.25 * max(size, 1))


def g_per_without_gravity(unit: str, notes: list[str]) -> float:
    """With no yardstick, only the title can name another unit."""
    stated = _acceleration_unit(unit)
    chosen = stated if stated in _G_PER else "g"
    notes.append(
        f"acceleration lacks gravity, so postures look alike; it was read as {chosen}, "
        "and 1 g was added to acc_z"
    )
    return _G_PER[chosen]


def g_per(unit: str, acc: NDArray[np.float32], notes: list[str]) -> float:
    """Gravity is the yardstick: on a body, the median magnitude is near 1 g."""
    magnitudes = np.linalg.norm(acc[:: 1 + len(acc) // 100_000].astype(np.float64), axis=1)
    size = float(np.median(magnitudes))
    stated = _acceleration_unit(unit)
    fitting = [name for name, g in _G_PER.items() if 0.5 <= size * g <= (4 if name == "g" else 2)]
    if stated in _G_PER and (stated != "g" or not fitting):
        fitting = [stated] if not fitting or size * _G_PER[stated] < 2 else fitting
    if not fitting and size > 0.5:
        raise HfedslError(
            f"acceleration has a median magnitude of {size:.4g}, which is not gravity "
            "in g, m/s² or mg; give it in g"
        )
    chosen = fitting[0] if fitting else "g"
    if size * _G_PER[chosen] < 0.5:
        notes.append(f"acceleration seems to lack gravity; it was read as {chosen}")
    elif chosen != "g":
        notes.append(f"acceleration was read as {chosen} and converted to g")
    return _G_PER[chosen]


def states_degrees(unit: str) -> bool | None:
    """None if a gyroscope's title leaves it open."""
    return unit in _DEGREES if unit in _DEGREES or unit.startswith("rad") else None


def shows_degrees(gyro: NDArray[np.float32]) -> bool:
    """False proves nothing: the wearer may have kept still."""
    fastest = np.abs(gyro).max(axis=1)
    return bool(np.count_nonzero(fastest > _FASTEST_RAD_S) > 0.02 * np.isfinite(fastest).sum())
