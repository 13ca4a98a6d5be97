from dataclasses import replace

import numpy as np
import pytest
import wfdb
from heartbeats import WAVES, listen, recording_of, rhythm
from scipy import signal

from hfedsl.data import load

TIME_S = np.arange(75000) / 250
WHITE = np.random.default_rng(0).normal(size=len(TIME_S))
NOISES = {
    "flat": 0 * WHITE,
    "missing": np.nan * WHITE,
    "saturated": np.sign(np.sin(2 * np.pi * 0.4 * TIME_S)),
    "clipped": (5 * signal.lfilter([0.1], [1, -0.95], WHITE)).clip(-1, 1),
    "white": WHITE,
    "brown": WHITE.cumsum() / 100,
    "hum 50": np.sin(2 * np.pi * 50.05 * TIME_S),
    "hum 60": np.sin(2 * np.pi * 60 * TIME_S),
    "wander": np.sin(2 * np.pi * 0.3 * TIME_S),
    "fast wander": np.sin(2 * np.pi * 1.0 * TIME_S),
}
MIXED = (("N", 20, 0.8), ("V", 1, 0.5), ("N", 1, 1.1), ("N", 10, 0.8), ("V", 5, 0.4), ("N", 9, 0.9))


def assert_finds_just_the_beats(recording):
    beats, _ = listen(recording)
    assert beats.mark.tolist() == list(range(len(recording.beat_samples)))
    return beats


@pytest.mark.parametrize("rate_hz", [100, 128, 250, 360, 1000])
@pytest.mark.parametrize("gain", [1, -0.01])
def test_beats_are_found_on_their_peaks_at_any_rate_gain_and_polarity(rate_hz, gain):
    recording = rhythm(*MIXED, rate_hz=rate_hz)
    beats = assert_finds_just_the_beats(replace(recording, signal_mv=recording.signal_mv * gain))
    np.testing.assert_allclose(beats.time_s, recording.beat_samples / rate_hz, atol=0.0125)


@pytest.mark.parametrize(("kind", "bpm"), [("N", 25), ("N", 220), ("V", 35), ("V", 180)])
def test_slow_and_fast_rhythms_are_followed_and_trusted(kind, bpm):
    beats = assert_finds_just_the_beats(rhythm(("N", 20, 0.8), (kind, 80, 60 / bpm)))
    assert beats.trusted[-20:].all()


@pytest.mark.parametrize("interval_s", [0.6, 1.4])
def test_a_t_wave_as_tall_as_the_r_wave_is_no_beat(interval_s):
    waves = {"N": [*WAVES["N"][:-1], (0.3, 0.04, 1.2)]}
    assert_finds_just_the_beats(rhythm(("N", 60, interval_s), waves=waves))


def test_blocked_p_waves_are_no_beats():
    assert_finds_just_the_beats(rhythm(("N", 20, 0.8), ("P", 6, 0.8), ("N", 20, 0.8)))


@pytest.mark.parametrize("gain", [0.1, 10])
def test_a_jump_in_gain_loses_few_beats_and_is_no_pause(gain):
    recording = rhythm(("N", 100, 0.8))
    recording.signal_mv[10100:] *= gain
    beats, news = listen(recording)
    assert np.count_nonzero(beats.mark >= 0) >= 85
    assert beats.mark[-30:].tolist() == list(range(70, 100))
    assert not news.alerts


@pytest.mark.parametrize(("shift_s", "matched"), [(0.14, True), (-0.14, True), (0.16, False)])
def test_a_detection_takes_a_mark_within_150_ms(shift_s, matched):
    recording = rhythm(("N", 20, 0.8))
    beats, _ = listen(replace(recording, beat_samples=recording.beat_samples + int(250 * shift_s)))
    assert (beats.mark >= 0).tolist() == [matched] * 20


def test_a_mark_between_two_detections_labels_only_one():
    recording = rhythm(("N", 40, 0.26))
    beats, _ = listen(replace(recording, beat_samples=recording.beat_samples[20:21] + 32))
    assert np.count_nonzero(beats.mark == 0) == 1


@pytest.mark.parametrize("name", NOISES)
def test_noise_alone_gives_no_alert_and_next_to_no_windows(name):
    beats, news = listen(recording_of(NOISES[name]), ectopic=True)
    assert not news.alerts
    assert np.count_nonzero(beats.predicted >= 0) <= 15


@pytest.mark.parametrize("name", NOISES)
@pytest.mark.parametrize("gain", [0.02, 1])
def test_noise_in_place_of_the_heart_gives_no_alert_and_the_beats_return(name, gain):
    recording = rhythm(("N", 200, 0.8))
    recording.signal_mv[10100:25100] = gain * NOISES[name][:15000]
    beats, news = listen(recording)
    assert not news.alerts
    assert beats.mark[-55:].tolist() == list(range(145, 200))


def test_real_beats_are_found(mitdb):
    (recording,) = load(mitdb / "208").recordings
    beats, _ = listen(recording)
    assert np.count_nonzero(beats.mark >= 0) > 0.995 * len(recording.beat_samples)
    assert np.mean(beats.mark >= 0) > 0.995


def test_beats_of_many_shapes_on_a_poor_lead_are_kept(mitdb):
    (recording,) = load(mitdb / "203").recordings
    second_lead = wfdb.read_record(mitdb / "203.hea", layout="uniform").signals.values[:, 1]
    beats, _ = listen(replace(recording, signal_mv=second_lead.astype(np.float32)))
    assert np.count_nonzero(beats.mark >= 0) > 0.85 * len(recording.beat_samples)
    assert np.mean(beats.mark >= 0) > 0.95
