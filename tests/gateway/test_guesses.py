import numpy as np
import pytest

from hfedsl.gateway.guesses import EvenClasses, OneClass


@pytest.mark.parametrize(
    ("votes", "winner", "goes_on"),
    [([0, 255, 0], -1, True), ([52, 153, 51], -1, False), ([51, 51, 154], 2, True)],
)
def test_one_class_needs_a_clear_majority_of_enough_votes(votes, winner, goes_on):
    guess = OneClass(len(votes), rounds=100)
    assert not guess.is_open(59)
    labels = guess.labels(np.repeat(np.eye(3, dtype=np.float32), votes, axis=0))
    assert (set(labels), guess.is_open(60)) == ({winner}, goes_on)


@pytest.mark.parametrize("seed", range(5))
def test_even_classes_undo_a_models_leaning_for_one_wearer(seed):
    random, guess = np.random.default_rng(seed), EvenClasses(6, rounds=100)
    leaning = 4 * np.eye(6)[seed]
    right = []
    for truth in random.integers(6, size=(100, 32)):
        scores = 4 * np.eye(6)[truth] + leaning + random.normal(0, 0.5, (32, 6))
        right.append(np.mean(guess.labels(scores) == truth))
    assert right[0] < 0.8
    assert np.mean(right[-10:]) > 0.95
