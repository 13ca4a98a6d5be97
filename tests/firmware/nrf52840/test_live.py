"""The shipped image on its own drivers, against the native core on the same samples."""

from itertools import count

import numpy as np
import pytest
from heartbeats import RECIPE, constant_model, rhythm
from scipy.signal import resample_poly
from support import Rig
from worn import START_S, Worn, pretrained_image

from hfedsl.data import load
from hfedsl.gateway.plans import plan_for
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.lockstep import run
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe

ECG_INPUT, ECG_HZ, IMU_HZ = 1, 256, 52
SUPPLY_MV, CODES = 3300, 2**14
REST = ("N", 35, 0.7)
RECORD_S = 120


@pytest.fixture
def wearable(board):
    board.emulator.drive(ECG_INPUT, [SUPPLY_MV / 2])
    board.emulator.plug_in_imu()
    board.boot()
    return Wearable(board.transport)


def twin_of(board, rate_hz, source="ecg"):
    return Worn(rate_hz, source=source, transport=VirtualTransport(board.record, board.entropy))


def ecg_with_hum(hertz):
    """As the ADC's codes about half the supply."""
    stretches = REST, ("V", 5, 0.5), ("N", 1, 1.1), ("N", 14, 0.7), ("N", 1, 3.5), ("N", 14, 0.7)
    signal_mv = rhythm(*stretches, rate_hz=ECG_HZ).signal_mv
    hum_mv = 0.15 * np.sin(2 * np.pi * hertz * np.arange(len(signal_mv)) / ECG_HZ)
    return np.int16(3000 * (signal_mv + hum_mv))


def drive(board, codes):
    board.emulator.drive(ECG_INPUT, (codes / CODES + 0.5) * SUPPLY_MV, ECG_HZ)


def trained_on_the_store(wearable, recipe):
    """The size of a batch, and the update from it."""
    architecture = Architecture.of(recipe)
    plan = plan_for(recipe, architecture, 64, split=False)
    run(wearable.adopt(plan._replace(masks=False)))
    run(wearable.load(architecture.whole.quantize(architecture.initial_parameters(1))))
    run(wearable.begin(1))
    return run(wearable.train()), run(wearable.finish(1, 1, 1, 4800))


def put_on(wearable, recipe, image):
    run(wearable.install(image))
    run(start_wearing(wearable, recipe, now_s=START_S))
    run(wearable.label(1, START_S + 6, START_S + 600))


def received(wearable, sent):
    """The frames that the board has taken so far, found by the last ones."""
    waveform = run(wearable.examine()).waveform
    first_channel = sent.reshape(len(sent), -1)[:, 0]
    stretches = np.lib.stride_tricks.sliding_window_view(first_channel, len(waveform))
    (start,) = np.flatnonzero((stretches == waveform).all(axis=1))
    return sent[: start + len(waveform)]


def assert_alike(wearable, native, recipe):
    news = [run(each.poll()) for each in (wearable, native)]
    assert news[0]._replace(alerts=[]) == news[1]._replace(alerts=[])
    for emulated, expected in zip(news[0].alerts, news[1].alerts, strict=True):
        assert (emulated.kind, emulated.figure) == (expected.kind, expected.figure)
        assert emulated.time_s == pytest.approx(expected.time_s, abs=0.3)
    windows, update = trained_on_the_store(wearable, recipe)
    assert (windows, update) == trained_on_the_store(native, recipe)
    assert windows > 5
    assert np.frombuffer(update, np.uint8).astype(bool).mean() > 0.25
    return news[0]


@pytest.mark.parametrize("hertz", [50, 60])
def test_an_ecg_with_hum_through_the_adc_gives_what_the_native_core_gives(board, wearable, hertz):
    codes, native = ecg_with_hum(hertz), twin_of(board, ECG_HZ)
    for each in (wearable, native.wearable):
        put_on(each, RECIPE, pretrained_image())
    drive(board, codes)
    board.emulator.pass_time(len(codes) / ECG_HZ - 0.1)
    native.live(received(wearable, codes))
    quality = run(wearable.examine())
    assert getattr(quality, f"hum_{hertz}_hz") == pytest.approx(0.15 * 3000 / 7700, abs=0.01)
    news = assert_alike(wearable, native.wearable, RECIPE)
    assert [alert.kind for alert in news.alerts] == ["ventricular_run", "pause"]


def test_a_record_with_hum_gives_the_native_cores_beats_windows_and_alerts(board, mitdb):
    (recording,) = load(mitdb / "208.hea").recordings
    signal_mv = resample_poly(recording.signal_mv, ECG_HZ, 360)[: RECORD_S * ECG_HZ]
    hum_mv = 0.1 * np.sin(2 * np.pi * 60 * np.arange(len(signal_mv)) / ECG_HZ)
    codes = np.int16(2000 * (signal_mv + hum_mv))
    drive(board, codes)
    board.boot()
    native = twin_of(board, ECG_HZ)
    wearables = Wearable(board.transport), native.wearable
    for wearable in wearables:
        run(wearable.install(pretrained_image()))
        run(start_wearing(wearable, RECIPE, confidence=0.9, now_s=START_S))
    board.emulator.pass_time(RECORD_S + 1 / ECG_HZ)
    native.live(codes)

    def outcome(wearable):
        news, status = run(wearable.poll()), run(wearable.status())
        alerts = [(alert.kind, alert.figure) for alert in news.alerts]
        return news.windows, status.labelled, alerts, news.latest, news.rate_bpm

    beats, stored, alerts, *_ = emulated = outcome(wearables[0])
    assert emulated == outcome(wearables[1])
    assert abs(beats - np.sum(recording.beat_samples < RECORD_S * 360)) < 15
    assert stored > 10
    assert alerts


def test_motion_through_the_bus_gives_what_the_native_core_gives(board, wearable):
    recipe = load_recipe("activity", {"data.classes": ["a", "b"]})
    steps = np.random.default_rng(0).normal(0, 900, (30 * IMU_HZ, 6)).astype(np.int16)
    steps[:, 2] += 4096
    native = twin_of(board, IMU_HZ, "motion")
    for each in (wearable, native.wearable):
        put_on(each, recipe, constant_model("b", recipe))
    board.emulator.move(steps * np.repeat([0.244e-3, 0.07], 3))
    board.emulator.pass_time(29)
    native.live(received(wearable, steps))
    assert assert_alike(wearable, native.wearable, recipe).predicted == 1


def test_no_sample_is_lost_while_it_trains_and_erases(board, wearable):
    rig = Rig("ecg", {"training.batch": 256}, count=300, split=False, transport=board.transport)
    wearable = rig.wearable
    put_on(wearable, RECIPE, pretrained_image())
    codes = ecg_with_hum(50)
    drive(board, codes)
    rounds = count(1)
    board.emulator.let_work_take_time(50)
    while run(wearable.examine()).seconds < 6:  # longer than the ring lasts
        run(wearable.install(pretrained_image()))
        rig.begin(next(rounds))
        run(wearable.train())
    assert run(wearable.examine()).lost_frames == 0
    assert len(received(wearable, codes)) >= 6 * ECG_HZ


def test_after_a_power_cut_it_alerts_with_no_gateway(board, wearable):
    put_on(wearable, RECIPE, pretrained_image())
    board.emulator.restart()
    codes = ecg_with_hum(60)
    drive(board, codes)
    board.emulator.pass_time(len(codes) / ECG_HZ)
    alerts = run(wearable.poll()).alerts
    assert [alert.kind for alert in alerts] == ["ventricular_run", "pause"]
