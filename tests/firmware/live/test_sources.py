"""Motion and PPG from a live source."""

import numpy as np
import pytest
from heartbeats import constant_model
from worn import START_S, Worn

from hfedsl.data import load
from hfedsl.gateway.wearing import source_of
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.wearables.bench import samples_of, sensor_input, virtual_transport


def worn_with(name, settings=None):
    recipe = load_recipe(name, {"data.classes": ["S", "V"], "data.task": "t"} | (settings or {}))
    (recording,) = load("synthetic:1x1", signal=recipe.signal.kind).recordings
    worn = Worn(recording.rate_hz, source=source_of(recipe)).start(recipe)
    run(worn.wearable.install(constant_model("V", recipe)))
    return worn, recipe, recording


@pytest.mark.parametrize(
    ("name", "settings"), [("activity", {}), ("activity", {"signal.gyroscope": False}), ("ppg", {})]
)
def test_the_windows_are_those_of_a_replay_and_a_class_named_v_is_no_alert(name, settings):
    worn, recipe, recording = worn_with(name, settings)
    worn.power_off(0)
    worn.live(samples_of(recording), block_s=0.3)
    news = worn.meet_gateway()
    assert (news.predicted, news.rate_bpm > 0) == (1, name == "ppg")
    assert not [alert for alert in news.alerts if name != "ppg" or "ventricular" in alert.kind]
    run(worn.wearable.rest())

    replayed, no_marks = virtual_transport(), (np.empty(0, int), np.empty(0, "u1"))
    run(Wearable(replayed).replay(Replay(*sensor_input(recording, recipe), *no_marks)))
    expected = replayed.stored_windows(Architecture.of(recipe).whole.input_bytes)[1]
    assert len(expected) > 15
    np.testing.assert_array_equal(worn.stored(recipe)[1], expected)


@pytest.mark.parametrize("late", [False, True])
def test_a_motion_window_is_labelled_only_if_it_lies_wholly_in_the_range(late):
    worn, recipe, recording = worn_with("activity", {"signal.window_s": 4})
    steps = [
        lambda: run(worn.wearable.label(1, START_S + 9, START_S + 21)),
        lambda: worn.live(samples_of(recording)),
    ]
    for step in steps[:: -1 if late else 1]:
        step()
    assert (worn.stored(recipe)[0] == 1).sum() == 4  # from 10, 12, 14 and 16 s
