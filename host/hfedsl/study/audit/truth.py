"""The windows that the wearables hold, which attempts are trained on and scored against."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from hfedsl.arrays import UNLABELLED, Floats, Int8s, Integers
from hfedsl.gateway.sensing import augmentation_for
from hfedsl.native import core
from hfedsl.study.audit.taps import TappedWearable
from hfedsl.study.methods.method import Setting
from hfedsl.study.parts.splits import by_wearer
from hfedsl.study.wearables.bench import seeded_bytes

ECG_RATE_HZ = 125
FOLDS = 4


class Truth:
    """All stores, one after another. A window's number is its place here."""

    def __init__(self, setting: Setting, wearables: Sequence[TappedWearable]) -> None:
        self._setting = setting
        size = setting.architecture.whole.input_bytes
        labels, windows = zip(*(each.stored_windows(size) for each in wearables), strict=True)
        self.labels, self.windows = np.concatenate(labels), np.concatenate(windows)
        self._signal = setting.architecture.whole.inputs[0]
        self.classes = setting.recipe.data.classes
        self.starts = np.cumsum([0, *map(len, labels)])
        self.wearers = np.repeat(np.arange(len(labels)), np.diff(self.starts))
        self.labelled = np.flatnonzero(self.labels != UNLABELLED)
        people = [parts[0].recording.person for parts in by_wearer(setting.parts).values()]
        # A decoder never learns from the fold that it is tried on, and a person is in one fold.
        self.folds = (np.unique(people, return_inverse=True)[1] % FOLDS)[self.wearers]
        self.waveforms = self.waveforms_of(self.windows)

    @property
    def label_groups(self) -> Integers:
        """A number for each wearer's windows of each label."""
        groups: Integers = np.unique(self.wearers * 256 + self.labels, return_inverse=True)[1]
        return groups

    @property
    def seconds(self) -> Floats:
        """The times of a waveform's first channel."""
        signal = self._setting.recipe.signal
        if signal.kind == "motion":
            return np.linspace(0, signal.duration_s, core.MOTION_POINTS, False, dtype=np.float32)
        rate_hz = core.PULSE_RATE_HZ if signal.kind == "ppg" else ECG_RATE_HZ
        return (np.arange(self.waveforms.shape[1]) / rate_hz).astype(np.float32)

    def with_features_as_waveforms(self) -> Self:
        other = copy(self)
        other.waveforms = self.windows[:, self._signal.size :].astype(np.float32)
        return other

    def waveforms_of(self, windows: Int8s) -> Floats:
        """The signal in each window, evenly sampled, one channel after another."""
        if self._setting.recipe.signal.window != "relative":
            points = windows[:, : self._signal.size].reshape(len(windows), self._signal.length, -1)
            return points.transpose(0, 2, 1).reshape(len(windows), -1).astype(np.float32)
        beats = windows[:, 1 : 2 * core.BEAT_POINTS : 2].astype(np.float32)
        offsets = np.frombuffer(core.BEAT_OFFSETS, np.int8).astype(int)
        even = np.arange(offsets[0], offsets[-1] + 1, core.RATE_HZ // ECG_RATE_HZ)
        interpolation = np.array([np.interp(even, offsets, row) for row in np.eye(len(offsets))])
        waveforms: Floats = beats @ interpolation.astype(np.float32)
        return waveforms

    def augmented_sample(self, count: int, purpose: str) -> tuple[Integers, Int8s]:
        """Windows as training would present them: what an attacker can run the model on."""
        key = seeded_bytes(self._setting.bench.seed, f"audit {purpose}")
        numbers = np.random.default_rng(list(key)).permutation(self.labelled)[:count]
        windows = self.windows[numbers]
        core.augment(
            windows,
            augmentation_for(self._setting.recipe.augmentation, self._setting.architecture),
            key,
        )
        return numbers, windows
