from dataclasses import replace

import numpy as np
import pytest
from support import Rig, random_windows

from hfedsl import HfedslError
from hfedsl.arrays import UNLABELLED
from hfedsl.data import load
from hfedsl.link.lockstep import run
from hfedsl.study.parts.splits import Part
from hfedsl.study.wearables.bench import replay_of


def deposit(rig, label, count):
    windows = random_windows(count, rig.table.input_bytes, seed=label)
    run(rig.wearable.deposit(np.full(count, label, np.uint8), windows))


def held(rig, label):
    return np.count_nonzero(rig.stored()[0] == label)


def draw(rig, round_number):
    rig.begin(round_number)
    run(rig.wearable.forward())
    return rig.drawn_rows().tolist()


def test_a_full_store_gives_up_unlabelled_windows_then_the_commonest_label():
    rig = Rig(count=0)
    deposit(rig, 2, 100)
    deposit(rig, UNLABELLED, 1000)
    deposit(rig, 0, 9000)
    deposit(rig, UNLABELLED, 1000)
    assert (held(rig, 2), held(rig, UNLABELLED)) == (100, 0)
    assert 4100 < len(rig.stored()[1]) < 4200  # a whole MIT-BIH record
    assert run(rig.wearable.status()).turned_away == 9000 - held(rig, 0)


def test_the_write_budget_stops_common_windows_before_rare_ones():
    rig = Rig(count=0)
    recording = load("synthetic:1x10").recordings[0]
    beats = np.arange(200, len(recording.signal_mv), 10)
    labels = (np.arange(len(beats)) % 100 == 0).astype(np.uint8)

    def play(count):
        some = Part(replace(recording, beat_samples=beats[:count]), labels[:count])
        run(rig.wearable.replay(replay_of(some, rig.recipe, "annotated")))

    play(len(beats))
    assert held(rig, 1) == labels.sum()
    # The budget is spent. Ten more minutes earn about 50 windows, and only those are written.
    before = {window.tobytes() for window in rig.stored()[1]}
    beats += 3
    play(2000)
    written = sum(window.tobytes() not in before for window in rig.stored()[1])
    assert held(rig, 1) == labels.sum() + 20
    assert 20 <= written < 100


def test_windows_and_the_round_number_outlive_a_reset():
    rig = Rig(count=500)
    before = rig.stored()
    for number in range(1, 1200):  # past the end of both ledger pages
        rig.begin(number)
    rig.transport.board.reset()
    np.testing.assert_array_equal(rig.stored()[1], before[1])
    np.testing.assert_array_equal(rig.stored()[0], before[0])
    run(rig.wearable.adopt(rig.plan))
    with pytest.raises(HfedslError, match="not a new one"):
        rig.begin(1199)
    rig.begin(1200)


def test_every_window_is_released_equally_often_and_no_more_than_the_cap():
    rig = Rig(settings={"privacy.max_releases": 3, "training.batch": 32}, count=100)
    batches = [draw(rig, number) for number in range(1, 20)]
    assert np.bincount(np.concatenate(batches).astype(int)).tolist() == [3] * 100
    assert batches[0] != batches[4]
    assert not run(rig.wearable.status()).can_draw


def test_resets_do_not_renew_releases():
    rig = Rig(settings={"privacy.max_releases": 3, "training.batch": 32}, count=32)
    released = []
    for number in range(1, 8):
        released += draw(rig, number)
        rig.transport.board.reset()
        run(rig.wearable.adopt(rig.plan))
    assert np.bincount(released).tolist() == [3] * 32


def test_windows_that_arrive_later_have_their_own_releases():
    rig = Rig(settings={"privacy.max_releases": 2, "training.batch": 32}, count=10)
    assert [len(draw(rig, number)) for number in (1, 2, 3)] == [10, 10, 0]
    deposit(rig, 0, 4)
    assert [len(draw(rig, number)) for number in (4, 5, 6)] == [4, 4, 0]
