"""Motion windows, as a virtual wearable stores and reports them."""

import struct

import numpy as np
import pytest
from scipy.signal import periodogram
from scipy.spatial.transform import Rotation

from hfedsl.data import ACC_CHANNELS, GYRO_CHANNELS, LabelRanges, MotionRecording
from hfedsl.errors import HfedslError
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.sensing import augmentation_for, sensing_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Augmentation
from hfedsl.model.recipe_file import load_recipe
from hfedsl.native import core
from hfedsl.study.parts.splits import part_of
from hfedsl.study.wearables.bench import pooled_windows, replay_of, virtual_transport

RECIPE = load_recipe("activity", {"data.classes": ["a", "b"], "data.task": "activity"})
ARCHITECTURE = Architecture.of(RECIPE)
WINDOW_S, HOP_S = 5.12, 2.56
UP = np.array([0.6, 0, 0.8])
SIGNAL, POSTURE = slice(384), slice(384, 393)
ACC_FEATURES, GYRO_FEATURES = slice(393, 436), slice(436, 479)


def stroll(rate_hz, seconds=30):
    """Gravity along UP, under a few slow oscillations on each axis."""
    random, time_s = np.random.default_rng(0), np.arange(round(seconds * rate_hz)) / rate_hz
    hertz, phases = random.uniform(0.7, 2, (3, 6)), random.uniform(0, 6, (3, 6))
    waves = 0.15 * np.sin(2 * np.pi * hertz * time_s[:, None, None] + phases).sum(axis=1)
    return waves + np.append(UP, [0, 0, 0])


def part(samples, rate_hz, ranges=None):
    channels = (ACC_CHANNELS + GYRO_CHANNELS)[: samples.shape[1]]
    labels = {"activity": ranges or LabelRanges.throughout("a", len(samples))}
    recording = MotionRecording("r", "w", "w", rate_hz, channels, np.float32(samples), labels)
    return part_of(recording, RECIPE.data)


def windows_of(samples, rate_hz):
    return pooled_windows([part(samples, rate_hz)], RECIPE, "detected")[1]


def reported(of_part):
    wearable = Wearable(virtual_transport())
    run(wearable.install(image_of(RECIPE, ARCHITECTURE.whole, ARCHITECTURE.initial_parameters(0))))
    return run(wearable.replay(replay_of(of_part, RECIPE, "detected"), classify=True))


def test_gravity_and_movement_are_what_numpy_and_scipy_make_of_them():
    samples = stroll(20, 6)  # slow enough to pass no filter
    window = windows_of(samples, 20)[0] / 32
    points = np.column_stack(
        [np.interp(np.arange(128) / 25, np.arange(120) / 20, column) for column in samples.T]
    )
    gravity, movement = points[:, :3].mean(axis=0), (points - points.mean(axis=0))[:, :3]
    up, intensity = gravity / np.linalg.norm(gravity), movement.std()
    assert window[POSTURE][:3] == pytest.approx(3 * up, abs=0.03)
    pairs = movement.reshape(64, 2, 3).mean(axis=1)
    assert window[SIGNAL].reshape(64, 6)[:, :3] == pytest.approx(pairs / intensity**0.5, abs=0.03)

    features, vertical = window[ACC_FEATURES], movement @ up
    assert features[0] == pytest.approx(np.log(intensity) + 2.2, abs=0.03)
    assert features[28] == pytest.approx(2 * np.corrcoef(movement.T)[0, 1], abs=0.03)
    power = periodogram(vertical / vertical.std(), scaling="spectrum")[1]
    bands = np.add.reduceat(power[:64], [1, 4, 8, 12, 18, 28, 42])
    assert features[-7:] == pytest.approx(0.8 * np.log(bands + 0.005) + 2, abs=0.03)


@pytest.mark.parametrize("rate_hz", [10, 19.97, 25, 52, 104, 416, 1000])
def test_windows_hardly_depend_on_the_sensors_rate(rate_hz):
    usual, other = (windows_of(stroll(rate), rate)[:, 384:] / 32 for rate in (50, rate_hz))
    assert other.shape == usual.shape == (10, 96)
    assert np.abs(other - usual).mean() < (0.1 if rate_hz == 10 else 0.04)


def test_a_fast_vibration_does_not_alias_into_movement():
    time_s = np.arange(8000) / 400
    samples = UP + 0.5 * np.sin(2 * np.pi * 51 * time_s)[:, None]
    intensity_g = np.exp(windows_of(samples, 400)[1:, ACC_FEATURES][:, 0] / 32 - 2.2)
    assert intensity_g.max() < 0.005


@pytest.mark.parametrize("seed", range(8))
def test_no_window_spans_a_missing_sample_and_none_is_lost_between_gaps(seed):
    random = np.random.default_rng(seed)
    rate_hz = float(random.choice([12.5, 50, 833]))
    samples = stroll(rate_hz, 90)
    gaps = np.sort(random.integers(len(samples), size=4))
    samples[gaps, random.integers(6, size=4)] = np.nan
    beats = reported(part(samples, rate_hz))
    middles_s = beats.time_s[beats.predicted >= 0]
    assert np.abs(middles_s[:, None] - gaps / rate_hz).min() > WINDOW_S / 2 - 0.05
    stretches_s = np.diff([0, *gaps / rate_hz, 90]) - 0.2
    assert len(middles_s) >= np.maximum(0, (stretches_s - WINDOW_S) // HOP_S + 1).sum()
    assert 1 <= (beats.predicted < 0).sum() <= 4


def test_labels_do_not_move_the_windows_and_only_whole_windows_get_one():
    ranges = LabelRanges.of([100, 700, 1600], [700, 1300, 2400], ["a", "b", "a"])
    labelled = part(stroll(50, 50), 50, ranges)
    beats = reported(labelled)
    assert beats.time_s == pytest.approx(HOP_S * np.arange(1, 19))
    codes = ranges.codes(("a", "b"), 2500)
    spans = [set(codes[start : start + 255]) for start in range(0, 18 * 128, 128)]
    wanted = [min(span) if len(span) == 1 else -1 for span in spans]
    labels = np.append(labelled.labels, 255).astype(np.int8)[beats.mark]
    assert labels.tolist() == wanted
    assert set(wanted) == {-1, 0, 1}


def augmented(windows, **changes):
    copy = windows.copy()
    core.augment(copy, augmentation_for(Augmentation(**changes), ARCHITECTURE), bytes(32))
    return copy


def test_dropping_the_gyroscope_gives_the_window_of_a_wearable_without_one():
    both, bare = windows_of(stroll(50), 50), windows_of(stroll(50)[:, :3], 50)
    assert both[:, GYRO_FEATURES].any()
    assert np.array_equal(augmented(both, gyroscope_dropout=1), bare)


def test_rotation_turns_gravity_and_both_sensors_alike():
    def vectors(window):
        return np.vstack([window[SIGNAL].reshape(-1, 3), window[POSTURE][:3]]).astype(float)

    windows = np.tile(windows_of(stroll(50), 50), (20, 1))
    turns = []
    for before, after in zip(windows, augmented(windows, rotation=0.2), strict=True):
        turn, _ = Rotation.align_vectors(vectors(after), vectors(before))
        assert turn.apply(vectors(before)) == pytest.approx(vectors(after), abs=1.5)
        turns.append(turn.as_rotvec())
    assert np.std(turns) == pytest.approx(0.2, rel=0.15)


def test_a_dead_accelerometer_gives_no_window():
    beats = reported(part(np.zeros((1000, 3)), 50))
    assert len(beats.predicted) and (beats.predicted < 0).all()


@pytest.mark.parametrize(
    "settings", [(4, 5120, 2560), (7, 5120, 2560), (6, 0, 0), (6, 5120, 1), (6, 5120, 6000), (6,)]
)
def test_the_wearable_refuses_settings_out_of_range(settings):
    sensing = sensing_for(RECIPE, 50, detect=True, channels=6)
    sensing = sensing._replace(settings=struct.pack(f"<{len(settings)}I", *settings))
    with pytest.raises(HfedslError, match="malformed"):
        run(Wearable(virtual_transport()).sense(sensing, classify=False))
