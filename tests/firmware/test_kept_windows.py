"""What a wearable keeps of a window until its gradient comes changes no result."""

import numpy as np
import pytest
from support import Rig

from hfedsl.link.lockstep import run

SETTINGS = {
    "privacy.masks": "off",
    "training.local_epochs": 0,
    "training.batch": 40,
    "training.update_bits": 32,
    "training.update_clip": 1,
    "augmentation.flip": 0.5,
    "augmentation.log_gain": 0.2,
}


def update_and_memory(name, easy_below, *, spare_memory=False):
    rig = Rig(name, SETTINGS | {"training.easy_below": easy_below}, count=40)
    if spare_memory:
        rig.transport.board.lend_spare_memory()
    rig.begin()
    labels, _ = run(rig.wearable.forward())
    random = np.random.default_rng(0)
    scales = (1e-3 * (random.random(len(labels)) < 0.3)).astype(np.float32)
    gradients = random.integers(-127, 128, (len(labels), rig.table.output.size), np.int8)
    run(rig.wearable.backward(scales, gradients))
    update = run(rig.wearable.finish(1, 1, 1, 4 * rig.table.parameter_count))
    return update, rig.transport.board.training_bytes()


# The paper's activations are so large that most of its batch is fetched again.
@pytest.mark.parametrize("name", ["ecg", "ecg-paper"])
def test_a_thinned_plan_gives_the_same_update_in_less_memory(name):
    (whole, whole_bytes), (thinned, thinned_bytes) = (update_and_memory(name, e) for e in (0, 0.3))
    assert np.count_nonzero(np.frombuffer(whole, np.int32)) > 500
    assert thinned == whole
    assert thinned_bytes < 0.6 * whole_bytes


@pytest.mark.parametrize("name", ["ecg", "ecg-paper"])
def test_a_dry_run_s_spare_memory_changes_neither_the_update_nor_the_memory_reported(name):
    assert update_and_memory(name, 0.3, spare_memory=True) == update_and_memory(name, 0.3)
