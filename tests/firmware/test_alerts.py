from contextlib import closing

import numpy as np
import pytest
from heartbeats import listen, rhythm

from hfedsl.link.alerts import alerts_of
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.study.wearables.bench import open_device, virtual_transport

REST = ("N", 50, 0.8)
PAUSE = (("N", 1, 3.6), ("N", 12, 0.6))


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([("V", 2, 0.5)], []),
        ([("V", 3, 0.5)], [("ventricular_run", 120)]),
        ([("S", 4, 0.6), ("N", 9, 0.8), ("S", 3, 0.6)], [("supraventricular_run", 100)]),
        ([("V", 3, 0.5), REST, ("V", 3, 0.5)], [("ventricular_run", 120)] * 2),
        ([REST] * 5 + [("V", 1, 0.6), ("N", 1, 1)] * 200, [("ventricular_burden", 10)]),
        ([REST] * 5 + [("S", 1, 0.6), ("N", 4, 0.8)] * 40, [("supraventricular_burden", 10)]),
        ([("V", 1, 0.6), ("N", 11, 0.8)] * 50, []),
        ([("N", 15, 0.4)], []),
        ([("N", 300, 0.4)], [("tachycardia", 150)]),
        ([("N", 100, 1.5)], [("bradycardia", 40)]),
        ([("N", 1, 2.9)], []),
        ([("N", 1, 3.2)], [("pause", 3200)]),
    ],
)
def test_each_episode_gives_one_alert(stretches, expected):
    recording = rhythm(REST, *[("N", *rest) for _, *rest in stretches], REST)
    classes = np.array([kind for kind, count, _ in (REST, *stretches, REST) for _ in range(count)])
    alerts = alerts_of(recording.beat_samples / 250, classes)
    assert [(alert.kind, alert.figure) for alert in alerts] == expected


def test_a_pause_over_missing_samples_is_no_alert():
    recording = rhythm(REST, *PAUSE)
    ((kind, time_s, figure, unit, _),) = listen(recording)[1].alerts
    assert (kind, unit) == ("pause", "ms")
    assert (time_s, figure) == pytest.approx((40, 3600), rel=0.002)
    recording.signal_mv[10400:10410] = np.nan
    assert not listen(recording)[1].alerts


def test_alerts_wait_through_resets_until_they_are_acknowledged():
    transport = virtual_transport()
    wearable = Wearable(transport)
    _, news = listen(rhythm(REST, *PAUSE * 3), wearable)
    transport.board.reset()
    assert run(wearable.poll()) == news
    assert run(wearable.poll(news.newest + 1)) == news
    run(wearable.poll(news.newest - 1))
    transport.board.reset()
    assert run(wearable.poll()).alerts == news.alerts[2:] != []


def test_a_full_queue_keeps_the_newest_and_counts_the_rest():
    transport = virtual_transport()
    wearable, recording = Wearable(transport), rhythm(REST, *PAUSE * 150)
    for turn in range(1, 6):  # enough to fill both pages
        listen(recording, wearable)
        transport.board.reset()
        news = run(wearable.poll())
        assert (len(news.alerts), news.lost) == (64, 150 * turn - 64)
        np.testing.assert_allclose([a.time_s for a in news.alerts], 40 + 10.8 * np.r_[86:150], 1e-4)
    assert run(wearable.poll(news.newest))[:4] == (0, 0, 750, [])


def test_renode_gives_the_same_beats_and_alerts():
    recording = rhythm(("N", 20, 0.8), *PAUSE, ("V", 50, 0.4), ("N", 20, 1.5), rate_hz=360)
    recording.signal_mv[-4000:] += np.random.default_rng(1).normal(0, 0.4, 4000)
    beats, news = listen(recording, ectopic=True)
    assert len({alert.kind for alert in news.alerts}) >= 4
    with closing(open_device("renode:")) as transport:
        emulated_beats, emulated_news = listen(recording, Wearable(transport), ectopic=True)
    assert emulated_news == news
    np.testing.assert_array_equal(emulated_beats, beats)
