"""Made-up ECG with a rhythm of the test's choosing, and a wearable that listens to it."""

import numpy as np

from hfedsl.data import EcgRecording
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.sensing import sensing_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.wearables.bench import samples_of, virtual_transport

RECIPE = load_recipe("ecg")
# Gaussian waves: time from R in s, width in s, mV. The last is the T wave.
WAVES = {
    "N": [(-0.17, 0.022, 0.15), (0, 0.011, 1.2), (0.03, 0.01, -0.25), (0.27, 0.05, 0.3)],
    "V": [(0, 0.03, 1.5), (0.075, 0.025, -0.4), (0.29, 0.065, -0.5)],
    "P": [(-0.17, 0.022, 0.15)],  # blocked: no beat follows
}


def rhythm(*stretches, rate_hz=250, waves=WAVES):
    """Each stretch is a kind of beat, how many, and the seconds before each."""
    kinds = np.array([kind for kind, count, _ in stretches for _ in range(count)])
    intervals_s = [interval_s for _, count, interval_s in stretches for _ in range(count)]
    peaks_s = np.cumsum(intervals_s)
    time_s = np.arange(round((peaks_s[-1] + 0.6) * rate_hz)) / rate_hz
    signal_mv = np.random.default_rng(0).normal(0, 0.015, len(time_s))
    for kind, peak_s, interval_s in zip(kinds, peaks_s, intervals_s, strict=True):
        near = slice(*np.searchsorted(time_s, [peak_s - 0.4, peak_s + 0.6]))
        for offset_s, width_s, height_mv in waves[kind]:
            center_s = peak_s + offset_s * (
                min(1, interval_s / 0.8) ** 0.5 if offset_s > 0.1 else 1
            )
            signal_mv[near] += height_mv * np.exp(-0.5 * ((time_s[near] - center_s) / width_s) ** 2)
    beats = np.rint(peaks_s * rate_hz).astype(np.int64)[kinds != "P"]
    return recording_of(signal_mv, rate_hz, beats, kinds[kinds != "P"])


def recording_of(signal_mv, rate_hz=250, beats=(), labels=()):
    arrays = np.float32(signal_mv), np.array(beats, np.int64), np.array(labels, "U1")
    return EcgRecording("test", "test", "test", float(rate_hz), "II", *arrays)


def constant_model(name, recipe=RECIPE):
    """The image of a model that gives every beat this class."""
    architecture, classes = Architecture.of(recipe), recipe.data.classes
    parameters = 0 * architecture.initial_parameters(0)
    parameters[classes.index(name) - len(classes)] = 1
    return image_of(recipe, architecture.whole, parameters)


def listen(recording, wearable=None, *, ectopic=False):
    """The beats and the news. The model calls every beat ventricular, or none."""
    wearable = wearable or Wearable(virtual_transport())
    run(wearable.install(constant_model("V" if ectopic else "N")))
    return listen_as_installed(recording, wearable)


def listen_as_installed(recording, wearable):
    labels = np.zeros(len(recording.beat_samples), np.uint8)
    sensing = sensing_for(RECIPE, recording.rate_hz, detect=True)
    run(wearable.sense(sensing, classify=True))
    run(wearable.watch())
    replay = Replay(sensing, samples_of(recording), recording.beat_samples, labels)
    return run(wearable.play(replay)), run(wearable.poll())
