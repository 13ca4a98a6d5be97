"""Beats from an ECG file's labels, whether they stand on beats' rows or run over ranges."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hfedsl.data import csv_texts
from hfedsl.data.csv_texts import Coded
from hfedsl.data.files import some_of
from hfedsl.data.labels import LabelRanges
from hfedsl.data.recording import AAMI_CLASSES
from hfedsl.data.timeline import Times
from hfedsl.data.wfdb_beats import CLASS_OF_SYMBOL
from hfedsl.errors import HfedslError

_WORDS = {
    "N": ("normal", "nsr", "sinus", "lbbb", "rbbb"),
    "S": ("s", "sveb", "svpb", "pac", "apc", "apb", "supraventricular"),
    "V": ("v", "veb", "pvc", "vpc", "ventricular"),
    "F": ("fusion",),
    "Q": ("q", "paced"),
}
_CLASS_OF_WORD = {word: aami for aami, words in _WORDS.items() for word in words}
_ONE_BEAT_S = 0.2  # no two beats are closer, so a shorter range marks one
_SLACK_S = 0.05
_DETECTOR_HZ = 200  # its filters have a fixed length in samples
_SHORTEST_S = 1.0  # that its filters can run on


def labels(cells: pd.Categorical, notes: list[str]) -> Coded:
    """AAMI classes from their letters, WFDB's beat symbols or the usual words."""
    found = csv_texts.labels(cells, None, [])
    classes = [CLASS_OF_SYMBOL.get(x) or _CLASS_OF_WORD.get(x.casefold()) for x in found.names]
    if others := [name for name, aami in zip(found.names, classes, strict=True) if not aami]:
        if not any(classes):
            raise HfedslError(f"ECG labels are N, S, V, F and Q, but these are {some_of(others)}")
        notes.append(f"labels that are no beat class were ignored: {some_of(others)}")
    recoded = np.array([AAMI_CLASSES.index(x) if x else -1 for x in [*classes, None]], np.int32)
    return Coded(list(AAMI_CLASSES), recoded[found.codes])


def beats(
    signal_mv: NDArray[np.float32],
    rate_hz: float,
    times_s: Times,
    ranges: LabelRanges,
    notes: list[str],
) -> tuple[NDArray[np.int64], NDArray[np.str_]]:
    """`ranges` count the rows that `times_s` belong to. The signal starts at the first.

    Short ranges are beats. Where they run on, beats are detected and take their range's label.
    """
    firsts_s, lasts_s = times_s[[ranges.starts, ranges.stops - 1]] - times_s[0]
    if (lasts_s - firsts_s < _ONE_BEAT_S).all():
        samples = np.rint((firsts_s + lasts_s) / 2 * rate_hz).astype(np.int64)
        names = ranges.names
    else:
        notes.append("labels run over ranges, so beats were detected and given their range's label")
        samples = _detect(signal_mv, rate_hz)
        # The detector's place for a beat may lie just outside a range that starts at its peak.
        own = np.searchsorted(firsts_s - _SLACK_S, samples / rate_hz, "right") - 1
        inside = (own >= 0) & (samples / rate_hz <= lasts_s[own] + _SLACK_S)
        names = np.where(inside, ranges.names[own], "")
    samples, first = np.unique(samples, return_index=True)
    return samples, names[first].astype("U1")


def _detect(signal_mv: NDArray[np.float32], rate_hz: float) -> NDArray[np.int64]:
    from scipy.signal import resample_poly
    from wfdb.processing import xqrs_detect

    known = np.flatnonzero(np.isfinite(signal_mv))
    if known.size < _SHORTEST_S * rate_hz or not np.ptp(signal_mv[known]):
        return np.empty(0, np.int64)
    filled = np.interp(np.arange(signal_mv.size), known, signal_mv[known])
    filled -= np.median(filled)
    filled /= np.quantile(np.abs(filled), 0.995) or 1  # its thresholds start from 1 mV
    slower = resample_poly(filled, _DETECTOR_HZ, round(rate_hz))
    found = xqrs_detect(slower, fs=_DETECTOR_HZ, verbose=False) * round(rate_hz) / _DETECTOR_HZ
    samples = np.minimum(np.rint(found), signal_mv.size - 1).astype(np.int64)
    return np.asarray(samples[np.isfinite(signal_mv[samples])])
