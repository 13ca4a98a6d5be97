"""Splits and windows of recordings that are labelled by time range."""

from dataclasses import replace

import numpy as np
import pytest

from hfedsl.arrays import UNLABELLED
from hfedsl.data import ACC_CHANNELS, Dataset, LabelRanges, MotionRecording, load
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.output.run_folder import Deployed
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.splits import all_parts
from hfedsl.study.parts.tailoring import other_labels_note, tailored
from hfedsl.study.progress import silent
from hfedsl.study.scores.classifying import Trial
from hfedsl.study.wearables.bench import Bench


def roles_of(dataset, split, settings=None):
    recipe = tailored(load_recipe("activity", settings), dataset)
    return recipe, assign_roles(dataset, recipe, split, can_label=False, has_reference=False)


def bouts(bout_s, count, name="w"):
    starts = np.arange(count) * round(25 * bout_s)
    labels = LabelRanges.of(starts, starts + starts[1], np.resize(["a", "b"], count))
    samples = np.ones((labels.stops[-1], 3), np.float32)
    return MotionRecording(name, name, name, 25, ACC_CHANNELS, samples, {"activity": labels})


@pytest.mark.parametrize(("bout_s", "count"), [(14, 40), (300, 2)])
def test_no_test_window_shares_a_sample_with_a_training_window(bout_s, count):
    dataset = Dataset("bouts", (bouts(bout_s, count),))
    recipe, roles = roles_of(dataset, "windows", {"signal.overlap": 0.75})
    architecture = Architecture.of(recipe)
    trial = Trial(Deployed(recipe, architecture, {"": architecture.initial_parameters(0)}), "")

    def times_s(parts):
        rows = trial.run(parts, Bench(), silent)[0].final[0].rows
        assert {0, 1} <= set(rows.label)
        return rows.time_s[rows.label >= 0]

    training_s, test_s = times_s(roles.training), times_s(roles.test)
    assert np.abs(training_s[:, None] - test_s).min() >= 5.119
    assert len(test_s) / (len(test_s) + len(training_s)) == pytest.approx(0.2, abs=0.03)


def test_official_test_wearers_are_the_test_and_are_in_no_validation_fold():
    dataset = load("synthetic:8x1", "motion")
    official = frozenset(recording.wearer for recording in dataset.recordings[:3])
    dataset = replace(dataset, test_wearers=official)
    assert {part.recording.wearer for part in roles_of(dataset, "wearers")[1].test} == official
    for fold in range(1, 6):
        roles = roles_of(dataset, "wearers", {"data.validation_fold": fold})[1]
        assert not official & {part.recording.wearer for part in roles.training + roles.test}


@pytest.mark.parametrize(("bout_s", "window_s"), [(60, 5.12), (5, 2.56), (2.5, 1.28)])
def test_short_bouts_get_short_windows_unless_the_recipe_says_otherwise(bout_s, window_s):
    dataset = Dataset("bouts", (bouts(bout_s, 6),))
    assert tailored(load_recipe("activity"), dataset).signal.window_s == window_s
    assert tailored(load_recipe("activity", {"signal.window_s": 2}), dataset).signal.window_s == 2


def test_bouts_too_short_for_any_window_are_refused_with_their_length():
    with pytest.raises(HfedslError, match=r"at most 1 s, and a window takes 1\.28"):
        tailored(load_recipe("activity"), Dataset("bouts", (bouts(1, 6),)))


def test_a_label_on_a_few_stray_rows_does_not_shorten_the_windows():
    stray = replace(bouts(60, 6), labels={"activity": LabelRanges.of([0], [3], ["typo"])})
    recipe = tailored(load_recipe("activity"), Dataset("stray", (bouts(60, 6), stray)))
    assert recipe.signal.window_s == 5.12


@pytest.mark.parametrize(("every_s", "window_s"), [(30, 5.12), (5, 2.56), (3, 1.28)])
def test_frequent_gaps_get_windows_that_fit_between_them(every_s, window_s):
    recording = bouts(60, 6)
    recording.samples[:: 25 * every_s] = np.nan
    recipe = tailored(load_recipe("activity"), Dataset("gaps", (recording,)))
    assert recipe.signal.window_s == window_s


def test_labels_in_another_spelling_are_the_models_classes():
    labels = LabelRanges.of([0, 500, 1000], [500, 1000, 1500], ["Sit down", "-1.5", "WALK"])
    dataset = Dataset("other", (replace(bouts(30, 2), labels={"activity": labels}),))
    recipe = tailored(
        load_recipe("activity", {"data.classes": ["walk", "sit_down", "1.5"]}), dataset
    )
    assert all_parts(dataset, recipe.data)[0].labels.tolist() == [1, UNLABELLED, 0]
    assert "no class '-1.5';" in other_labels_note(dataset, recipe)[0]
