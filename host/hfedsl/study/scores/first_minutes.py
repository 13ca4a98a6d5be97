"""Divides a wearer's recordings into the first minutes, which are labelled, and the scored rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hfedsl.arrays import UNLABELLED
from hfedsl.link.beats import Beats
from hfedsl.link.wearable import Replay
from hfedsl.model.recipe import Signal
from hfedsl.study.parts.splits import Part
from hfedsl.study.scores.scoring import Classified


def first_samples(parts: Sequence[Part], minutes: float) -> list[int]:
    """How many of each recording's samples lie in the wearer's first minutes."""
    counts, left_s = [], 60 * minutes
    for part in parts:
        rate_hz, length = part.recording.rate_hz, len(part.recording.samples)
        counts.append(round(min(length, left_s * rate_hz)))
        left_s = max(0, left_s - length / rate_hz)
    return counts


def before(replay: Replay, sample: int) -> Replay:
    beats = slice(replay.beat_samples.searchsorted(sample))
    marks = replay.beat_samples[beats], replay.beat_labels[beats]
    return Replay(replay.sensing, replay.samples[:sample], *marks)


def after(result: Classified, sample: int, signal: Signal) -> Classified:
    part, beats = result
    start_s = sample / part.recording.rate_hz
    if signal.kind == "ecg":
        labels = np.where(part.mark_samples >= sample, part.labels, UNLABELLED)
        part = replace(part, labels=labels.astype(np.uint8))
        keep = (beats.mark >= 0) | (beats.time_s >= start_s)
    else:
        # A window's time is its middle, and no part of it may lie in the first minutes.
        keep = beats.time_s >= start_s + (signal.duration_s / 2 if signal.kind == "motion" else 0)
    return Classified(part, Beats._make(column[keep] for column in beats))
