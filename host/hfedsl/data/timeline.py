"""Puts a logger's rows in time order and finds their period. Nothing here depends on the unit."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
Rows = NDArray[np.intp]

_STREAK = 16  # rows; fewer than this say nothing about a clock
_LAG = 64  # rows; spans a radio packet
_LONGEST_MIXTURE = 8  # devices that may share each time stamp
_BLOCK_ROWS = 100_000
_MOST_JUDGED_ROWS = 1_000_000  # medians come from a sample of a longer recording


def steps_in_blocks(times: Times) -> Iterator[Times]:
    for start in range(0, times.size, _BLOCK_ROWS):
        yield np.diff(times[start : start + _BLOCK_ROWS + 1])


def _judged_steps(times: Times, lag: int) -> Times:
    """A sample is drawn at random, since a stride could fall in step with the clock's pattern."""
    earlier, later = times[:-lag], times[lag:]
    if earlier.size <= _MOST_JUDGED_ROWS:
        return later - earlier
    rows = np.random.default_rng(0).integers(earlier.size, size=_MOST_JUDGED_ROWS)
    return later[rows] - earlier[rows]


def sessions(times: Times) -> list[Rows]:
    """Row numbers in time order, apart for each start of the clock.

    Rows that are merely out of order sort into one line. A clock that was restarted covers the
    same times twice, and sorting would shuffle two signals together.
    """
    rows = np.arange(times.size)
    steps = np.diff(times)
    if np.count_nonzero(steps < 0) > 4 * np.count_nonzero(steps > 0):  # newest first
        rows, times, steps = rows[::-1], times[::-1], -steps[::-1]
    order = np.argsort(times, kind="stable")
    mostly_ordered = _STREAK * np.count_nonzero(steps < 0) < times.size
    if not (mostly_ordered and _has_streak(np.abs(np.diff(order)) > _STREAK)):
        return [rows[order]]
    restarts = np.flatnonzero(steps < -_STREAK * _typical_period(times)) + 1
    return [
        part[np.argsort(own, kind="stable")]
        for part, own in zip(np.split(rows, restarts), np.split(times, restarts), strict=True)
    ]


def _has_streak(flags: NDArray[np.bool_]) -> bool:
    """Whether the flags come densely anywhere, as they do where two lines of rows alternate."""
    total = np.cumsum(flags)
    return bool(np.any(total[4 * _STREAK :] - total[: -4 * _STREAK] >= _STREAK))


def _typical_period(times: Times) -> float:
    """Over many rows, so that neither bursts nor gaps sway it."""
    lag = max(1, min(_LAG, times.size // 4))
    return max(0.0, float(np.median(_judged_steps(times, lag)))) / lag


def period(times: Times) -> float:
    """Of rising times; 0 if there is only one. Lost rows do not lengthen it."""
    if times.size < 2:
        return 0.0
    typical = _typical_period(times)
    middle = np.quantile(_judged_steps(times, 1), 0.5, method="lower")
    usual = (steps[np.abs(steps - middle) < 0.55 * middle] for steps in steps_in_blocks(times))
    count, total = np.sum([(steps.size, steps.sum()) for steps in usual], axis=0)
    is_steady = count > 0.7 * (times.size - 1) and total / count > 0.7 * typical
    return float(total / count) if is_steady else typical


def packets(times: Times, values: NDArray[np.float32]) -> Rows | None:
    """The first row of each packet, if most rows share a stamp with other samples.

    A clock that counts whole seconds does that, and so does stamping radio packets on arrival.
    """
    if times.size < _STREAK:
        return None
    closest = 0.15 * _typical_period(times)
    shared = np.concatenate([steps <= closest for steps in steps_in_blocks(times)])
    if shared.mean() < 0.4:
        return None
    differs = (values[1:] != values[:-1]).any(axis=1)
    # Rows that were only written twice differ across stamps and not within them.
    if differs[shared].mean() <= 0.25 * np.mean(differs):
        return None
    return np.flatnonzero(np.append(True, ~shared))


def is_mixture(firsts: Rows, values: NDArray[np.float32]) -> bool:
    """Whether a row resembles its like in the next packet more than it does the next row."""
    size = int(np.median(np.diff(firsts, append=len(values))))
    if not 2 <= size <= _LONGEST_MIXTURE:
        return False
    to_next, to_like = (np.nanmean(np.abs(values[lag:] - values[:-lag])) for lag in (1, size))
    return bool(to_next > 1.2 * to_like)


def spread(times: Times, firsts: Rows) -> Times:
    """Spaces each packet's rows evenly up to the next stamp."""
    stamps, sizes = times[firsts], np.diff(firsts, append=times.size)
    if stamps.size < 4:
        return np.full_like(times, times[0])  # too few to tell a rate from
    room = np.diff(stamps, append=np.inf)
    step = float(np.median(room[:-1] / sizes[:-1]))
    runs_on = room < 1.5 * np.median(room[:-1])
    steps = np.where(runs_on, room / sizes, np.minimum(step, room / sizes))
    # A recording starts in mid-tick, so its first rows belong at that tick's end.
    late = runs_on & np.append(True, ~runs_on[:-1]) & (sizes * step < room)
    stamps = np.where(late, stamps + room - sizes * step, stamps)
    steps[late] = step
    places = np.arange(times.size) - np.repeat(firsts, sizes)
    return np.asarray(np.repeat(stamps, sizes) + places * np.repeat(steps, sizes))
