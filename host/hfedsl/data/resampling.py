"""Samples that were stamped with their time, onto a uniform grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hfedsl.data import timeline
from hfedsl.data.recording import Signal
from hfedsl.data.timeline import Rows, Times

# A hole is bridged if it is no longer than two lost samples or than this, which hides no event.
_BRIDGED_S: dict[Signal, float] = {"ecg": 0.02, "motion": 0.13, "ppg": 0.07}
_BRIDGED_PERIODS = 3.5
# A longer gap than either ends the recording, so that it costs no memory.
_SPLIT_S = 2.0
_SPLIT_PERIODS = 500
_ROUNDING_PERIODS = 0.4  # stamps that stay within so wide a band are the grid's, rounded
_BLOCK_SAMPLES = 1_000_000  # interpolating takes some 80 bytes for each


def whole_rows(values: NDArray[np.float32]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(values).all(axis=1))


@dataclass(frozen=True, eq=False)
class Track:
    """One sensor's rows, in time order. Of rows with one time, the first whole one counts."""

    times_s: Times
    values: NDArray[np.float32]

    @cached_property
    def usable(self) -> "Track":
        whole = self._only(whole_rows(self.values))
        return whole._only(np.append(True, whole.times_s[1:] > whole.times_s[:-1]))

    def _only(self, kept: NDArray[np.bool_]) -> "Track":
        return self if kept.all() else Track(self.times_s[kept], self.values[kept])

    @cached_property
    def period_s(self) -> float:
        return timeline.period(self.usable.times_s)

    def scaled(self, time_factor: float, value_factor: float) -> "Track":
        if time_factor == value_factor == 1:
            return self
        return Track(self.times_s * time_factor, self.values * np.float32(value_factor))

    def at(self, grid_s: Times, signal: Signal) -> NDArray[np.float32]:
        """Interpolates linearly, and gives NaN inside a gap and beyond the ends."""
        first, last = np.searchsorted(self.usable.times_s, grid_s[[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        times_s, values = self.usable.times_s[near], self.usable.values[near]
        samples = np.full((grid_s.size, values.shape[1]), np.nan, np.float32)
        if not times_s.size:
            return samples
        places_s = _grid_places(times_s, grid_s)
        own = np.searchsorted(places_s, grid_s[0])
        if np.array_equal(places_s[own : own + grid_s.size], grid_s):
            return values[own : own + grid_s.size]
        bridged_s = max(_BRIDGED_S[signal], _BRIDGED_PERIODS * min(self.period_s, _SPLIT_S))
        edges_s = np.concatenate([[-np.inf], times_s, [np.inf]])
        after = np.searchsorted(edges_s, grid_s)
        behind_s, ahead_s = grid_s - edges_s[after - 1], edges_s[after] - grid_s
        known = behind_s + ahead_s <= bridged_s
        known |= np.minimum(behind_s, ahead_s) <= 0.6 * self.period_s
        for index, column in enumerate(values.T):
            samples[known, index] = np.interp(grid_s[known], places_s, column)
        return samples


def _grid_places(times_s: Times, grid_s: Times) -> Times:
    """The stamps, or the grid's own times if they are those but for rounding: no sample blurs."""
    if grid_s.size < 2:
        return times_s
    step_s = (grid_s[-1] - grid_s[0]) / (grid_s.size - 1)
    places = (times_s - grid_s[0]) / step_s
    inside = (places > -0.5) & (places < grid_s.size - 0.5)
    nearest = np.rint(places[inside]).astype(np.intp)
    offsets = places[inside] - nearest
    # A steady offset is no rounding, but another sensor's clock.
    if not offsets.size or not abs(offsets.mean()) <= np.ptp(offsets) <= _ROUNDING_PERIODS:
        return times_s
    snapped_s = times_s.copy()
    snapped_s[inside] = grid_s[nearest]
    return snapped_s


@dataclass(frozen=True, eq=False)
class Stretch:
    """A grid over rows of the leading track that have no long gap between them."""

    rows: slice
    start_s: float
    rate_hz: float
    length: int

    def _grid_in_blocks(self) -> Iterator[tuple[slice, Times]]:
        count = 1 + self.length // _BLOCK_SAMPLES
        for start, stop in pairwise(self.length * block // count for block in range(count + 1)):
            yield slice(start, stop), self.start_s + np.arange(start, stop) / self.rate_hz

    def nearest_rows(self, times_s: Times) -> Rows:
        own_s = times_s[self.rows]
        edges_s = (own_s[1:] + own_s[:-1]) / 2
        nearest = [np.searchsorted(edges_s, grid_s) for _, grid_s in self._grid_in_blocks()]
        return np.asarray(self.rows.start + np.concatenate(nearest))

    def _sampled(self, track: Track, signal: Signal) -> NDArray[np.float32]:
        samples = np.empty((self.length, track.values.shape[1]), np.float32)
        for block, grid_s in self._grid_in_blocks():
            samples[block] = track.at(grid_s, signal)
        return samples

    def samples(self, tracks: Sequence[Track], signal: Signal) -> NDArray[np.float32]:
        """The first track's channels, and those of each further one that covers most of them."""
        lead, *others = (self._sampled(track, signal) for track in tracks)
        if not others:
            return lead
        enough = 0.5 * np.isfinite(lead[:, 0]).sum()
        samples = np.hstack([lead, *(x for x in others if np.isfinite(x[:, 0]).sum() > enough)])
        samples[np.isnan(samples).any(axis=1)] = np.nan
        return samples


def nominal_rate_hz(period_s: float) -> float:
    """A whole number if the clock is that close to one, else five digits."""
    rate_hz = 1 / period_s
    is_whole = abs(rate_hz - round(rate_hz)) < 5e-4 * rate_hz
    return float(round(rate_hz)) if is_whole else float(f"{rate_hz:.5g}")


def stretches(times_s: Times, rate_hz: float) -> Iterator[Stretch]:
    """A lone row between two gaps is no stretch."""
    longest_s = min(_SPLIT_S, _SPLIT_PERIODS / rate_hz)
    gaps = (steps_s > longest_s for steps_s in timeline.steps_in_blocks(times_s))
    starts = np.flatnonzero(np.concatenate([[True], *gaps]))
    stops = np.append(starts, times_s.size)[1:]
    lengths = np.rint((times_s[stops - 1] - times_s[starts]) * rate_hz).astype(np.int64) + 1
    for start, stop, length in np.column_stack([starts, stops, lengths])[lengths > 1].tolist():
        yield Stretch(slice(start, stop), float(times_s[start]), rate_hz, length)
