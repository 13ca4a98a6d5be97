from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from hfedsl.data import load
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.recipe_file import load_recipe
from hfedsl.native import core
from hfedsl.study.parts.splits import Part, parts_of
from hfedsl.study.wearables.bench import fill_store, pooled_windows, virtual_transport

RECIPE = load_recipe("ecg")
SIGNAL_BYTES = 2 * core.BEAT_POINTS


@pytest.fixture(scope="module")
def part():
    """All its beats have one label, so the store keeps them in order."""
    first = parts_of(load("synthetic:1x3"), RECIPE.data)[0]
    return Part(first.recording, np.zeros_like(first.labels))


def changed(part, **fields):
    return replace(part, recording=replace(part.recording, **fields))


def windows_of(part, recipe=RECIPE):
    return pooled_windows([part], recipe, "annotated")[1].astype(int)


def windows_at(part, beats, **fields):
    recording = replace(part.recording, beat_samples=beats, **fields)
    return windows_of(Part(recording, np.zeros(len(beats), np.uint8)))


def one_cycle(part):
    return part.recording.signal_mv[part.recording.beat_samples[3] - 100 :][:200]


def test_plain_windows_equal_scipys_filter_around_each_peak(part):
    recording = part.recording
    assert recording.rate_hz == 250
    filtered = recording.signal_mv - recording.signal_mv[0]
    for order, edge_hz, kind in ((1, 0.7, "highpass"), (4, 30, "lowpass")):
        filtered = signal.lfilter(*signal.butter(order, edge_hz, kind, fs=250), filtered)
    expected = filtered[recording.beat_samples[2:-2, None] + np.arange(-124, 250, 2)]
    expected *= 127 / np.abs(expected).max(axis=1, keepdims=True)
    windows = windows_of(part, load_recipe("ecg-paper"))
    assert len(windows) == len(recording.beat_samples)
    np.testing.assert_allclose(windows[2:-2], expected, atol=0.6)


def test_gain_and_offset_leave_the_windows_alone(part):
    other = changed(part, signal_mv=part.recording.signal_mv * 37 - 5)
    assert np.abs(windows_of(other) - windows_of(part)).mean() < 0.02


@pytest.mark.parametrize("rate_hz", [125, 360, 1000])
def test_another_rate_gives_nearly_the_same_windows(part, rate_hz):
    other = changed(
        part,
        rate_hz=float(rate_hz),
        signal_mv=signal.resample_poly(part.recording.signal_mv, rate_hz, 250),
        beat_samples=np.rint(part.recording.beat_samples * rate_hz / 250).astype(int),
    )
    assert np.corrcoef(windows_of(other).ravel(), windows_of(part).ravel())[0, 1] > 0.9


def test_an_early_beat_shows_in_its_rhythm_features_as_the_ratio_of_intervals(part):
    beats = np.arange(300, 20000, 200)
    beats[60] -= 60
    intervals = windows_at(part, beats)[:, -5:]  # two before to two after, against the median
    short, long = (48 * np.sign(r) * np.log1p(12 * abs(r)) for r in np.log([0.7, 1.3]))
    np.testing.assert_allclose(intervals[60], [0, 0, short, long, 0], atol=0.6)
    np.testing.assert_allclose(intervals[58], [0, 0, 0, 0, short], atol=0.6)


@pytest.mark.parametrize(
    ("intervals", "run_beats"),
    [
        ([100] * 60 + [200] * 10, 60),
        ([155] * 60, 8),
        (list(range(200, 100, -2)), 0),
        ([400] * 10 + [200] * 30, 0),
    ],
    ids=["abrupt and fast", "abrupt but slow", "gradual", "after missed beats"],
)
def test_a_run_stays_early_against_the_pace_before_it(part, intervals, run_beats):
    earliness = windows_at(part, np.cumsum([200] * 100 + intervals))[:, -20]
    expected = np.zeros(len(earliness))
    expected[100 : 100 + run_beats] = 48 * np.log1p(12 * abs(np.log(200 / intervals[0])))
    np.testing.assert_allclose(earliness, expected, atol=0.6)


def test_another_shape_becomes_the_template_only_once_it_has_lasted(part):
    cycle = one_cycle(part)
    values = np.concatenate([np.tile(cycle, 80), np.tile(-cycle, 101)])
    windows = windows_at(part, np.arange(100, 36000, 200), signal_mv=values)
    residual = np.abs(windows[:, :SIGNAL_BYTES:2]).max(axis=1)
    assert residual[80:140].min() > 60
    assert residual[165:].max() == 0


def test_a_beat_like_its_neighbors_vanishes_against_the_template(part):
    beats = np.arange(100, 12000, 200)
    window = windows_at(part, beats, signal_mv=np.tile(one_cycle(part), 61))[40, :SIGNAL_BYTES]
    assert np.abs(window[0::2]).max() == 0
    assert np.abs(window[1::2]).max() > 30


@pytest.mark.parametrize("seed", range(3))
def test_marks_up_to_40_ms_off_their_peaks_give_the_same_waveforms(part, seed):
    beats = np.arange(100, 12000, 200)
    values = np.tile(one_cycle(part), 61)
    moved = beats + np.random.default_rng(seed).integers(-10, 11, len(beats))
    residual = windows_at(part, moved, signal_mv=values)[20:, :SIGNAL_BYTES:2]
    assert np.abs(residual).max() == 0


@pytest.mark.parametrize("fault", [np.nan, 0.0, 9.0], ids=["missing", "flat", "saturated"])
def test_beats_in_a_faulty_stretch_are_skipped_and_counted(part, fault):
    values, beats = part.recording.signal_mv.copy(), part.recording.beat_samples
    values[10000:15000] = fault
    wearable = Wearable(virtual_transport())
    run(fill_store(wearable, [changed(part, signal_mv=values)], RECIPE, "annotated"))
    status, inside = run(wearable.status()), np.count_nonzero((beats > 10000) & (beats < 15000))
    assert inside <= status.unusable <= inside + 2
    assert status.labelled == len(beats) - status.unusable


def test_a_mark_on_every_sample_gives_a_window_for_each(part):
    beats = np.arange(1000, 1700)
    dense = Part(replace(part.recording, beat_samples=beats), np.zeros(len(beats), np.uint8))
    assert len(windows_of(dense)) == len(beats)
