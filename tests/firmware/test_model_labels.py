import numpy as np
import pytest
from heartbeats import RECIPE, recording_of, rhythm

from hfedsl import HfedslError
from hfedsl.arrays import UNLABELLED
from hfedsl.gateway.personalizing import personalize
from hfedsl.gateway.sensing import sensing_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.study.wearables.bench import samples_of, virtual_transport
from hfedsl.study.wearables.model_labels import ModelLabeller

ARCHITECTURE = Architecture.of(RECIPE)
WINDOW_BYTES = ARCHITECTURE.whole.input_bytes
SENSING = sensing_for(RECIPE, 250, detect=True)
BEATS = rhythm(("N", 100, 0.8))


def label_by_model(transport, recording, *, lead=6.0, real=UNLABELLED):
    """The model always answers class 2, by a lead in its score. Gives the stored labels."""
    parameters = 0 * ARCHITECTURE.initial_parameters(0)
    parameters[-3] = lead
    labels = np.full(len(recording.beat_samples), real, np.uint8)
    replay = Replay(SENSING, samples_of(recording), recording.beat_samples, labels)
    run(ModelLabeller(RECIPE, ARCHITECTURE, parameters).replay(Wearable(transport), replay))
    return transport.stored_windows(WINDOW_BYTES)[0]


def test_only_confident_beats_are_stored_under_the_predicted_class():
    assert (label_by_model(virtual_transport(), BEATS) == 2).sum() > 50
    assert set(label_by_model(virtual_transport(), BEATS, lead=1.0)) == {UNLABELLED}


def test_beats_that_the_quality_gate_distrusts_get_no_label():
    noise = recording_of(np.random.default_rng(0).normal(0, 1, 250 * 60))
    assert set(label_by_model(virtual_transport(), noise)) <= {UNLABELLED}


def test_a_real_label_wins_over_the_models():
    assert set(label_by_model(virtual_transport(), BEATS, real=1)) == {1}


def test_model_labels_outlive_a_restart_and_make_way_for_real_ones():
    transport = virtual_transport()
    count = (label_by_model(transport, BEATS) == 2).sum()
    transport.board.reset()
    wearable = Wearable(transport)
    assert run(wearable.status()).model_labelled == count
    run(wearable.deposit(np.zeros(9000, np.uint8), np.ones((9000, WINDOW_BYTES), np.int8)))
    assert run(wearable.status()).model_labelled == 0
    transport.board.reset()
    assert set(label_by_model(transport, BEATS)) == {0}


def test_labelling_needs_a_model_and_a_probability():
    wearable = Wearable(virtual_transport())
    run(wearable.sense(SENSING, classify=False))
    with pytest.raises(HfedslError, match="out of order"):
        run(wearable.self_label(0.9))
    with pytest.raises(HfedslError, match="malformed"):
        run(wearable.self_label(float("nan")))


def test_model_labels_take_no_part_in_personalizing():
    transport = virtual_transport()
    assert 2 in label_by_model(transport, BEATS)
    assert run(personalize(Wearable(transport), RECIPE, ARCHITECTURE))[:2] == (False, 0)
