"""The recipes `activity` and `ppg`, from recordings to audit."""

import json

import numpy as np
import pandas as pd
import pytest

import hfedsl
from hfedsl.data import ACC_CHANNELS, load
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.output.run_folder import RunFolder

COHORT = "synthetic:10x4"
QUICK = {"training.rounds": 60}


def predictions(folder):
    return pd.read_csv(folder / "predictions.csv", dtype=str, keep_default_na=False)


def write_csv(folder, data=COHORT, *, names=None, columns=None, every=1):
    """A made-up cohort as another device would export it."""
    folder.mkdir()
    dataset = load(data, "motion")
    classes = dataset.classes["activity"]
    labels = np.array([*(names or classes), ""])
    for recording in dataset.recordings:
        table = pd.DataFrame(recording.samples, columns=recording.channels)
        table = table[list(columns or recording.channels)]
        table["time"] = 1000 + table.index / recording.rate_hz
        table["label"] = labels[recording.labels["activity"].codes(classes, len(table))]
        table[::every].to_csv(folder / f"{recording.wearer}.csv", index=False, float_format="%.4f")
    return classes


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("activity") / "run"
    return out, hfedsl.train("activity", COHORT, out, settings=QUICK)


def test_wearables_with_and_without_a_gyroscope_learn_the_datas_classes(trained):
    out, metrics = trained
    dataset = load(COHORT, "motion")
    assert {len(recording.channels) for recording in dataset.recordings} == {3, 6}
    assert tuple(metrics["classes"]) == dataset.classes["activity"]
    assert RunFolder(out).recipe.data.classes == dataset.classes["activity"]
    assert metrics["accuracy"] > 0.85
    rows = predictions(out)
    assert len(rows) == np.sum(metrics["confusion"])
    assert (rows.label == rows.predicted).mean() == pytest.approx(metrics["accuracy"])


def test_the_model_serves_a_slower_device_with_no_gyroscope(trained, tmp_path):
    write_csv(tmp_path / "data", "synthetic:3x4", columns=ACC_CHANNELS, every=2)
    metrics = hfedsl.evaluate(trained[0], tmp_path / "data", tmp_path / "out")
    assert metrics["accuracy"] > 0.85
    assert predictions(tmp_path / "out").time_s.astype(float).between(1000, 1240).all()


def test_a_label_that_is_no_class_is_named_and_not_scored(trained, tmp_path):
    first, *others = trained[1]["classes"]
    write_csv(tmp_path / "data", "synthetic:1x4", names=["rowing", *others])
    metrics = hfedsl.evaluate(trained[0], tmp_path / "data", tmp_path / "out")
    assert any("no class 'rowing'" in note for note in metrics["notes"])
    assert metrics["classes"][first]["support"] == 0
    rows = predictions(tmp_path / "out")
    assert first in set(rows.predicted[rows.label == ""])


def test_a_users_class_names_stay_text_and_a_gyroscope_unseen_in_training_is_ignored(tmp_path):
    count = len(load("synthetic:1x4", "motion").classes["activity"])
    names = ["=1+1", "$\\frac$", 'a,"b', "走る", "V", "S", "7", "x"][:count]
    for name, columns in (("bare", ACC_CHANNELS), ("whole", None)):
        write_csv(tmp_path / name, "synthetic:7x3", names=names, columns=columns, every=2)
    metrics = hfedsl.train("activity", tmp_path / "bare", tmp_path / "run", settings=QUICK)
    assert set(metrics["classes"]) == set(names)
    assert "'=1+1" in set(predictions(tmp_path / "run").label) <= {"'=1+1", *names[1:]}
    for name in ("bare", "whole"):
        hfedsl.evaluate(tmp_path / "run", tmp_path / name, tmp_path / f"on-{name}")
    assert predictions(tmp_path / "on-bare").equals(predictions(tmp_path / "on-whole"))


def test_personalization_scores_only_windows_wholly_after_the_first_minutes(trained, tmp_path):
    hfedsl.evaluate(trained[0], "synthetic:2x4", tmp_path / "out", personalize_minutes=2)
    assert 120 + 2.56 <= predictions(tmp_path / "out").time_s.astype(float).min() < 130


def test_the_audit_rebuilds_no_movement_and_the_model_exports(trained):
    out, _ = trained
    report = hfedsl.audit(out)
    assert report == json.loads((out / "audit.json").read_text())
    assert report["replay_is_exact"]
    assert report["worst_waveform_r2"] < 0.1
    assert report["features_r2"] < 0.3
    assert all(path.stat().st_size for path in hfedsl.export(out))


def test_pulses_tell_a_regular_rhythm_from_an_irregular_one(tmp_path):
    metrics = hfedsl.train("ppg", COHORT, tmp_path / "run", settings=QUICK)
    assert set(metrics["classes"]) == {"regular", "irregular"}
    assert metrics["accuracy"] > 0.8


@pytest.mark.parametrize("recipe", ["activity", "ppg"])
def test_a_round_in_renode_gives_the_native_cores_bits(tmp_path, recipe):
    def train(name, **options):
        options |= {"split": "windows", "settings": {"training.rounds": 1}}
        return hfedsl.train(recipe, "synthetic:5x2", tmp_path / name, **options)["model_sha256"]

    assert train("emulated", wearables=["renode:"]) == train("native")
    assert predictions(tmp_path / "emulated").equals(predictions(tmp_path / "native"))


def test_listed_classes_need_no_data_and_keep_their_order():
    classes = [f"pose {number}" for number in range(40, 0, -1)]
    recipe = load_recipe("activity", {"data.classes": classes})
    assert list(recipe.data.classes) == classes
    assert Architecture.of(recipe).whole.output.size == 40
    with pytest.raises(HfedslError, match=r"must list data\.classes"):
        Architecture.of(load_recipe("activity"))


@pytest.mark.parametrize(
    ("recipe", "settings", "cause"),
    [
        ("ecg", {}, "motion"),
        ("ppg", {}, "motion"),
        ("activity", {"data.task": "mood"}, "no labels for the task 'mood'.*'activity'"),
        ("activity", {"data.classes": ["a", "b"]}, "no label that is one of the classes"),
        ("activity", {"data.classes": ["a", "a"]}, "each once"),
        ("activity", {"training.class_weights.rowing": 2}, "no class 'rowing'"),
        ("ecg", {"data.classes": ["a", "b"]}, "for motion and PPG"),
        ("ppg", {"augmentation.rotation": 0.1}, "need signal.window = 'motion'"),
    ],
)
def test_a_recipe_that_does_not_suit_the_data_is_refused(tmp_path, recipe, settings, cause):
    write_csv(tmp_path / "data", "synthetic:1x1")
    with pytest.raises(HfedslError, match=cause):
        hfedsl.train(recipe, tmp_path / "data", tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()
