"""The shipped image's drivers, on Renode's models of the chip and the sensors."""

import numpy as np
import pytest
from heartbeats import constant_model
from support import random_windows

from hfedsl.errors import HfedslError
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.emulator import TICKS_PER_SECOND
from hfedsl.link.hardware import Sensor
from hfedsl.link.lockstep import run
from hfedsl.link.secure_line import RestartedError
from hfedsl.link.wearable import Wearable
from hfedsl.model.recipe_file import load_recipe

ECG_INPUT, PPG_INPUT, ADC_HZ = 1, 2, 256
MISSING = -(2**15)


def millivolts(codes):
    return (np.asarray(codes) / 2**14 + 0.5) * 3300


def sampling(board, source):
    board.emulator.drive(ECG_INPUT, [1650])
    board.emulator.drive(PPG_INPUT, [1650])
    board.emulator.plug_in_imu()
    board.boot()
    wearable = Wearable(board.transport)
    run(wearable.sample(source))
    return wearable


def test_a_sensor_that_is_not_wired_is_reported_and_refused(board):
    board.emulator.drive(PPG_INPUT, [3300])
    board.boot()
    wearable = Wearable(board.transport)
    assert run(wearable.describe()).sensors == {}  # The pulse source needs the IMU too.
    with pytest.raises(HfedslError, match="sensor"):
        run(wearable.sample("ecg"))
    board.emulator.plug_in_imu(address=0x6B)
    board.emulator.restart()
    sensors = run(wearable.describe()).sensors
    assert sensors == {"pulse": Sensor(256, 7700), "motion": Sensor(52, 32767)}


@pytest.mark.parametrize(("source", "pin"), [("ecg", ECG_INPUT), ("pulse", PPG_INPUT)])
def test_every_sample_arrives_in_order_over_several_turns_of_the_ring(board, source, pin):
    wearable = sampling(board, source)
    codes = np.random.default_rng(0).integers(-8192, 8192, 10 * ADC_HZ)
    board.emulator.drive(pin, millivolts(codes), ADC_HZ)
    for second in range(1, 11):
        board.emulator.pass_time(1 + (second == 1) / ADC_HZ)
        quality = run(wearable.examine())
        assert quality[:2] == (second, 0)
        np.testing.assert_array_equal(quality.waveform, codes[: second * ADC_HZ][-256:])


def test_one_sample_without_a_lead_spoils_its_block_and_no_more(board):
    wearable = sampling(board, "ecg")
    signal = millivolts(np.arange(2 * ADC_HZ))
    signal[130] = np.nan
    board.emulator.drive(ECG_INPUT, signal, ADC_HZ)
    board.emulator.pass_time(1 + 1 / ADC_HZ)
    missing = np.flatnonzero(run(wearable.examine()).waveform == MISSING)
    assert 130 in missing
    assert np.ptp(missing) < ADC_HZ / 4


@pytest.mark.parametrize("source", ["ecg", "pulse", "motion"])
def test_no_sample_is_lost_while_flash_is_erased(board, source):
    wearable = sampling(board, source)
    before = board.emulator.counts()
    board.emulator.let_work_take_time(50)
    for name in 10 * "NV":
        run(wearable.install(constant_model(name)))
    board.emulator.pass_time(1)
    after, quality = board.emulator.counts(), run(wearable.examine())
    assert after.erases - before.erases > 50
    assert quality.lost_frames == 0
    assert 0 <= (after.ticks - before.ticks) / TICKS_PER_SECOND - quality.seconds < 1.05


@pytest.mark.parametrize(
    ("source", "seconds", "lost_frames"),
    [("ecg", 3, 0), ("ecg", 9, 6 * ADC_HZ - 1), ("motion", 6, 0), ("motion", 9, 9 * 52)],
)
def test_without_the_cpu_the_rings_keep_seconds_and_count_what_they_lose(
    board, source, seconds, lost_frames
):
    wearable = sampling(board, source)
    codes = np.arange(10 * ADC_HZ)
    board.emulator.drive(ECG_INPUT, millivolts(codes), ADC_HZ)
    board.emulator.halt_for(seconds)
    quality = run(wearable.examine())
    assert quality.lost_frames == lost_frames
    if source == "ecg":
        np.testing.assert_array_equal(quality.waveform, codes[: seconds * ADC_HZ - 1][-256:])


@pytest.mark.parametrize(("imu_feels_it", "rate_bpm"), [(True, 72), (False, 120)])
def test_the_ppg_comes_with_the_acceleration_that_cancels_a_stride(board, imu_feels_it, rate_bpm):
    def swing_g(rate_hz):
        return 0.3 * np.sin(2 * np.pi * 2 * np.arange(40 * rate_hz) / rate_hz)

    wearable = sampling(board, None)
    run(start_wearing(wearable, load_recipe("ppg", {"data.classes": ["a", "b"]})))
    pulses = 300 * np.exp(2 * np.cos(2 * np.pi * 1.2 * np.arange(40 * ADC_HZ) / ADC_HZ) - 2)
    board.emulator.drive(PPG_INPUT, millivolts(pulses + 3000 * swing_g(ADC_HZ)), ADC_HZ)
    board.emulator.move(np.outer(swing_g(52), [0, imu_feels_it, 0, 0, 0, 0]) + np.eye(6)[2])
    board.emulator.pass_time(39)
    assert run(wearable.poll()).rate_bpm == pytest.approx(rate_bpm, abs=3)


def test_an_imu_that_loses_power_is_set_up_again_and_the_gap_is_counted(board):
    wearable = sampling(board, "motion")
    board.emulator.pass_time(2)
    board.emulator.unplug_sensors()
    board.emulator.pass_time(3)
    board.emulator.plug_in_imu()
    board.emulator.move([[0.488, 0, 1, 0, 0, 0]])
    board.emulator.pass_time(2)
    quality = run(wearable.examine())
    assert 3 <= quality.lost_frames / 52 < 3.5
    assert quality.waveform[-1] == 2000


def test_an_idle_board_feeds_its_watchdog_and_counts_cycles(board):
    board.boot()
    wearable = Wearable(board.transport)
    board.emulator.pass_time(130)
    checks = run(wearable.self_test())
    assert checks.flash_works
    assert checks.agree_cycles > 10 * checks.expand_cycles > 0


def test_a_cut_of_the_power_tears_that_write_and_the_board_starts_again(board):
    board.boot()
    wearable = Wearable(board.transport)
    window = np.zeros(1, np.uint8), random_windows(1, 200)
    run(wearable.deposit(*window))
    before, starts = board.emulator.dump_flash(), board.emulator.counts().starts
    board.emulator.cut_power_at(1)
    with pytest.raises(RestartedError):
        run(wearable.deposit(*window))
    assert board.emulator.counts().starts == starts + 1
    assert board.emulator.dump_flash() != before
    assert run(wearable.status()).labelled == 1
