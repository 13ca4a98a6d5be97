"""The usual hand-made features of motion windows, after Anguita and others (2013)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Floats
from hfedsl.data import AnyRecording
from hfedsl.model.recipe import Signal

BAND_EDGES_HZ = (0.1, 1, 2, 3, 5, 8, np.inf)
TINY = 1e-9
SAMPLES_AT_ONCE = 200_000


def window_features(
    recording: AnyRecording, middles_s: NDArray[np.float64], signal: Signal
) -> Floats:
    """A row for each window. A gyroscope that the recording lacks counts as still."""
    width = min(round(signal.duration_s * recording.rate_hz), len(recording.samples))
    starts = np.rint(middles_s * recording.rate_hz - width / 2).astype(int)
    starts = starts.clip(0, len(recording.samples) - width)
    channels, rows = 6 if signal.gyroscope else 3, []
    for some in np.array_split(
        starts, min(len(starts), 1 + len(starts) * width // SAMPLES_AT_ONCE)
    ):
        windows = recording.samples[some[:, None] + np.arange(width), :channels]
        windows = np.pad(windows, ((0, 0), (0, 0), (0, channels - windows.shape[2])))
        # A window's edge may fall a sample into a gap.
        windows = np.where(np.isnan(windows), np.nanmean(windows, 1, keepdims=True), windows)
        sensors = np.split(windows, channels // 3, axis=2)
        rows.append(np.hstack([f for axes in sensors for f in _of(axes, recording.rate_hz)]))
    return np.vstack(rows, dtype=np.float32)


def _of(axes: Floats, rate_hz: float) -> Iterator[Floats]:
    """Of one sensor's (windows, samples, 3): along each axis, and of the magnitude."""
    values = np.concatenate([axes, np.linalg.norm(axes, axis=2, keepdims=True)], axis=2)
    mean, deviation = values.mean(1), values.std(1)
    scaled = (values - mean[:, None]) / (deviation[:, None] + TINY)
    yield from (mean, deviation, np.sqrt(np.square(values).mean(1)))
    yield from np.quantile(values, (0, 0.25, 0.5, 0.75, 1), axis=1)
    squared = np.square(scaled)  # a general power is far slower
    yield from ((squared * scaled).mean(1), np.square(squared).mean(1))
    yield np.diff(values, axis=1).std(1) * rate_hz
    yield np.diff(scaled > 0, axis=1).mean(1) * rate_hz
    yield (scaled[..., :3] * scaled[..., [1, 2, 0]]).mean(1)

    power = np.square(np.abs(np.fft.rfft(scaled, axis=1)))
    shares = power / (power.sum(1, keepdims=True) + TINY)
    hz = np.fft.rfftfreq(values.shape[1], 1 / rate_hz)
    yield from (hz[power.argmax(1)], (shares * hz[:, None]).sum(1))
    yield -(shares * np.log(shares + TINY)).sum(1)
    bands = np.digitize(hz, BAND_EDGES_HZ)
    yield from (shares[:, bands == band].sum(1) for band in range(1, len(BAND_EDGES_HZ)))
