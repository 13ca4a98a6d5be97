"""Samples end up at their own time, whatever the logger's clock did."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from data.csv_samples import CHANNELS, error_g, loaded, motion, noted, ranges, written

from hfedsl.data import load


@pytest.mark.parametrize("seed", range(12))
def test_uneven_times_and_lost_rows_are_resampled_onto_the_true_signal(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rate_hz = rng.uniform(19, 210)
    times_s = (np.arange(1500) + rng.uniform(-0.3, 0.3, 1500) * rng.random()) / rate_hz
    (recording,) = loaded(tmp_path, motion(times_s[rng.random(1500) > 0.02])).recordings
    assert recording.rate_hz == pytest.approx(rate_hz, rel=0.03)
    assert error_g(recording) < 0.06
    assert recording.start_s + ranges(recording)[0][1] / recording.rate_hz == pytest.approx(
        2, abs=2 / rate_hz
    )


@pytest.mark.parametrize("rate_hz", [30, 52, 104, 128, 360])
def test_times_rounded_to_milliseconds_leave_the_samples_as_they_are(tmp_path, rate_hz):
    table = motion(np.arange(10 * rate_hz) / rate_hz)
    (recording,) = loaded(tmp_path, table.round({"time": 3})).recordings
    assert recording.rate_hz == rate_hz
    np.testing.assert_allclose(recording.samples, table[list(CHANNELS)], atol=1e-6)


@pytest.mark.parametrize(("tick_s", "creep_s"), [(1, 0), (0.1, 0), (0.2, 1e-4)])
def test_rows_that_share_a_stamp_are_spaced_evenly(tmp_path, tick_s, creep_s):
    table = motion(np.arange(20 if tick_s == 1 else 0, 480) / 50)
    ticks, within = np.divmod((table.time * 50).round(), round(tick_s * 50))
    dataset = loaded(tmp_path, table.assign(time=ticks * tick_s + within * creep_s))
    (recording,) = dataset.recordings
    assert (recording.rate_hz, len(recording.samples)) == (50, len(table))
    assert error_g(recording) < 1e-3
    assert noted(dataset, "spaced evenly")


def test_a_long_file_is_read_in_parts_and_takes_little_more_memory_than_its_numbers(
    tmp_path, monkeypatch
):
    rows = 200_000
    for size in ("timeline._BLOCK_ROWS", "timeline._MOST_JUDGED_ROWS", "resampling._BLOCK_SAMPLES"):
        monkeypatch.setattr(f"hfedsl.data.{size}", 5000)
    monkeypatch.setattr("hfedsl.data.csv_table._BLOCK_CHARACTERS", 100_000)
    loaded(tmp_path, motion())  # for its imports
    path = written(tmp_path, "time,ecg\n" + "".join(f"{n / 360:.3f},{n}\n" for n in range(rows)))
    tracemalloc.start()
    try:
        (recording,) = load(path).recordings
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert recording.rate_hz == 360
    np.testing.assert_array_equal(recording.signal_mv, np.arange(rows))
    assert peak_bytes < 24 * rows  # a time, a value and a sample are 16


def test_a_short_gap_is_missing_and_a_long_one_splits_the_recording(tmp_path):
    times_s = np.concatenate([np.arange(100) / 50 + start for start in (0, 2.5, 30 * 86_400)])
    first, second = loaded(tmp_path, motion(times_s)).recordings
    assert np.flatnonzero(np.isnan(first.samples).any(axis=1)).tolist() == list(range(100, 125))
    assert (second.wearer, second.start_s, len(second.samples)) == ("007", 30 * 86_400, 100)
    assert max(error_g(first), error_g(second)) < 1e-3


def test_a_stray_time_is_skipped_and_counted(tmp_path):
    table = motion()
    table.loc[50, "time"] = 1e15
    dataset = loaded(tmp_path, table)
    assert [len(each.samples) for each in dataset.recordings] == [200]
    assert noted(dataset, "fragments between gaps: 1")


def test_trials_that_each_start_at_zero_are_not_shuffled_together(tmp_path):
    trials = [motion(phase=phase).assign(label=str(phase)) for phase in (1, 2, 3)]
    dataset = loaded(tmp_path, pd.concat(trials))
    for recording, trial in zip(dataset.recordings, trials, strict=True):
        np.testing.assert_allclose(recording.samples, trial[list(CHANNELS)], atol=1e-6)
        assert ranges(recording) == [(0, 200, trial.label[0])]
    assert noted(dataset, "time starts again")


def test_a_rate_that_changes_keeps_both_parts(tmp_path):
    times_s = np.append(np.arange(1000) / 100, 10 + np.arange(200) / 20)
    (recording,) = loaded(tmp_path, motion(times_s)).recordings
    assert np.isfinite(recording.samples).all()
    assert error_g(recording) < 0.01


def test_sensors_on_rows_of_their_own_are_brought_together(tmp_path):
    acc = motion().drop(columns=list(CHANNELS[3:]))
    gyro = motion(np.arange(100) / 25 + 0.007).drop(columns=list(CHANNELS[:3]))
    (recording,) = loaded(tmp_path, pd.concat([acc, gyro]).sort_values("time")).recordings
    assert (recording.rate_hz, recording.channels) == (50, CHANNELS)
    assert error_g(recording) < 0.04
