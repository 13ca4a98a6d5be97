import numpy as np
import pytest
from heartbeats import RECIPE, constant_model, listen, rhythm
from support import Rig, random_windows
from worn import FULL_SCALE, START_S, WINDOW_BYTES, Worn, pretrained_image

from hfedsl.errors import HfedslError
from hfedsl.gateway.sensing import sensing_for
from hfedsl.link import self_test
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.study.wearables.bench import samples_of, virtual_transport

REST = ("N", 30, 0.8)
PAUSING = samples_of(rhythm(REST, ("N", 1, 3.6), REST))
STEADY = samples_of(rhythm(REST, REST))
MISSING = -(2**15)


@pytest.mark.parametrize(("rate_hz", "block_s"), [(250, 0.001), (256.41, 0.25), (360, 2.9)])
def test_live_samples_give_the_windows_and_alerts_of_a_replay(rate_hz, block_s):
    recording = rhythm(REST, ("N", 1, 3.6), REST, ("V", 50, 0.4), REST, rate_hz=rate_hz)
    samples, worn, replayed = samples_of(recording), Worn(rate_hz).start(), virtual_transport()
    run(worn.wearable.install(constant_model("V")))
    worn.live(samples, block_s)
    news = run(worn.wearable.poll())
    assert (news.rate_bpm, news.predicted) == (75, RECIPE.data.classes.index("V"))
    run(worn.wearable.rest())

    sensing = sensing_for(RECIPE, rate_hz, detect=True)
    run(Wearable(replayed).replay(Replay(sensing, samples, np.empty(0, int), np.empty(0, "u1"))))
    assert len(worn.stored()[1]) > 130
    np.testing.assert_array_equal(worn.stored()[1], replayed.stored_windows(WINDOW_BYTES)[1])
    alerts, expected = run(worn.wearable.poll()).alerts, listen(recording, ectopic=True)[1].alerts
    assert [(a.kind, a.figure) for a in alerts] == [(a.kind, a.figure) for a in expected] != []
    times_s = [alert.time_s for alert in expected]
    assert [alert.time_s - START_S for alert in alerts] == pytest.approx(times_s, abs=0.01)


def test_after_a_reset_it_stores_classifies_and_alerts_with_no_gateway():
    worn = Worn(bench=False).start(confidence=0.9)
    run(worn.wearable.install(pretrained_image()))
    worn.power_off(60)
    worn.live(samples_of(rhythm(REST, REST, ("V", 5, 0.5), ("N", 1, 1.1), REST, ("N", 1, 4), REST)))
    assert [alert.kind for alert in worn.meet_gateway().alerts] == ["ventricular_run", "pause"]
    assert run(worn.wearable.status()).model_labelled > 50


def test_wearing_again_does_not_interrupt_and_a_refusal_keeps_the_old_settings():
    worn = Worn().start()
    worn.live(STEADY)
    worn.start()
    assert run(worn.wearable.poll()).rate_bpm == 75
    sensing = sensing_for(RECIPE, 250, detect=True)
    for source, bad in [
        ("motion", sensing),
        ("ecg", sensing._replace(rate_millihz=360_000)),
        ("ecg", sensing._replace(window_kind=77)),
        ("ecg", sensing._replace(window_kind=0)),
        ("ecg", sensing._replace(biquads=bytes(200))),
    ]:
        with pytest.raises(HfedslError, match="refused wear"):
            run(worn.wearable.wear(source, bad))
    worn.board.work()
    worn.live(PAUSING)
    assert [alert.kind for alert in run(worn.wearable.poll()).alerts] == ["pause"]


def test_an_absent_sensor_is_reported_and_the_rest_goes_on():
    worn = Worn().start()
    worn.live(PAUSING)
    worn.board.sensors.attach(0, 0, 0)
    worn.power_off(1)
    assert run(worn.wearable.describe())[1:3] == ({}, "ecg")
    assert len(worn.meet_gateway().alerts) == 1
    with pytest.raises(HfedslError, match="has no ecg sensor"):
        worn.start()


def test_lead_off_raises_nothing_and_leaves_no_stale_rate():
    worn = Worn().start()
    worn.live(STEADY)
    assert run(worn.wearable.poll()).rate_bpm == 75
    worn.live(np.full(4000, MISSING, np.int16))
    news = run(worn.wearable.poll())
    assert (news.rate_bpm, news.latest, run(worn.wearable.examine()).lead_off) == (0, (), 1)
    worn.live(STEADY)
    assert run(worn.wearable.poll()).alerts == []


def test_lost_frames_are_counted_and_are_no_pause():
    worn, samples = Worn().start(), samples_of(rhythm(REST, REST, REST, ("N", 1, 3.6), REST))
    worn.live(samples[:5000])
    worn.live(samples[5000:7000], block_s=8)
    worn.live(samples[7000:])
    assert run(worn.wearable.examine()).lost_frames == 1250
    (pause,) = run(worn.wearable.poll()).alerts
    assert pause.time_s - START_S == pytest.approx(72, abs=0.05)


def gradients_of(worn, between):
    """An update from a batch with more windows than slots, which are therefore read twice."""
    settings = {"training.batch": 256, "privacy.min_group": 1}
    rig = Rig("ecg", settings, count=6000, transport=worn.transport)
    run(rig.wearable.adopt(rig.plan._replace(masks=False)))
    rig.begin()
    _, cuts = run(rig.wearable.forward())
    between()
    run(
        rig.wearable.backward(np.full(256, 0.01, np.float32), random_windows(256, len(cuts) // 256))
    )
    return run(rig.wearable.finish(1, 1, 1, 1000))


def test_a_full_store_takes_live_windows_without_disturbing_an_open_batch():
    worn = Worn().start()
    run(worn.wearable.label(0, START_S, START_S + 3600))

    def live():
        worn.live(np.tile(PAUSING, 10))
        assert len(run(worn.wearable.poll()).alerts) >= 10

    assert gradients_of(worn, live) == gradients_of(Worn().start(), lambda: None)
    before = worn.stored()[1].copy()
    worn.live(PAUSING)
    assert not np.array_equal(worn.stored()[1], before)


def test_an_abandoned_batch_stops_holding_the_store():
    worn = Worn().start()
    run(worn.wearable.label(0, START_S, START_S + 3600))
    with pytest.raises(HfedslError, match="out of order"):
        gradients_of(worn, lambda: worn.wait(601))
    before = worn.stored()[1].copy()
    worn.live(PAUSING)
    assert not np.array_equal(worn.stored()[1], before)


def test_reading_a_stored_window_lets_the_sensor_in():
    worn = Worn().start()
    worn.live(PAUSING)
    worn.board.sensors.feed(PAUSING[:100].tobytes())
    worn.stored()
    assert worn.board.sensors.waiting_frames == 0


@pytest.mark.parametrize(("rate_hz", "hum_hz"), [(250, 50), (256.41, 60), (1000, 49.9), (133, 60)])
def test_quality_matches_a_known_signal(rate_hz, hum_hz):
    worn, time_s = Worn(rate_hz).start(), np.arange(round(3.5 * rate_hz)) / rate_hz
    signal = 0.3 + 0.2 * np.sin(2 * np.pi * time_s) + 0.1 * np.sin(2 * np.pi * hum_hz * time_s)
    samples = np.int16(FULL_SCALE * signal)
    worn.live(samples)
    quality = run(worn.wearable.examine())
    expected = (3, 0, 0, 0, 0.3, 0.1 * (hum_hz < 55), 0.1 * (hum_hz > 55))
    assert quality[:7] == pytest.approx(expected, abs=0.006)
    np.testing.assert_array_equal(quality.waveform, samples[-256:])
    worn.live(np.int16(FULL_SCALE * np.clip(2 * np.sin(2 * np.pi * time_s), -1, 1)))
    assert run(worn.wearable.examine()).clipped == pytest.approx(2 / 3, abs=0.02)


def test_only_a_bench_wearable_shows_its_waveform_or_gives_way_to_a_replay():
    worn = Worn(bench=False).start()
    worn.live(PAUSING)
    quality = run(worn.wearable.examine())
    assert quality.amplitude > 0.1
    assert len(quality.waveform) == 0
    with pytest.raises(HfedslError, match="only a bench"):
        listen(rhythm(REST), worn.wearable)
    bench = Worn().start()
    assert len(listen(rhythm(REST), bench.wearable)[0].time_s) == 30
    assert not bench.board.sensors.running


def test_a_wipe_leaves_nothing_of_the_wearer_but_no_round_comes_again():
    worn = Worn(bench=False).start()
    run(worn.wearable.label(1, START_S, START_S + 3600))
    worn.live(PAUSING)
    run(worn.wearable.install(constant_model("N")))
    rig = Rig()
    rig.wearable = worn.wearable
    run(worn.wearable.adopt(rig.plan))
    rig.begin(7)
    run(worn.wearable.wipe())
    for _ in range(2):
        assert not worn.board.sensors.running
        assert run(worn.wearable.describe())[2:] == (None, b"")
        assert run(worn.wearable.poll()) == (0, 0, 0, [], 0, ())
        assert run(worn.wearable.status()).labelled == 0
        run(worn.wearable.adopt(rig.plan))
        with pytest.raises(HfedslError, match="not a new one"):
            rig.begin(7)
        worn.power_off(0)
    worn.start().live(PAUSING)
    assert run(worn.wearable.status()).labelled == 0


def test_the_self_test_harms_no_data_and_tells_sensors_apart(monkeypatch):
    worn = Worn()
    worn.board.sensors.attach(2, 52_000, FULL_SCALE)
    worn.board.sensors.battery_millivolts = 3900
    assert run(worn.wearable.status()).battery == 0.65
    assert self_test.check_sensors(worn.wearable, patience_s=0)["ecg"] == "silent"
    monkeypatch.setattr(self_test.time, "sleep", lambda _: worn.live(PAUSING[:240]))
    found = self_test.check_sensors(worn.wearable, patience_s=600)
    assert found == {"ecg": "works", "pulse": "absent", "motion": "works"}
    assert not worn.board.sensors.running

    worn.start().live(PAUSING)
    stored = worn.stored()[1].copy()
    assert run(worn.wearable.self_test()).flash_works
    worn.power_off(0)
    np.testing.assert_array_equal(worn.stored()[1], stored)
    assert self_test.check_sensors(worn.wearable, patience_s=600)["motion"] == "present"


def test_a_sensor_that_was_only_tried_stops_by_itself():
    worn = Worn()
    run(worn.wearable.sample("ecg"))
    worn.live(np.resize(STEADY, 61 * 250))
    assert not worn.board.sensors.running
    assert len(worn.stored()[1]) == 0
