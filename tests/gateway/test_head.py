import numpy as np
import pytest
from support import Rig, random_windows

from hfedsl.gateway.head import HeadJob, HeadTrainer
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe


@pytest.mark.parametrize("vectors", [1, 30])
def test_a_gateways_step_has_the_same_bits_whoever_else_is_in_the_call(vectors):
    rig, random = Rig(count=0), np.random.default_rng(0)
    head = rig.architecture.head
    trainer = HeadTrainer(head, rig.recipe)
    parameters = random.normal(0, 0.2, (vectors, head.parameter_count)).astype(np.float32)
    jobs = [
        HeadJob(
            parameters[count % vectors],
            random.integers(0, 5, count, np.uint8),
            random_windows(count, head.input_bytes, seed=count).ravel(),
        )
        for count in range(3, 33)
    ]
    together, backwards = trainer.step(jobs), trainer.step(jobs[::-1])[::-1]
    for job, *results in zip(jobs, together, backwards, strict=True):
        for alone, *others in zip(trainer.step([job])[0], *results, strict=True):
            assert {other.tobytes() for other in others} == {alone.tobytes()}


def test_thinning_drops_most_easy_windows_and_keeps_the_mean_gradient():
    recipes = [load_recipe("ecg", {"training.easy_below": below}) for below in (0, 8)]
    architecture, random = Architecture.of(recipes[0]), np.random.default_rng(0)
    head = architecture.initial_parameters(0)[architecture.wearable.parameter_count :]
    cuts = random.integers(-60, 60, (300, 32 * architecture.wearable.output.size), np.int8)
    jobs = [HeadJob(head, random.integers(0, 5, 32, np.uint8), own) for own in cuts]
    whole, thinned = (
        np.array([each.cut_scales for each in HeadTrainer(architecture.head, recipe).step(jobs)])
        for recipe in recipes
    )
    assert 0.05 < np.mean(thinned > 0) < 0.5
    assert np.mean(thinned / whole) == pytest.approx(1, abs=0.05)
