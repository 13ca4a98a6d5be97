import numpy as np
import pytest
from heartbeats import rhythm
from worn import START_S, Worn

from hfedsl.errors import HfedslError
from hfedsl.link.lockstep import run
from hfedsl.study.wearables.bench import samples_of

DAY_S = 86_400
REST = ("N", 30, 0.8)
PAUSING, PAUSE_AT_S = samples_of(rhythm(REST, ("N", 1, 3.6), REST)), 24
STEADY = samples_of(rhythm(("N", 60, 1)))  # a beat at each whole second


def pause(worn):
    """Gives the gateway's time of it."""
    worn.live(PAUSING)
    return worn.now_s - (len(PAUSING) / 250 - PAUSE_AT_S) * worn.pace


def counts(worn):
    labels, counted = np.unique(worn.stored()[0], return_counts=True)
    return {label: n for label, n in zip(labels.tolist(), counted, strict=True) if label != 255}


@pytest.mark.parametrize("slow_by", [-400e-6, 0, 250e-6])
def test_alerts_from_days_offline_are_corrected_for_drift(slow_by):
    worn, true_s = Worn(slow_by=slow_by).start(), []
    for _ in range(4):
        worn.wait(DAY_S)
        true_s.append(pause(worn))
    worn.wait(DAY_S)
    assert [a.time_s for a in worn.meet_gateway().alerts] == pytest.approx(true_s, abs=0.05)


def test_an_alert_between_two_resets_is_only_bounded():
    worn = Worn().start()
    true_s = [pause(worn)]
    for _ in range(2):
        worn.power_off(3600)
        true_s.append(pause(worn))
    first, second, third = worn.meet_gateway().alerts
    assert (first.time_s, third.time_s) == pytest.approx(true_s[::2], abs=0.05)
    assert max(first.error_s, third.error_s) < 1
    assert abs(second.time_s - true_s[1]) < second.error_s < 3700


@pytest.mark.parametrize("seed", range(8))
def test_the_true_time_is_always_within_the_stated_error(seed):
    random = np.random.default_rng(seed)
    worn, true_s = Worn(slow_by=random.uniform(-450e-6, 450e-6)).start(), []
    for _ in range(16):
        worn.wait(2 + random.exponential(DAY_S / 4))
        if random.random() < 0.4:
            worn.meet_gateway()
        if random.random() < 0.3:
            worn.power_off(random.exponential(DAY_S))
        true_s.append(pause(worn))
    for alert, expected_s in zip(worn.meet_gateway().alerts, true_s, strict=True):
        assert abs(alert.time_s - expected_s) <= alert.error_s


def test_a_gateway_whose_clock_was_wrong_corrects_the_alerts():
    worn = Worn().start()
    true_s = pause(worn) + DAY_S
    worn.now_s += DAY_S
    assert worn.meet_gateway().alerts[0].time_s == pytest.approx(true_s, abs=0.05)


def test_a_poll_sets_the_time_that_a_reset_lost(monkeypatch):
    worn = Worn().start()
    worn.power_off(DAY_S)
    true_s = pause(worn)
    monkeypatch.setattr("time.time", lambda: worn.now_s)
    assert run(worn.wearable.poll()).alerts[0].time_s == pytest.approx(true_s, abs=0.05)


def test_the_latest_range_labels_a_window():
    worn = Worn().start()
    for label, start_s, end_s in [(1, 10.5, 40.5), (2, 20.5, 25.5), (None, 37.5, 99)]:
        run(worn.wearable.label(label, START_S + start_s, START_S + end_s))
    worn.live(STEADY)
    assert counts(worn) == {1: 22, 2: 5}


def test_a_range_days_ahead_meets_its_beats_despite_drift():
    worn = Worn(slow_by=300e-6).start()
    worn.wait(DAY_S)
    worn.meet_gateway()
    end_s = worn.now_s + 3 * DAY_S * worn.pace + 20.5
    run(worn.wearable.label(1, end_s - 3600, end_s))
    worn.wait(3 * DAY_S)
    worn.live(STEADY)
    assert counts(worn) == {1: 20}


def test_a_late_label_reaches_each_of_the_last_128_windows_once():
    worn = Worn().start()
    worn.live(STEADY)
    unlabelled = worn.stored()[1].copy()
    for _ in range(2):
        run(worn.wearable.label(3, START_S + 10.5, START_S + 20.5))
    labels, windows = worn.stored()
    np.testing.assert_array_equal(windows[labels == 3], unlabelled[10:20])
    worn.live(np.tile(STEADY, 3))
    run(worn.wearable.label(4, START_S, worn.now_s))
    assert counts(worn) == {3: 10, 4: 128}


def test_after_a_reset_ranges_wait_until_the_time_is_known_again():
    worn = Worn().start()
    run(worn.wearable.label(1, START_S, START_S + 130.5))
    worn.power_off(100)
    worn.live(STEADY)
    assert counts(worn) == {}
    worn.meet_gateway()
    assert counts(worn) == {1: 30}


def test_ranges_are_refused_only_while_eight_are_still_needed():
    worn = Worn()
    with pytest.raises(HfedslError, match="time has not been set"):
        run(worn.wearable.label(1, START_S, START_S + 1))
    worn.start()
    for change in range(20):  # as a wearer does who says what comes next
        run(worn.wearable.label(change % 2, worn.now_s, worn.now_s + 3600))
        worn.wait(40)
    worn.wait(DAY_S)
    for hour in range(8):
        run(worn.wearable.label(1, worn.now_s + 3600 * hour, worn.now_s + 3600 * hour + 60))
    with pytest.raises(HfedslError, match="eight labelled ranges"):
        run(worn.wearable.label(1, worn.now_s + 100, worn.now_s + 200))


@pytest.mark.parametrize("label", [(200, 1, 2), (1, 2, 2), (1, -1, 2), (1, 1, float("nan"))])
def test_a_bad_range_is_refused(label):
    with pytest.raises(HfedslError, match=r"malformed|is no time"):
        run(Worn().start().wearable.label(*label))
