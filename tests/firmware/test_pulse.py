"""Pulses that a virtual wearable finds, against HeartPy and its real recordings."""

import sys
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import resample_poly

from hfedsl.data import ACC_CHANNELS, PpgRecording
from hfedsl.gateway.installing import image_of
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.parts.splits import part_of
from hfedsl.study.wearables.bench import replay_of, virtual_transport

RECIPE = load_recipe("ppg", {"data.classes": ["regular", "irregular"]})


@pytest.fixture(scope="module")
def heartpy():
    # It finds its data with pkg_resources, which setuptools no longer has.
    def resource_filename(_module, name):
        return str(files("heartpy") / name)

    stand_in = SimpleNamespace(resource_filename=resource_filename)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pkg_resources", stand_in)
        import heartpy
    return heartpy


@pytest.fixture(scope="module")
def finger(heartpy):
    """Its first recording at 100 Hz, and the times at which HeartPy finds pulses."""
    wave = heartpy.load_exampledata(0)[0]
    return wave, np.array(heartpy.process(wave, 100)[0]["peaklist"]) / 100


def pulses(samples, rate_hz):
    samples = np.float32(samples).reshape(len(samples), -1)
    channels = ("ppg", *ACC_CHANNELS)[: samples.shape[1]]
    part = part_of(PpgRecording("r", "w", "w", rate_hz, channels, samples, {}), RECIPE.data)
    wearable, architecture = Wearable(virtual_transport()), Architecture.of(RECIPE)
    run(wearable.install(image_of(RECIPE, architecture.whole, architecture.initial_parameters(0))))
    beats = run(wearable.replay(replay_of(part, RECIPE, "detected"), classify=True))
    return type(beats)._make(column[beats.predicted >= 0] for column in beats)


def share_near(times_s, others_s, reach_s=0.1):
    return np.mean(np.abs(times_s[:, None] - others_s).min(axis=1) < reach_s)


@pytest.mark.parametrize("rate_hz", [25, 64, 100, 1000])
def test_pulses_and_intervals_are_heartpys_at_any_rate(finger, rate_hz):
    wave, wanted_s = finger
    found = pulses(resample_poly(wave, rate_hz, 100, padtype="line"), rate_hz)
    inner_s = wanted_s[(wanted_s > 1) & (wanted_s < 24)]
    found_s = found.time_s[(found.time_s > 1) & (found.time_s < 24)]
    assert found_s == pytest.approx(inner_s, abs=0.04)
    assert np.diff(found_s) == pytest.approx(np.diff(inner_s), abs=max(0.015, 0.75 / rate_hz))
    assert found.trusted[-5:].all()


def test_a_long_restless_recording_agrees_with_heartpy(heartpy):
    wave, timer = heartpy.load_exampledata(2)
    rate_hz = heartpy.get_samplerate_datetime(timer, timeformat="%Y-%m-%d %H:%M:%S.%f")
    working, _ = heartpy.process(wave, rate_hz)
    all_s = np.array(working["peaklist"]) / rate_hz
    accepted_s = all_s[np.array(working["binary_peaklist"]) == 1]
    found = pulses(wave, rate_hz)
    assert share_near(accepted_s, found.time_s) > 0.97
    assert found.trusted.mean() > 0.5
    assert share_near(found.time_s[found.trusted], all_s) > 0.97


@pytest.mark.parametrize("stride_hz", [1.6, 2.7])
def test_the_accelerometer_rescues_pulses_under_a_larger_artifact(finger, stride_hz):
    wave, once_s = finger
    wanted_s = np.concatenate([once_s + repeat * len(wave) / 100 for repeat in (1, 2)])[:-1]
    wave = np.tile(wave, 3)
    phase = 2 * np.pi * stride_hz * np.arange(len(wave)) / 100
    swing_g = 0.3 * np.column_stack([np.sin(phase), np.cos(2 * phase) / 2, np.cos(phase)])
    spoiled = wave + 1000 * np.roll(swing_g @ [1, 0.5, -0.3], 8)

    def agreement(samples):
        found_s = pulses(samples, 100).time_s
        return min(share_near(wanted_s, found_s), share_near(found_s[found_s > 25], wanted_s))

    assert agreement(spoiled) < 0.6
    assert agreement(np.column_stack([spoiled, swing_g + np.array([0, 0, 1])])) > 0.95


@pytest.mark.parametrize("fault", [np.nan, 500])
def test_missing_or_flat_signal_has_no_pulse_and_the_rest_keeps_its_own(finger, fault):
    wave, wanted_s = finger
    wave = np.float32(wave)
    wave[1000:1500] = fault
    found_s = pulses(wave, 100).time_s
    assert not ((found_s > 10.2) & (found_s < 15)).any()
    assert share_near(wanted_s[(wanted_s > 16) & (wanted_s < 24)], found_s) == 1


@pytest.mark.parametrize("drifting", [False, True])
def test_noise_is_never_trusted(drifting):
    noise = np.random.default_rng(0).normal(size=64 * 1200)
    found = pulses(noise.cumsum() if drifting else noise, 64)
    assert len(found.trusted) > 100
    assert not found.trusted.any()
